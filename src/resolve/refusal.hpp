// Why a wheel, or a source build, does not work.
#pragma once

#include "resolve/search.hpp"

namespace gpuready::resolve {

Findings why_no_wheel(const Outcomes& outcomes, const Context& context);
Findings why_no_source_build(const Context& context);
Finding unknown_release(const Context& context);

}  // namespace gpuready::resolve
