// Small compilations that fail in seconds where TensorFlow's would fail in hours.

#include "base/path.hpp"
#include "source_build/embedded.hpp"
#include "source_build/steps/layout.hpp"

namespace gpuready::source_build {
namespace {

using Stage = Step::Stage;

Step write(const BuildLayout& layout, const std::string& name) {
  return {"Write " + name,
          action::Write{layout.in_folder("preflight/" + name),
                        std::string(embedded_files().at("preflight/" + name))},
          Stage::prepare};
}

Step check(const BuildLayout& layout, std::string why, Cause cause, Strings argv) {
  Step step = layout.step(Stage::preflight, std::move(why), std::move(argv));
  step.get<action::Run>().directory = layout.in_folder("preflight");
  step.cause = cause;
  return step;
}

Step kernel_step(const BuildLayout& layout) {
  const std::string& toolkit = layout.toolkit.root;
  Strings argv{layout.compiler.path, "-x", "cuda", "-std=c++17", "-Wno-unknown-cuda-version"};
  if (layout.uses_nvcc()) {
    argv = {toolkit.empty() ? layout.in_tools("bin/nvcc") : join_path(toolkit, "bin/nvcc"),
            "--compiler-bindir=" + layout.compiler.path,
            layout.source.cuda.major() < facts::kFirstMinorCompatibleCuda ? "-std=c++11"
                                                                          : "-std=c++14"};
  } else if (toolkit.empty()) {  // Bazel has yet to fetch it
    append(argv, {"-nocudainc", "-nocudalib", "--cuda-device-only", "-S", "-DWITHOUT_TOOLKIT"});
  } else {
    argv.push_back("--cuda-path=" + toolkit);
  }
  Strings names;
  for (const Version& capability : layout.source.capabilities) {
    const std::string arch = arch_of(capability);
    names.push_back("sm_" + arch);
    argv.push_back(layout.uses_nvcc() ? fmt::format("-gencode=arch=compute_{0},code=sm_{0}", arch)
                                      : "--cuda-gpu-arch=sm_" + arch);
  }
  append(argv, {"-c", "preflight_kernel.cu"});
  return check(layout, "Pre-flight: compile a kernel for " + join(names, " and "),
               Cause::preflight_failed, argv);
}

Strings cuda_arguments(const BuildLayout& layout) {
  const Version& cuda = layout.source.cuda;
  Strings arguments{fmt::format("-DWANTED_CUDA={}", (cuda.major() * 1000) + (cuda.minor() * 10)),
                    fmt::format("-DWANTED_CUDNN={}", layout.cudnn.package.version.major()),
                    "-I",
                    layout.cudnn_links() + "/include",
                    "-I",
                    layout.toolkit.headers(),
                    "-I",
                    join_path(layout.toolkit.root, "extras/CUPTI/include")};
  for (const auto& [part, name] :
       {std::pair{&layout.tensorrt, "TENSORRT"}, std::pair{&layout.nccl, "NCCL"}}) {
    if (!part->root.empty()) {
      append(arguments, {fmt::format("-DWANTED_{}={}", name, part->package.version.major()),
                         "-idirafter", part->headers()});
    }
  }
  if (std::ranges::any_of(layout.parts(), [](const PlacedPackage* part) {
        return part->root.starts_with("/usr");
      })) {
    append(arguments,
           {"-idirafter", "/usr/include", "-idirafter", "/usr/include/x86_64-linux-gnu"});
  }
  return arguments;
}

Step header_step(const BuildLayout& layout) {
  const std::string python = "python" + layout.python.str();
  const std::string numpy = layout.in_tools(fmt::format("lib/{}/site-packages/numpy", python));
  Strings argv{layout.compiler.path, "-std=c++11", "-w"};
  if (const auto tuning = layout.method.answers.find("CC_OPT_FLAGS");
      tuning != layout.method.answers.end()) {
    append(argv, words(tuning->second));
  }
  const bool has_suffix = layout.python >= Version(3, 0) && layout.python < Version(3, 8);
  append(argv, {"-I", layout.in_tools("include/" + python + (has_suffix ? "m" : "")), "-I",
                numpy + "/core/include", "-I", numpy + "/_core/include"});
  append(argv, layout.source.numpy < Version(1, 19) ? Strings{"-DNUMPY_BEFORE_1_19"} : Strings());
  append(argv, layout.source.numpy < Version(2, 0) ? Strings{"-DNUMPY_BEFORE_2"} : Strings());
  Strings titles{"Python", "NumPy"};
  if (!layout.toolkit.root.empty()) {
    append(argv, cuda_arguments(layout));
    append(titles, {"CUDA", "cuDNN"});
    append(titles, layout.tensorrt.root.empty() ? Strings() : Strings{"TensorRT"});
  }
  // NumPy's headers leave unused functions that call Python.
  append(argv,
         {"-O1", "-DNO_IMPORT", "preflight_headers.cc", "-lstdc++", "-pthread", "-o", "headers"});
  return check(layout, "Pre-flight: compile against " + join(titles, ", "), Cause::preflight_failed,
               argv);
}

}  // namespace

std::vector<Step> preflight_steps(const BuildLayout& layout) {
  std::vector<Step> steps{write(layout, "preflight_headers.cc")};
  if (layout.source.cuda.known()) {
    append(steps, {write(layout, "preflight_kernel.cu"), kernel_step(layout)});
  }
  append(steps, {header_step(layout),
                 check(layout, "Pre-flight: run that program", Cause::system_runtime_too_old,
                       {layout.in_folder("preflight/headers")})});
  return steps;
}

}  // namespace gpuready::source_build
