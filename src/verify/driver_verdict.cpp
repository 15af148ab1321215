#include "verify/driver_verdict.hpp"

#include "base/regex.hpp"
#include "rules/driver_status.hpp"

namespace gpuready::verify {
namespace {

constexpr int kInvalidDevice = 101;

int status_in(const std::string& detail) {
  return parse_int(capture(detail, R"(^failed call to .*\((\d+)\)$)")).value_or(0);
}

Finding of_refusal(const Check& check, const Machine& machine) {
  const int status = status_in(check.detail);
  const auto stage = contains(check.detail, "cuInit") ? rules::Stage::start : rules::Stage::work;
  if (auto told = rules::finding_for_status(status, stage, machine)) {
    return std::move(*told);
  }
  if (status == rules::kNoDevice || status == kInvalidDevice) {
    return {.cause = Cause::wrong_device_selected,
            .summary = "The driver listed this GPU a moment ago, and does not find it now.",
            .fix = {"See that this still lists it, and compare that with CUDA_VISIBLE_DEVICES:",
                    ShellLine{"nvidia-smi -L"}}};
  }
  return {.cause = Cause::gpu_runs_no_kernel,
          .summary = "The driver lists the GPU, but does not run a kernel on it.",
          .fix = rules::read_kernel_log(machine.host)};
}

}  // namespace

Check failure_with(std::string detail) {
  // An invalid value, image, context, source or handle; no code for the GPU, or no such kernel; a
  // launch that is too large; a call that the driver is too old for.
  const std::vector blames_the_call{1, 200, 201, 300, 400, 209, 500, 701, 36};
  const bool ours =
      has(blames_the_call, status_in(detail)) || detail.starts_with("the driver has no");
  return {.end = ours ? Check::End::unsure : Check::End::error, .detail = std::move(detail)};
}

Finding of_driver(const Check& check, const Machine& machine) {
  switch (check.end) {
    case Check::End::unsure:
      return {.cause = Cause::verification_failed,
              .severity = Severity::warning,
              .summary =
                  "The driver refuses a call of gpuready's own test, which says nothing "
                  "of the GPU.",
              .fix = {"Go by the framework's checks, and report this as a fault of gpuready."},
              .undecided = true};
    case Check::End::hung:
      return {.cause = Cause::driver_hangs,
              .summary = "The driver did not finish a small test in time.",
              .fix = {"If nvidia-smi shows the GPU busy, allow it longer with --timeout 120. If "
                      "nvidia-smi hangs too, the machine must be restarted."}};
    case Check::End::crashed:
      return {.cause = Cause::driver_crashes,
              .summary = "The driver crashes when it is given work.",
              .fix = rules::read_kernel_log(machine.host)};
    case Check::End::wrong:
      return {
          .cause = Cause::gpu_computes_wrongly,
          .summary =
              "The GPU gives wrong values with no framework involved. Do not trust its results.",
          .fix = rules::as_administrator(
              machine.host,
              {"Undo any overclocking, check its temperature, and reboot. If it stays with "
               "another driver too, the card is faulty."})};
    default:
      return of_refusal(check, machine);
  }
}

}  // namespace gpuready::verify
