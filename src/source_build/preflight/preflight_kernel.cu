// Compiled before Bazel starts. nvcc fails on these headers if the compiler is too new for it.
#ifndef WITHOUT_TOOLKIT
#include <cmath>
#include <functional>
#include <tuple>
#endif

__attribute__((global)) void twice(float* values) { values[0] *= 2; }
