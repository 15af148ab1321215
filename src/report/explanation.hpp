#pragma once

#include "report/reports.hpp"

namespace gpuready::report {

// `python` is empty if the log's environment is not known.
std::string explanation_text(const Findings& findings, const std::string& python, Detail detail,
                             Colour colour);

}  // namespace gpuready::report
