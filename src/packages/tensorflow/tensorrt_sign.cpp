#include "packages/tensorflow/tensorrt_sign.hpp"

#include "base/regex.hpp"
#include "facts/cuda_clues.hpp"
#include "facts/sonames.hpp"
#include "root/root.hpp"

namespace gpuready::packages::tensorflow {

bool may_hide_tensorrt(const Build& build, const facts::CudaClues& clues,
                       const facts::Facts& facts) {
  const facts::Recipe* recipe = facts.recipe(build.version);
  return build.has_cuda && !build.sonames.contains("nvinfer") && build.version < Version(2, 4) &&
         !clues.defines.contains("TF_TENSORRT_VERSION") && recipe != nullptr &&
         recipe->tensorrt.known();
}

bool may_call_tensorrt(const std::string& path) {
  return matches(path, R"((/_pywrap_tensorflow_internal|/(contrib/|tf2)tensorrt/.*)\.so$)");
}

Result<bool> calls_tensorrt(Stream& library) {
  constexpr std::string_view kEntryPoint = "createInferBuilder_INTERNAL";
  return root::search_stream(library, kEntryPoint, 1).map([](const std::string& found) {
    return !found.empty();
  });
}

void assume_tensorrt(Build& build, const facts::Facts& facts) {
  const std::string major = std::to_string(facts.recipe(build.version)->tensorrt.major());
  build.tensorrt = Version(major);
  build.tensorrt_assumed = true;
  build.sonames["nvinfer"] = facts::soname_of("libnvinfer", major, kLinux);
  const facts::Release* release = facts.release(build);
  if (release != nullptr && release->build.sonames.contains("nvinfer_plugin")) {
    build.sonames["nvinfer_plugin"] = facts::soname_of("libnvinfer_plugin", major, kLinux);
  }
}

}  // namespace gpuready::packages::tensorflow
