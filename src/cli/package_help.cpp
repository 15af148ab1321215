#include "cli/package_help.hpp"

#include "resolve/naming.hpp"

namespace gpuready::cli {

PackageHelp package_help(const facts::Facts& facts) {
  const GpuPackage built = resolve::first_with(&Profile::Naming::builds_from_source, facts);
  PackageHelp help{
      .built_name = built->name,
      .built_titles = resolve::titles_with(&Profile::Naming::builds_from_source, facts),
      .built_spec = resolve::example_spec(built)};
  for (const GpuPackage& package : facts.gpu_packages) {
    help.names.push_back(package->name);
    append(help.examples, package->naming.examples);
  }
  for (const GpuPackage& package : resolve::planned_packages(facts)) {
    help.planned_names.push_back(package->name);
    help.planned_titles.push_back(package->title);
    if (package->naming.example_release.known()) {  // the last, so that `build` shows another
      help.example_spec = resolve::example_spec(package);
    }
  }
  return help;
}

}  // namespace gpuready::cli
