#include "packages/tensorflow/releases.hpp"

#include "facts/sonames.hpp"
#include "os/system.hpp"

namespace gpuready::packages {
namespace {

// The first that is set. Windows' headers give the ends of DLL names, such as "64_110".
std::string first_define(const facts::CudaClues& clues, const Strings& names) {
  for (const auto& name : names) {
    if (const std::string value = os::value_of(clues.defines, name); !value.empty()) {
      return replace_all(value, "64_", "");
    }
  }
  return "";
}

void name_defined_libraries(Build& build, const facts::CudaClues& clues) {
  // Older releases have one number for several libraries.
  const auto library = [&](const std::string& own) {
    return first_define(clues, {own, "TF_CUDA_LIB_VERSION", "TF_CUDA_VERSION"});
  };
  const std::string tensorrt =
      build.platform.is_windows() ? "" : first_define(clues, {"TF_TENSORRT_VERSION"});
  const std::map<std::string, std::string> numbers{
      {"cudart", first_define(clues, {"TF_CUDART_VERSION", "TF_CUDA_VERSION"})},
      {"cublas", library("TF_CUBLAS_VERSION")},
      {"cublasLt", library("TF_CUBLAS_VERSION")},
      {"cufft", library("TF_CUFFT_VERSION")},
      {"curand", library("TF_CURAND_VERSION")},
      {"cusolver", library("TF_CUSOLVER_VERSION")},
      {"cusparse", library("TF_CUSPARSE_VERSION")},
      {"cudnn", first_define(clues, {"TF_CUDNN_VERSION"})},
      {"nvinfer", tensorrt},
      {"nvinfer_plugin", tensorrt}};
  for (const auto& [component, number] : numbers) {
    if (!number.empty()) {
      build.sonames[component] = facts::soname_of("lib" + component, number, build.platform);
    }
  }
  if (const std::string cudart = os::value_of(clues.defines, "cudart_dll_name"); !cudart.empty()) {
    build.sonames.try_emplace("cudart", cudart);  // from 2.5 it is wrong, and the header right
  }
}

}  // namespace

void TensorFlowCudaDescriber::describe(Build& build, const facts::CudaClues& clues,
                                       const facts::Behaviour& behaviour) const {
  name_defined_libraries(build, clues);
  CudaDescriber::describe(build, clues, behaviour);
  if (const std::string cuda = first_define(clues, {"TF_CUDA_VERSION"}); !cuda.empty()) {
    build.cuda = facts::cuda_of_soname_number(cuda, build.platform);
  }
  build.toolkit_path = first_define(clues, {"TF_CUDA_TOOLKIT_PATH"});
  if (clues.defines.contains("CUDNN_MINOR")) {
    build.cudnn =
        Version(first_define(clues, {"CUDNN_MAJOR"}) + "." + first_define(clues, {"CUDNN_MINOR"}));
  }
}

}  // namespace gpuready::packages
