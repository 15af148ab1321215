#include "packages/hooks.hpp"

#include "packages/jax/reader.hpp"
#include "packages/jax/rules.hpp"
#include "packages/tensorflow/reader.hpp"
#include "packages/tensorflow/releases.hpp"
#include "packages/tensorflow/rules.hpp"
#include "packages/torch/reader.hpp"
#include "packages/torch/rules.hpp"

namespace gpuready::packages {

facts::HooksByPackage hooks() {
  facts::HooksByPackage all;

  all["jax"] = {jax::reader(), jax::own_rules()};
  all["tensorflow"] = {tensorflow::reader(), tensorflow::own_rules(),
                       std::make_shared<TensorFlowCudaDescriber>()};
  all["torch"] = {torch::reader(), torch::own_rules()};
  return all;
}

}  // namespace gpuready::packages
