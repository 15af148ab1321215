// What a plan does about a driver that does not work.
#pragma once

#include "model/plan.hpp"
#include "plan/planner.hpp"

namespace gpuready::plan {

// The faults that must be mended before any GPU can be used. A fault of one card among several
// is left to the rules, which judge each card.
Findings driver_faults(const Machine& machine, const facts::Facts& facts);

// The machine as it will be once those are gone.
Machine mended(const Machine& machine, const Findings& faults, const facts::Facts& facts);

// The same, for one machine or several. `faults` gets what was mended.
Machine with_working_drivers(const Machine& machine, const facts::Facts& facts, Findings& faults);

Machine with_driver(Machine machine, const Version& version, const facts::Facts& facts);

// Takes out the advice to change the driver for one card, unless that card would then be used.
void drop_vain_driver_advice(const Context& context, Plan& plan);

// With the newest driver that its GPUs and its kernel allow, working.
Machine with_newest_driver(Machine machine, const facts::Facts& facts);

// Adds the driver to the stack, and the steps that mend `machine` so that `outcome` holds.
void plan_driver(const Machine& machine, Findings faults, const Outcome& outcome,
                 const Context& context, Plan& plan);

}  // namespace gpuready::plan
