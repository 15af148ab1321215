#include "facts/cuda_clues.hpp"

#include "base/regex.hpp"
#include "facts/sonames.hpp"
#include "os/system.hpp"

namespace gpuready::facts {

void CudaDescriber::describe(Build& build, const CudaClues& clues,
                             const Behaviour& behaviour) const {
  for (const auto& soname : clues.optional) {
    build.sonames[stem_of(soname).substr(3)] = soname;
  }
  for (const auto& soname : clues.linked) {
    if (const std::string component = component_of(soname); !component.empty()) {
      build.sonames[component] = soname;
      add_once(build.linked, component);
    }
  }
  const auto number_of = [&](const char* component) {
    return soname_number(os::value_of(build.sonames, component));
  };
  build.has_cuda = true;
  build.cuda = cuda_of_soname_number(number_of("cudart"), build.platform);
  build.tensorrt = clues.tensorrt.known() ? clues.tensorrt : Version(number_of("nvinfer"));
  build.cudnn = Version(number_of("cudnn"));
  if (behaviour.cudnn.known() && behaviour.cudnn.major() == build.cudnn.major()) {
    build.cudnn = behaviour.cudnn;
  }
}

void describe_cuda(Build& build, const CudaClues& clues, const Behaviour& behaviour) {
  build.package.hook<CudaDescriber>().describe(build, clues, behaviour);
}

void read_defines(std::string_view header, CudaClues& clues) {
  for (const auto& line : split(header, '\n')) {
    if (const auto parts = match_groups(line, R"re(^#define (\w+) +"?([^"]*))re")) {
      clues.defines.try_emplace((*parts)[0], trim((*parts)[1]));
    }
  }
}

Version cuda_of_soname_number(const std::string& number, Platform platform) {
  const int joined = parse_int(number).value_or(0);
  return platform.is_windows() && joined > 0 ? Version(joined / 10, joined % 10) : Version(number);
}

}  // namespace gpuready::facts
