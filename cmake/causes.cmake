# Makes model/cause_list.hpp from data/causes.toml, while configuring, so that linters find it too.
set(causes_file ${PROJECT_SOURCE_DIR}/data/causes.toml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${causes_file})

file(STRINGS ${causes_file} ids REGEX "^id = ")
list(TRANSFORM ids REPLACE "^id = (\"[^\"]+\").*" "\\1")
list(JOIN ids ", " spellings)
string(REPLACE "\"" "" enumerators "${spellings}")
string(REPLACE "-" "_" enumerators "${enumerators}")

file(READ ${causes_file} text)
string(REGEX MATCH "\n\\[traits\\]\n([^\n]+\n)+" text "${text}")
string(REGEX MATCHALL "[a-z_]+ = \\[[^]]*\\]" traits "${text}")
set(functions "")
foreach(trait IN LISTS traits)
  string(REGEX MATCH "^[a-z_]+" name "${trait}")
  string(REGEX MATCHALL "\"[^\"]+\"" members "${trait}")
  list(TRANSFORM members REPLACE "\"(.*)\"" "cause == Cause::\\1")
  list(JOIN members " || " test)
  string(REPLACE "-" "_" test "${test}")
  string(APPEND functions "constexpr bool ${name}(Cause cause) { return ${test}; }\n")
endforeach()

file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/generated/model/cause_list.hpp CONTENT "#pragma once
#include <array>
#include <cstdint>
namespace gpuready {
enum class Cause : uint16_t { ${enumerators} };
inline constexpr std::array kCauseIds{${spellings}};
${functions}}
")
