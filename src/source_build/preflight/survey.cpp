#include "source_build/preflight/survey.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace gpuready::source_build {
namespace {

using std::chrono::milliseconds;

// Bazel unpacks itself and starts Java.
constexpr std::chrono::minutes kBazelLimit(5);

std::string text_in(const std::string& tree, const char* file) {
  return os::read_text_or_empty(join_path(tree, file));
}

Version version_of_tree(const std::string& tree) {
  const std::string header = text_in(tree, "tensorflow/core/public/version.h");
  const Strings parts = capture_all(header, R"(#define TF_(?:MAJOR|MINOR|PATCH)_VERSION (\d+))");
  return Version(parts.size() == 3 ? join(parts, ".")
                                   : capture(text_in(tree, "tensorflow/tf_version.bzl"),
                                             R"re((?m)^TF_VERSION = "([\d.]+))re"));
}

void read_bazel_limits(Checkout& checkout) {
  const auto limit = [&](const std::string& clauses, const std::string& evidence) {
    checkout.bazel_allowed.narrow(VersionRange::parse(clauses).value_or(VersionRange()));
    checkout.bazel_evidence.push_back(evidence);
  };
  const std::string configure = text_in(checkout.path, "configure.py");
  for (const auto& [comparison, word, pattern] :
       {std::tuple{">=", "least",
                   R"((?:_TF_MIN_BAZEL_VERSION = |check_bazel_version\()'([\d.]+)')"},
        std::tuple{"<=", "most",
                   R"((?:_TF_MAX_BAZEL_VERSION = |check_bazel_version\('[\d.]+', )'([\d.]+)')"}}) {
    if (const std::string version = capture(configure, pattern); !version.empty()) {
      limit(comparison + version, fmt::format("configure.py asks for at {} {}", word, version));
    }
  }
  checkout.bazel = Version(capture(text_in(checkout.path, ".bazelversion"), R"(^([\d.]+))"));
  if (const Version& named = checkout.bazel; named.known() && checkout.bazel_evidence.empty()) {
    limit(fmt::format(">={},<{}", named, named.major() + 1), ".bazelversion names " + named.str());
  }
  if (os::is_file(join_path(checkout.path, "tools/bazel.rc"))) {
    limit("<0.19", "its settings are in tools/bazel.rc, which Bazel 0.19 and later do not read");
  }
}

// "" for a real compiler.
std::string cache_behind(const std::string& compiler) {
  constexpr const char* kCaches = R"(\b(s?ccache)\b)";
  constexpr uint64_t kLargestScript = 65536;
  const std::string real = os::real_path(compiler);
  std::string cache = capture(file_name(real), kCaches);
  if (cache.empty() && os::file_size(real).value_or(0) < kLargestScript) {
    const std::string text = os::read_text_or_empty(real);
    cache = text.starts_with("#!") ? capture(text, kCaches) : "";
  }
  return cache;
}

std::string real_compiler_named(const std::string& name) {
  for (const auto& path : os::find_on_path(os::environment(), name)) {
    if (cache_behind(path).empty()) {
      return path;
    }
  }
  return "";
}

Result<Version> ask_bazel(os::Command command, milliseconds limit) {
  // The oldest know no --version.
  add_once(command.argv, std::string("--batch"));
  append(command.argv, {"--bazelrc=/dev/null", "version"});
  const os::Outcome outcome = os::run_captured(command, limit);
  Version version(capture(outcome.out, R"(Build label: (\S+))"));
  if (!version.known()) {
    return fail("{}{}", outcome.succeeded() ? "names no release" : outcome.describe(),
                outcome.err.empty() ? "" : ": " + split(trim(outcome.err), '\n').back());
  }
  return version;
}

}  // namespace

Result<Checkout> read_checkout(const std::string& path) {
  Checkout checkout{.path = os::real_path(os::absolute_path(path))};
  const std::string& tree = checkout.path;
  if (!os::is_directory(tree)) {
    return fail("{} is not a folder", path);
  }
  checkout.version = version_of_tree(tree);
  if (!os::is_file(join_path(tree, "configure")) || !checkout.version.known()) {
    return fail(
        "{} is not the top of TensorFlow's source: it lacks {}", path,
        checkout.version.known() ? "configure" : "a version in tensorflow/core/public/version.h");
  }
  read_bazel_limits(checkout);
  const std::string nccl = text_in(tree, "third_party/nccl/build_defs.bzl.tpl");
  checkout.passes_bin2c_path = matches(nccl, R"((?m)^[^#\n]*--bin2c-path)") &&
                               !matches(nccl, "use_bin2c_path|_cuda_version");
  checkout.lowest_listed =
      Version(capture(text_in(tree, "tensorflow/core/common_runtime/gpu/gpu_device.cc"),
                      R"re(compute_capabilities = \{\s*CudaVersion\("([\d.]+))re"));
  return checkout;
}

Result<Component> read_compiler(const std::string& name, milliseconds limit) {
  // Bazel compiles C with it too.
  const std::string c_name =
      replace_all(replace_all(file_name(name), "clang++", "clang"), "g++", "gcc");
  const std::string path = contains(name, "/")
                               ? join_path(parent_path(os::absolute_path(name)), c_name)
                               : real_compiler_named(c_name);
  if (path.empty()) {
    return fail("no {} is on PATH, other than a link to ccache", c_name);
  }
  const os::Outcome outcome = os::run_captured({{path, "-v"}, {{"LC_ALL", "C"}}}, limit);
  const auto banner = match_groups(outcome.err, R"(\b(gcc|clang) version (\d+\.[\d.]+))");
  if (!banner) {
    return fail("{} {}", path,
                outcome.succeeded() ? "is neither GCC nor clang" : outcome.describe());
  }
  // Through a link, Bazel takes the compiler's own headers for undeclared ones.
  return Component{banner->at(0), Version(banner->at(1)),
                   cache_behind(path).empty() ? os::real_path(path) : path};
}

Result<Component> read_bazel(const std::string& name, milliseconds limit) {
  const Strings found = contains(name, "/") ? Strings{os::absolute_path(name)}
                                            : os::find_on_path(os::environment(), name);
  if (found.empty()) {
    return fail("no {} is on PATH", name);
  }
  const std::string& path = found.front();
  if (file_name(path) != "bazel") {
    return fail("configure starts it as `bazel`, so give a file or link of that name, not {}",
                path);
  }
  // conda's needs the Java beside it.
  const auto version = ask_bazel(
      {{path}, {{"PATH", parent_path(path) + ":/usr/bin:/bin"}, {"JAVA_HOME", std::nullopt}}, "/"},
      std::max<milliseconds>(limit, kBazelLimit));
  if (!version) {
    return fail("{} {}", path, version.error().message);
  }
  return Component{"bazel", *version, path};
}

Survey survey_machine(const BuildPlan& build, const BuildOptions& options) {
  Survey survey{.free_space = os::free_space(build.folder),
                .has_earlier_output = os::exists(build.bazel_output()),
                .jobs_were_chosen = options.jobs > 0 || !options.remote_executor.empty(),
                .compiler_cache = cache_behind(build.compiler),
                .real_compiler = real_compiler_named(file_name(build.compiler))};
  if (options.memory > 0) {
    survey.memory = options.memory;
  }
  Strings needed = build.system_files;
  if (!build.toolkit.empty() && !build.installs_toolkit) {
    needed.push_back(join_path(build.toolkit, "bin/nvcc"));
  }
  std::ranges::copy_if(needed, std::back_inserter(survey.missing_files),
                       [](const std::string& file) { return !os::exists(file); });
  return survey;
}

Result<Survey> survey_tools(const BuildPlan& build,
                            const std::map<std::string, std::string>& environment) {
  Survey survey{.compiler_cache = cache_behind(build.compiler)};
  TRY_ASSIGN(survey.checkout, read_checkout(build.tree));
  os::Command bazel{build.bazel_start, {environment.begin(), environment.end()}, build.tree};
  bazel.env["JAVA_HOME"] = std::nullopt;
  if (const auto version = ask_bazel(bazel, kBazelLimit)) {
    survey.bazel = *version;
  } else {
    survey.bazel_problem = version.error().message;
  }
  if (!build.toolkit.empty()) {
    const os::Outcome tried = os::run_captured(
        {{build.toolkit + "/bin/fatbinary", "--bin2c-path=.", "--version"}, {}}, kBazelLimit);
    survey.fatbinary_lacks_bin2c_path =
        matches(tried.out + tried.err, "Unknown option.*bin2c-path");
  }
  return survey;
}

Result<Survey> survey_configuration(const BuildPlan& build) {
  Survey survey;
  TRY_ASSIGN(survey.checkout, read_checkout(build.tree));
  // The oldest configure ends with status 0 when it gives up.
  if (text_in(build.tree, ".tf_configure.bazelrc").empty()) {
    return fail("configure wrote no .tf_configure.bazelrc");
  }
  for (const char* file : {".bazelrc", ".tf_configure.bazelrc", ".bazelrc.user"}) {
    for (const auto& line :
         capture_all(text_in(build.tree, file), R"((?m)^(?:build|common) +([^#\n]*))")) {
      append(survey.bazel_options, words(line));
    }
  }
  append(survey.bazel_options, build.bazel_flags);
  return survey;
}

}  // namespace gpuready::source_build
