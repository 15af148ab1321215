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

  // Reading measured releases.
  all["tensorflow"].push_back(std::make_shared<TensorFlowCudaDescriber>());

  // Reading an installed copy.
  all["jax"].push_back(jax::reader());
  all["tensorflow"].push_back(tensorflow::reader());
  all["torch"].push_back(torch::reader());

  // Judging it.
  all["jax"].push_back(jax_rules());
  all["tensorflow"].push_back(tensorflow_rules());
  all["torch"].push_back(torch_rules());

  // Choosing a build.

  // Installing it.

  return all;
}

}  // namespace gpuready::packages
