// Shared by the unit tests, which run in the root of the checkout.
#pragma once

#include <gmock/gmock.h>

#include "facts/facts.hpp"
#include "model/finding.hpp"
#include "model/machine.hpp"
#include "model/plan.hpp"
#include "resolve/request.hpp"

namespace gpuready {

inline constexpr const char* kTensorFlow = "tensorflow";
inline constexpr const char* kTorch = "torch";
inline constexpr const char* kJax = "jax";

using Route = Plan::Route;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// A folder that lasts as long as the object. Its name has a space and two scripts on purpose.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  void write(const std::string& name, std::string_view content) const;
  // Runs a shell script in the folder; the test fails if it does.
  void sh(const std::string& script) const;

 private:
  std::string path_;
};

template <typename T>
T value(Result<T> result) {
  if (!result) {
    throw std::runtime_error(result.error().message);
  }
  return std::move(*result);
}

template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "(no error)" : result.error().message;
}

const facts::Facts& real_facts();
Strings causes(const Findings& findings, Severity severity = Severity::error);
// With a working driver unless that is "none", one Python that can make environments, and
// micromamba.
Machine described(const Strings& gpus, const std::string& driver = "", const std::string& os = "");

// Into /env.
resolve::Request asked(const Strings& specs, const Strings& requirement_lines = {});
Plan planned(const resolve::Request& request, const Machine& machine);
Plan planned(const std::string& spec, const Machine& machine);
// Everything that the steps say, as one text.
std::string script(const Plan& plan);
std::string alternatives(const Plan& plan);

}  // namespace gpuready
