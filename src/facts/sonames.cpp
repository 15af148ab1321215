#include "facts/sonames.hpp"

#include "base/regex.hpp"
#include "base/text.hpp"

namespace gpuready::facts {

std::string component_of(std::string_view soname) {
  const std::string stem = stem_of(soname);
  if (stem == "libcuda" || stem == "libnvcuda" || stem == "libnvml" ||
      stem.starts_with("libnvidia-")) {
    return "driver";
  }
  for (const char* component : {"cudart", "cublasLt", "cublas", "cufft", "curand", "cusolver",
                                "cusparseLt", "cusparse", "cufile", "nvshmem", "nvToolsExt",
                                "cudnn", "cupti", "nccl", "nvJitLink", "nvrtc", "nvinfer"}) {
    if (stem.starts_with("lib") && std::string_view(stem).substr(3).starts_with(component)) {
      return component;
    }
  }
  return "";
}

bool is_dll(std::string_view name) {
  return name.size() > 4 && lower(name.substr(name.size() - 4)) == ".dll";
}

std::string stem_of(std::string_view soname) {
  std::string name(soname.substr(0, soname.find('.')));
  if (!is_dll(soname)) {
    return name;
  }
  // An import table may spell a name in any case.
  return "lib" + replace_all(lower(name.substr(0, name.find("64_"))), "cublaslt", "cublasLt");
}

std::string soname_number(std::string_view soname) {
  return capture(soname, R"((?:\.so\.|64_)([\d.]*\d))");
}

std::string soname_of(std::string_view stem, std::string_view number, Platform platform) {
  return platform.is_windows()
             ? fmt::format("{}64_{}.dll", replace_all(std::string(stem), "lib", ""), number)
             : fmt::format("{}.so.{}", stem, number);
}

}  // namespace gpuready::facts
