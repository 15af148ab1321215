// Small compilations that fail in seconds where TensorFlow's would fail in hours.

#include "base/path.hpp"
#include "source_build/bench.hpp"
#include "source_build/embedded.hpp"

namespace gpuready::source_build {
namespace {

using Stage = Step::Stage;

Step write(const Bench& bench, const std::string& name) {
  return {
      "Write " + name,
      action::Write{bench.in_folder("preflight/" + name), std::string(embedded_files().at(name))},
      Stage::prepare};
}

Step check(const Bench& bench, std::string why, Cause cause, Strings argv) {
  Step step = bench.step(Stage::preflight, std::move(why), std::move(argv));
  step.get<action::Run>().directory = bench.in_folder("preflight");
  step.cause = cause;
  return step;
}

Step kernel_step(const Bench& bench) {
  const std::string& toolkit = bench.toolkit.root;
  Strings argv{bench.compiler.path, "-x", "cuda", "-std=c++17", "-Wno-unknown-cuda-version"};
  if (bench.uses_nvcc()) {
    argv = {
        toolkit.empty() ? bench.in_tools("bin/nvcc") : join_path(toolkit, "bin/nvcc"),
        "--compiler-bindir=" + bench.compiler.path,
        bench.source.cuda.major() < facts::kFirstMinorCompatibleCuda ? "-std=c++11" : "-std=c++14"};
  } else if (toolkit.empty()) {  // Bazel has yet to fetch it
    append(argv, {"-nocudainc", "-nocudalib", "--cuda-device-only", "-S", "-DWITHOUT_TOOLKIT"});
  } else {
    argv.push_back("--cuda-path=" + toolkit);
  }
  Strings names;
  for (const Version& capability : bench.source.capabilities) {
    const std::string arch = arch_of(capability);
    names.push_back("sm_" + arch);
    argv.push_back(bench.uses_nvcc() ? fmt::format("-gencode=arch=compute_{0},code=sm_{0}", arch)
                                     : "--cuda-gpu-arch=sm_" + arch);
  }
  append(argv, {"-c", "preflight_kernel.cu"});
  return check(bench, "Pre-flight: compile a kernel for " + join(names, " and "),
               Cause::preflight_failed, argv);
}

Strings cuda_arguments(const Bench& bench) {
  const Version& cuda = bench.source.cuda;
  Strings arguments{fmt::format("-DWANTED_CUDA={}", (cuda.major() * 1000) + (cuda.minor() * 10)),
                    fmt::format("-DWANTED_CUDNN={}", bench.cudnn.package.version.major()),
                    "-I",
                    bench.cudnn_links() + "/include",
                    "-I",
                    bench.toolkit.headers(),
                    "-I",
                    join_path(bench.toolkit.root, "extras/CUPTI/include")};
  for (const auto& [part, name] :
       {std::pair{&bench.tensorrt, "TENSORRT"}, std::pair{&bench.nccl, "NCCL"}}) {
    if (!part->root.empty()) {
      append(arguments, {fmt::format("-DWANTED_{}={}", name, part->package.version.major()),
                         "-idirafter", part->headers()});
    }
  }
  if (std::ranges::any_of(bench.parts(),
                          [](const Laid* part) { return part->root.starts_with("/usr"); })) {
    append(arguments,
           {"-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu"});
  }
  return arguments;
}

Step header_step(const Bench& bench) {
  const std::string python = "python" + bench.python.str();
  const std::string numpy = bench.in_tools(fmt::format("lib/{}/site-packages/numpy", python));
  Strings argv{bench.compiler.path, "-std=c++11", "-w"};
  if (const auto tuning = bench.method.answers.find("CC_OPT_FLAGS");
      tuning != bench.method.answers.end()) {
    append(argv, words(tuning->second));
  }
  const bool has_suffix = bench.python >= Version(3, 0) && bench.python < Version(3, 8);
  append(argv, {"-I", bench.in_tools("include/" + python + (has_suffix ? "m" : "")), "-I",
                numpy + "/core/include", "-I", numpy + "/_core/include"});
  append(argv, bench.source.numpy < Version(1, 19) ? Strings{"-DNUMPY_BEFORE_1_19"} : Strings());
  append(argv, bench.source.numpy < Version(2, 0) ? Strings{"-DNUMPY_BEFORE_2"} : Strings());
  Strings titles{"Python", "NumPy"};
  if (!bench.toolkit.root.empty()) {
    append(argv, cuda_arguments(bench));
    append(titles, {"CUDA", "cuDNN"});
    append(titles, bench.tensorrt.root.empty() ? Strings() : Strings{"TensorRT"});
  }
  // NumPy's headers leave unused functions that call Python.
  append(argv,
         {"-O1", "-DNO_IMPORT", "preflight_headers.cc", "-lstdc++", "-pthread", "-o", "headers"});
  return check(bench, "Pre-flight: compile against " + join(titles, ", "), Cause::preflight_failed,
               argv);
}

}  // namespace

std::vector<Step> preflight_steps(const Bench& bench) {
  std::vector<Step> steps{write(bench, "preflight_headers.cc")};
  if (bench.source.cuda.known()) {
    append(steps, {write(bench, "preflight_kernel.cu"), kernel_step(bench)});
  }
  append(steps, {header_step(bench),
                 check(bench, "Pre-flight: run that program", Cause::system_runtime_too_old,
                       {bench.in_folder("preflight/headers")})});
  return steps;
}

}  // namespace gpuready::source_build
