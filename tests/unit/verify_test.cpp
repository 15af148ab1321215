#include <gmock/gmock.h>

#include "support.hpp"
#include "verify/verdict.hpp"

namespace gpuready::verify {
namespace {

using End = Check::End;

struct Ruling {
  End end;
  Findings findings;
};

Ruling ruling_on(const std::string& name, const std::string& detail, const std::string& log = "") {
  static const explain::Rulebook book = explain::load_rulebook("").value();
  const Machine machine{.gpus = {{.name = "RTX 3090", .capability = Version(8, 6)}}};
  const Check check{.name = name,
                    .gpu = 0,
                    .detail = detail,
                    .package = GpuPackage({.name = "torch", .title = "PyTorch"}),
                    .log = log};
  const Run run = with_doubts({{check}, log + detail}, machine, book, real_facts());
  return {run.checks.front().end, findings_of(run, machine, {}, book, real_facts())};
}

TEST(VerifyErrors, WhatMayBeOurOwnFaultIsNoVerdict) {
  for (const char* detail :
       {"TypeError: conv2d() got an unexpected keyword argument 'padding'",
        "AttributeError: module 'torch' has no attribute 'sinc'",
        "NotFoundError: Op type not registered 'CudnnRNN' in binary running on node1",
        "InvalidArgumentError: No OpKernel was registered to support Op 'Tanh' with these attrs",
        "InternalError: Failed to call DoRnnForward with model config",
        "NotImplementedError: \"addmm_cuda\" not implemented for 'Int'",
        "RuntimeError: cuDNN error: CUDNN_STATUS_BAD_PARAM",
        "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED",
        "RuntimeError: CUDA error: CUBLAS_STATUS_INVALID_VALUE when calling `cublasSgemm(h)`"}) {
    const auto [end, findings] = ruling_on("rnn", detail);
    EXPECT_EQ(end, End::unsure) << detail;
    ASSERT_EQ(findings.size(), 1U) << detail;
    EXPECT_TRUE(findings[0].undecided && findings[0].severity == Severity::warning) << detail;
  }
}

TEST(VerifyErrors, WhatPointsAtTheGpuFails) {
  for (const char* detail :
       {"RuntimeError: CUDA error: no kernel image is available for execution on the device",
        "RuntimeError: CUDA error: an illegal memory access was encountered",
        "RuntimeError: CUDA error: uncorrectable ECC error encountered",
        "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED",
        "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE",
        "RuntimeError: Error in dlopen: libtorch_cuda_linalg.so: cannot open shared object file",
        "RuntimeError: cuFFT error: CUFFT_INTERNAL_ERROR",
        "RuntimeError: nvrtc: error: failed to open libnvrtc-builtins.so.13.0.",
        "InternalError: libdevice not found at ./libdevice.10.bc"}) {
    const auto [end, findings] = ruling_on("fft", detail);
    EXPECT_EQ(end, End::error) << detail;
    EXPECT_TRUE(std::ranges::any_of(findings, [](const Finding& it) {
      return it.severity == Severity::error && !it.undecided;
    })) << detail;
  }
}

TEST(VerifyErrors, TheCauseMayStandInTheLogAlone) {
  const std::string vague = "UnknownError: JIT compilation failed.";
  const auto [end, findings] =
      ruling_on("elementwise", vague, "error: libdevice not found at ./libdevice.10.bc\n");
  EXPECT_EQ(end, End::error);
  EXPECT_EQ(findings.at(0).cause, Cause::libdevice_missing);
}

TEST(VerifyErrors, AFrameworkThatDoesNotStartFails) {
  EXPECT_EQ(ruling_on("start", "TypeError: Descriptors cannot be made").end, End::error);
}

TEST(VerifyErrors, AFullGpuIsNotAFaultyOne) {
  for (const char* name : {"start", "matmul"}) {
    const auto [end, findings] =
        ruling_on(name, "OutOfMemoryError: CUDA out of memory. Tried to allocate 20.00 MiB.");
    EXPECT_EQ(end, End::unsure);
    ASSERT_EQ(findings.size(), 1U);
    EXPECT_EQ(findings[0].cause, Cause::out_of_memory);
    EXPECT_THAT(lines_of(findings[0].fix), testing::Contains("$ nvidia-smi"));
  }
}

}  // namespace
}  // namespace gpuready::verify
