// How the user's requirements files are handed to the installer.

#include "base/path.hpp"
#include "install/steps.hpp"

namespace gpuready::install {
namespace {

using project::FileKind;
using project::RequirementsFile;

// Returns the path of the copy.
std::string add_plain_copy(const RequirementsFile& file, const Strings& left_out,
                           const std::string& stem, InstallSet& install_set) {
  action::Write copy{stem + ".txt", project::plain_text(file, FileKind::requirements, left_out)};
  if (const std::string constraints = project::plain_text(file, FileKind::constraints, left_out);
      !constraints.empty()) {
    install_set.copies.push_back({"Copy the constraints of " + file.path,
                                  action::Write{stem + "-constraints.txt", constraints}});
    copy.content += fmt::format("-c {}\n", file_name(install_set.copies.back().path()));
  }
  install_set.originals[copy.path] = file.path;
  install_set.copies.push_back(
      {left_out.empty() ? fmt::format("Copy {} in a form that pip and uv both read", file.path)
                        : fmt::format("Copy {} without {}", file.path, listed(left_out)),
       copy});
  return copy.path;
}

Strings named_by(const RequirementsFile& file, Strings packages) {
  std::erase_if(packages, [&](const std::string& name) {
    return std::ranges::none_of(file.lines, [&](const project::Line& line) {
      return line.requirement.name == name && !line.is_constraint;
    });
  });
  return packages;
}

}  // namespace

void add_files(const Request& request, const Strings& left_out, const std::string& prefix,
               InstallSet& install_set) {
  int number = 0;
  for (const RequirementsFile& file : *request.files) {
    if (file.path.empty()) {
      continue;
    }
    const Strings dropped = file.is_locked() ? Strings() : named_by(file, left_out);
    const std::string stem = join_path(prefix, fmt::format("gpuready/requirements-{}", ++number));
    const std::string path = file.is_plain && dropped.empty()
                                 ? file.path
                                 : add_plain_copy(file, dropped, stem, install_set);
    if (file.is_locked()) {
      install_set.locks.push_back({path, file.path, !file.has_option("--no-require-hashes")});
      install_set.why_not_one_list = file.path + " has hashes, so it needs a call of pip to itself";
    } else {
      append(install_set.others, {"-r", path});
    }
    if (!dropped.empty()) {
      install_set.why_not_one_list =
          fmt::format("{} must be installed without its line for {}", file.path, listed(dropped));
    }
  }
}

}  // namespace gpuready::install
