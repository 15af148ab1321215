// `Cause` and its traits, such as `means_no_code(cause)`. The build makes them from
// data/causes.toml, in its order.
#pragma once

#include <optional>
#include <string_view>

#include "model/cause_list.hpp"

namespace gpuready {

// Cause::gpu_too_old_for_build. Scripts depend on these.
std::string_view name_of(Cause cause);
std::optional<Cause> cause_named(std::string_view id);

}  // namespace gpuready
