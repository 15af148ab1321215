#include <nlohmann/json.hpp>

#include "report/reports.hpp"

namespace gpuready::report {
namespace {

// What fits beside the columns. The JSON has the whole finding.
std::string remark(const ReleaseRow& row) {
  if (!row.finding) {
    return "";
  }
  const Finding& finding = *row.finding;
  const bool own = finding.subject == row.framework;
  const std::map<Cause, std::string> words{
      {Cause::gpu_too_old_for_build,
       own ? "the wheel has no code this old" : "its libraries dropped the GPU"},
      {Cause::gpu_too_new_for_build,
       own ? "no machine code for the GPU" : "its CUDA predates the GPU"},
      {Cause::driver_too_old, "needs a newer driver"},
      {Cause::ptxas_missing, "no ptxas, so no XLA"},
      {Cause::windows_native_unsupported, "no GPU build for Windows"},
      {Cause::system_runtime_too_old, "needs a newer glibc"},
      {Cause::python_version_unsupported, "needs another Python"},
      {Cause::tensorrt_unsupported, "built without TensorRT"}};
  const auto found = words.find(finding.cause);
  return found == words.end() ? finding.cause_id() : found->second;
}

std::string span_of(const std::vector<Version>& versions) {
  return versions.size() == 1 ? versions.front().str()
                              : fmt::format("{}-{}", versions.front(), versions.back());
}

}  // namespace

std::string table_text(const ReleaseTable& table, Colour colour) {
  Page page(colour);
  page.headline(
      Tone::plain, "Releases",
      fmt::format("on the {}, with driver {}", join(table.gpus, " and the "), table.driver));
  page.gap();
  const auto line = [&](const auto&... cells) {
    const std::string text = fmt::format(fmt::runtime("  {:<12}{:<8}{:<6}{:<7}{:<11}{}"), cells...);
    page.verbatim(text.substr(0, text.find_last_not_of(' ') + 1));
  };
  line(table.package->title, "Runs", "CUDA", "cuDNN", "Python", "Why not better");
  for (const ReleaseRow& row : table.rows) {
    line(row.version.str(), name_of(row.runs), row.cuda.str(), row.cudnn.str(),
         span_of(row.pythons), remark(row));
  }
  page.gap();
  page.line(
      "native: the wheel has machine code for the GPU, for some kernels at least. jit: the driver "
      "must compile them all, and "
      "the first run stalls. source: only a source build runs. CUDA and cuDNN are those that it is "
      "built on, and a plan may take later ones. `gpuready plan " +
      table.package->name + "==X` gives the reasons for one release.");
  page.findings(table.findings);
  return page.text();
}

Json table_json(const ReleaseTable& table) {
  return {{"gpus", table.gpus},
          {"driver", table.driver},
          {"extrapolated", any_with(table.findings, Cause::extrapolated)},
          {"releases", table.rows},
          {"findings", table.findings}};
}

}  // namespace gpuready::report
