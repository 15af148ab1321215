// What the statuses of libcuda mean, and what to do about them.
#pragma once

#include "model/finding.hpp"
#include "model/machine.hpp"

namespace gpuready::rules {

// CUresult, from cuda.h.
inline constexpr int kNotInitialized = 3;
inline constexpr int kNoDevice = 100;
inline constexpr int kSystemNotReady = 802;
inline constexpr int kDriverMismatch = 803;
inline constexpr int kCompatNotSupported = 804;
inline constexpr int kUnknownError = 999;

// cuInit, or a call on a GPU after it.
enum class Stage : uint8_t { start, work };

// Nothing for a status that does not tell its cause.
std::optional<Finding> finding_for_status(int status, Stage stage, const Machine& machine);

Finding jit_switched_off(const Host& host);

// Says first who can follow this advice, and where, if that is not the user here.
Remedies as_administrator(const Host& host, Remedies fix);
Remedies read_kernel_log(const Host& host);

}  // namespace gpuready::rules
