// The side of the driver query that runs NVIDIA's code, in a process of its own.
#pragma once

#include <string>
#include <string_view>

namespace gpuready::probe {

// The first argument by which gpuready starts itself for this.
inline constexpr std::string_view kDriverChildFlag = "--ask-driver";
// Starts each line of the answer, since a driver may print lines of its own.
inline constexpr std::string_view kAnswerMark = "gpuready";

// `library` is "libcuda" or "nvml". Prints tab-separated lines as it goes, so that a hang or a
// crash leaves what came before it.
void answer_driver_query(std::string_view library, const std::string& path);

}  // namespace gpuready::probe
