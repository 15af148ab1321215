#pragma once

#include "loader/object.hpp"
#include "root/root.hpp"

namespace gpuready::probe {

// Reads each library's once.
class SymbolTables {
 public:
  explicit SymbolTables(const root::Root& root) : root_(root) {}

  const Result<binary::Symbols>& of(const loader::Object& object);

 private:
  const root::Root& root_;
  std::map<std::string, Result<binary::Symbols>> tables_;
};

}  // namespace gpuready::probe
