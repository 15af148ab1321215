#include "facts/tensorflow.hpp"

#include "base/regex.hpp"
#include "os/system.hpp"
#include "python/requirement.hpp"

namespace gpuready::facts {
namespace {

// The first that is set. Windows' headers give the ends of DLL names, such as "64_110".
std::string define(const CudaClues& clues, const Strings& names) {
  for (const auto& name : names) {
    if (const std::string value = os::value_of(clues.defines, name); !value.empty()) {
      return replace_all(value, "64_", "");
    }
  }
  return "";
}

std::string number_in(const std::string& soname) {
  return capture(soname, R"((?:\.so\.|64_)([\d.]*\d))");
}

// Windows leaves the dot out: 110 is 11.0.
Version cuda_version(const std::string& number, bool for_windows) {
  const int joined = parse_int(number).value_or(0);
  return for_windows && joined > 0 ? Version(joined / 10, joined % 10) : Version(number);
}

void name_libraries(Build& build, const CudaClues& clues) {
  // Older releases have one number for several libraries.
  const auto library = [&](const std::string& own) {
    return define(clues, {own, "TF_CUDA_LIB_VERSION", "TF_CUDA_VERSION"});
  };
  const std::string tensorrt =
      build.platform.is_windows() ? "" : define(clues, {"TF_TENSORRT_VERSION"});
  const std::map<std::string, std::string> numbers{
      {"cudart", define(clues, {"TF_CUDART_VERSION", "TF_CUDA_VERSION"})},
      {"cublas", library("TF_CUBLAS_VERSION")},
      {"cublasLt", library("TF_CUBLAS_VERSION")},
      {"cufft", library("TF_CUFFT_VERSION")},
      {"curand", library("TF_CURAND_VERSION")},
      {"cusolver", library("TF_CUSOLVER_VERSION")},
      {"cusparse", library("TF_CUSPARSE_VERSION")},
      {"cudnn", define(clues, {"TF_CUDNN_VERSION"})},
      {"nvinfer", tensorrt},
      {"nvinfer_plugin", tensorrt}};
  for (const auto& [component, number] : numbers) {
    if (!number.empty()) {
      build.sonames[component] = soname_of("lib" + component, number, build.platform.is_windows());
    }
  }
  if (const std::string cudart = os::value_of(clues.defines, "cudart_dll_name"); !cudart.empty()) {
    build.sonames.try_emplace("cudart", cudart);  // from 2.5 it is wrong, and the header right
  }
  for (const auto& soname : clues.optional) {
    build.sonames[stem_of(soname).substr(3)] = soname;
  }
  for (const auto& soname : clues.linked) {
    if (const std::string component = component_of(soname); !component.empty()) {
      build.sonames[component] = soname;
      add_once(build.linked, component);
    }
  }
}

}  // namespace

void describe_cuda(Build& build, const CudaClues& clues, const Behaviour& behaviour) {
  name_libraries(build, clues);
  const auto number_of = [&](const char* component) {
    return number_in(os::value_of(build.sonames, component));
  };
  build.has_cuda = true;
  const std::string cuda = define(clues, {"TF_CUDA_VERSION"});
  build.cuda = cuda_version(cuda.empty() ? number_of("cudart") : cuda, build.platform.is_windows());
  build.toolkit_path = define(clues, {"TF_CUDA_TOOLKIT_PATH"});
  build.tensorrt = clues.tensorrt.known() ? clues.tensorrt : Version(number_of("nvinfer"));
  build.cudnn = Version(number_of("cudnn"));
  if (clues.defines.contains("CUDNN_MINOR")) {
    build.cudnn = Version(define(clues, {"CUDNN_MAJOR"}) + "." + define(clues, {"CUDNN_MINOR"}));
  } else if (behaviour.cudnn.major() == build.cudnn.major() && behaviour.cudnn.known()) {
    build.cudnn = behaviour.cudnn;
  }
}

void read_defines(std::string_view header, CudaClues& clues) {
  for (const auto& line : split(header, '\n')) {
    if (const auto parts = match_groups(line, R"re(^#define (\w+) +"?([^"]*))re")) {
      clues.defines.try_emplace((*parts)[0], trim((*parts)[1]));
    }
  }
}

void describe_requirements(Build& build, const Strings& lines, const Version& python) {
  const auto environment = build.platform.markers(python);
  for (const auto& line : lines) {
    const auto requirement = python::Requirement::parse(line);
    if (!requirement) {
      continue;
    }
    const VersionRange range = requirement->versions.release_range().value_or(VersionRange());
    if (requirement->applies(environment)) {
      build.requirements[requirement->name].narrow(range);
    } else if (requirement->applies(environment, "and-cuda")) {
      build.cuda_packages[requirement->name].narrow(range);
    }
  }
}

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

std::string soname_of(std::string_view stem, std::string_view number, bool for_windows) {
  return for_windows ? fmt::format("{}64_{}.dll", replace_all(std::string(stem), "lib", ""), number)
                     : fmt::format("{}.so.{}", stem, number);
}

}  // namespace gpuready::facts
