#pragma once

#include "model/json.hpp"
#include "workflow/observe.hpp"

namespace gpuready::workflow {

// Every machine of --machine but those of --without, each with its name. There is at least one.
Result<Gathering> read_saved_machines(const Description& description, const GpuPackages& packages,
                                      Environments environments);

}  // namespace gpuready::workflow
