// The nearest things that would work.
#pragma once

#include "plan/offers.hpp"

namespace gpuready::plan {

// Where no wheel works as asked, or a source build was asked for.
void offer_instead(const Context& original, bool can_be_built, Offers& offers);

// Where one works, but at a price.
Alternatives better_than(const Outcome& chosen, const Context& context);

// Where the user's own pins rule out every release.
void offer_without_pins(const Context& context, Offers& offers);

// Where the CPU build does not work as asked.
void offer_another_cpu_build(const Context& context, Offers& offers);

void offer_cpu_build(const Context& context, Offers& offers);

}  // namespace gpuready::plan
