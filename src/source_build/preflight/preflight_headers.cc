// Compiled and run before Bazel starts, with the headers and flags that TensorFlow will get.
#include <Python.h>
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include <condition_variable>
#include <sstream>

#ifdef WANTED_CUDA
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <cudnn.h>
#include <cufft.h>
#include <cupti.h>
#include <curand.h>
#include <cusolverDn.h>
#include <cusparse.h>
static_assert(CUDA_VERSION == WANTED_CUDA, "cuda.h is of another CUDA than was chosen");
static_assert(CUDNN_MAJOR == WANTED_CUDNN, "cudnn.h is of another cuDNN than its library");
#endif

#ifdef WANTED_TENSORRT
#include <NvInfer.h>
static_assert(NV_TENSORRT_MAJOR == WANTED_TENSORRT, "NvInfer.h is of another TensorRT");
#endif

#ifdef WANTED_NCCL
#include <nccl.h>
static_assert(NCCL_MAJOR == WANTED_NCCL, "nccl.h is of another NCCL than its library");
#endif

#ifdef NUMPY_BEFORE_1_19
void loop(char**, npy_intp*, npy_intp*, void*) {}
PyUFuncGenericFunction needs_numpy_before_1_19 = loop;
#endif

#ifdef NUMPY_BEFORE_2
int needs_numpy_before_2(const PyArray_Descr* type) { return type->elsize; }
#endif

// The build runs programs of its own, so the compiler's C++ library must load here.
int main() {
  std::condition_variable signal;
  std::ostringstream text;
  text << 1;
  return text.str() == "1" ? 0 : 1;
}
