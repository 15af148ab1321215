#include "binary/inspect.hpp"

#include "archive/package.hpp"
#include "base/bytes.hpp"
#include "binary/packaged.hpp"
#include "binary/pe.hpp"
#include "binary/ptx.hpp"
#include "binary/section_scan.hpp"
#include "os/files.hpp"

namespace gpuready::binary {
namespace {

constexpr std::string_view kRelocatableSection = "__nv_relfatbin";
// cuFFT has a lone fatbin in the main section, and its real kernels among its data.
constexpr int kEnoughToJudge = 4;

bool any_section(const std::string& /*name*/) {
  return true;
}

bool holds_own_kernels(const std::string& section) {
  return is_fatbin_section(section) || has(Strings{".rodata", ".lrodata", ".rdata", ""}, section);
}

// Each is scanned, so sections that overlap could make a small file take hours.
Result<std::vector<Section>> without_overlap(std::vector<Section> sections, uint64_t file_size) {
  uint64_t total = 0;
  for (const Section& section : sections) {
    total += section.holds_data ? section.extent.size : 0;
    if (total > file_size) {
      return fail("it is damaged: its sections overlap");
    }
  }
  return sections;
}

Result<std::vector<Section>> sections_of(RandomAccess& file) {
  TRY_ASSIGN(const std::string magic, file.read_up_to(0, 2));
  TRY_ASSIGN(auto sections, magic == "MZ"
                                ? read_pe(file).map([](const Pe& pe) { return pe.sections; })
                                : read_sections(file));
  return without_overlap(std::move(sections), file.size());
}

template <typename Wanted>
Result<> add_kernels(RandomAccess& file, std::vector<Section> sections, PtxSource ptx,
                     Wanted wanted, Binary& binary) {
  if (sections.empty()) {  // a bare fatbin, or a file stripped of its section table
    sections.push_back({"", {0, file.size()}, true});
  }
  std::erase_if(sections, [&](const Section& section) {
    return !section.holds_data || !wanted(section.name);
  });
  TRY_ASSIGN(auto found, scan_sections(file, sections, ptx));
  binary.sections.merge(found);
  return {};
}

bool holds_generated_kernels(const std::string& section) {
  return holds_own_kernels(section) && !is_fatbin_section(section);
}

Result<> visit_sections(RandomAccess& file, bool (*wanted)(const std::string& section),
                        const FatbinVisitor& visit) {
  TRY_ASSIGN(const auto sections, sections_of(file));
  for (const Section& section : sections) {
    if (section.holds_data && wanted(section.name)) {
      TRY(visit_extent(file, section.extent, PtxSource::text, visit));
    }
  }
  return {};
}

}  // namespace

Kernels Binary::own_kernels() const {
  Kernels own;
  for (const auto& [name, found] : sections) {
    if (holds_own_kernels(name)) {
      own.add(found);
    }
  }
  return own;
}

Kernels Binary::kernels() const {
  Kernels all;
  for (const auto& [name, kernels] : sections) {
    if (!name.starts_with(kRelocatableSection.substr(0, 8)) || sections.size() == 1) {
      all.add(kernels);
    }
  }
  return all;
}

Result<std::vector<Section>> read_tables(RandomAccess& file, Binary& binary) {
  TRY_ASSIGN(const std::string magic, file.read_up_to(0, 2));
  if (magic == "MZ") {
    TRY_ASSIGN(Pe pe, read_pe(file));
    binary.soname = pe.name;
    binary.needed = pe.imports;
    binary.delay_loaded = pe.delay_imports;
    binary.file_version = pe.file_version;
    binary.description = pe.description;
    return without_overlap(std::move(pe.sections), file.size());
  }
  // Both run even if one fails, so that one more pass over a package can serve both.
  auto tables = read_elf(file);
  auto sections = read_sections(file);
  TRY_ASSIGN(const Elf elf, std::move(tables));
  binary.soname = elf.soname;
  binary.needed = elf.needed;
  binary.rpath = elf.rpath;
  binary.runpath = elf.runpath;
  binary.is_cubin = elf.is_cubin;
  TRY_ASSIGN(auto found, std::move(sections));
  return without_overlap(std::move(found), file.size());
}

Result<std::vector<Binary>> inspect(const std::string& path) {
  TRY_ASSIGN(const auto file, os::open_file(path));
  TRY_ASSIGN(const std::string head, file->read_up_to(0, 1024));
  if (archive::is_package(head)) {
    return inspect_package(path);
  }
  Binary binary;
  binary.path = path;
  binary.size = file->size();
  if (head.starts_with(kFatbinMagic)) {
    if (!fits(16, field<uint64_t>(head, 8), file->size())) {
      return fail("it is cut off");
    }
    TRY(add_kernels(*file, {}, PtxSource::text, any_section, binary));
    if (binary.kernels().empty() && field<uint64_t>(head, 8) > 0) {
      return fail("it is a damaged fatbin");
    }
  } else if (kElfMagic.starts_with(head.substr(0, kElfMagic.size())) || head.starts_with("MZ")) {
    TRY_ASSIGN(const auto sections, read_tables(*file, binary));
    TRY(add_kernels(*file, sections, PtxSource::text, any_section, binary));
  } else {
    return fail("it is not an ELF file, a DLL, a fatbin, a wheel or a conda package");
  }
  return std::vector{binary};
}

Result<> list_fatbins(RandomAccess& file, const FatbinVisitor& visit) {
  return visit_sections(file, holds_own_kernels, visit);
}

Result<> list_generated_fatbins(RandomAccess& file, const FatbinVisitor& visit) {
  return visit_sections(file, holds_generated_kernels, visit);
}

Result<Kernels> read_kernels(RandomAccess& file, Dispatch dispatch) {
  TRY_ASSIGN(const auto sections, sections_of(file));
  Binary binary;
  if (dispatch == Dispatch::every_fatbin) {
    TRY(add_kernels(file, sections, PtxSource::text, holds_own_kernels, binary));
    return binary.kernels();
  }
  TRY(add_kernels(file, sections, PtxSource::header, is_fatbin_section, binary));
  if (const int count = binary.kernels().fatbin_count(); count > 0 && count < kEnoughToJudge) {
    TRY(add_kernels(file, sections, PtxSource::header, std::not_fn(is_fatbin_section), binary));
  }
  return binary.kernels();
}

}  // namespace gpuready::binary
