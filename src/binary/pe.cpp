// The layout is that of Microsoft's "PE Format" specification.

#include "binary/pe.hpp"

#include <array>

#include "base/bytes.hpp"
#include "base/encoding.hpp"
#include "base/regex.hpp"

namespace gpuready::binary {
namespace {

constexpr uint64_t kHeaders = 4096;
constexpr uint64_t kFileHeader = 24;  // with the signature
constexpr uint64_t kSectionHeader = 40;
constexpr uint64_t kImportEntry = 20;
constexpr uint64_t kDelayEntry = 32;
constexpr uint64_t kExportEntry = 40;
constexpr uint64_t kMostSymbols = 65536;
constexpr uint64_t kMostImports = 1024;
constexpr uint64_t kLongestPeName = 260;
constexpr uint16_t kPe32Plus = 0x20b;
constexpr uint16_t kAmd64 = 0x8664;
constexpr uint32_t kExecutableSection = 0x20000000;

enum Directory : uint8_t { exports = 0, imports = 1, resources = 2, delay_imports = 13 };

// Tables point at addresses in the loaded image, which the sections map back to the file.
struct Image {
  RandomAccess& file;
  std::vector<std::pair<uint32_t, Extent>> sections;
  std::array<uint32_t, 16> directories{};

  Result<std::string> read_up_to(uint32_t address, uint64_t length) const {
    for (const auto& [start, extent] : sections) {
      if (address >= start && address - start < extent.size) {
        const uint64_t into = address - start;
        return file.read_at(extent.offset + into, std::min(length, extent.size - into));
      }
    }
    return fail("a table of it points outside the file");
  }

  Result<std::string> name_at(uint32_t address) const {
    TRY_ASSIGN(const std::string bytes, read_up_to(address, kLongestPeName));
    return std::string(c_string(bytes, 0));
  }
};

// Each entry holds the address of a name at `name_field`.
Result<Strings> read_names(const Image& image, uint32_t address, uint64_t entry,
                           uint64_t name_field) {
  Strings names;
  if (address == 0) {
    return names;
  }
  TRY_ASSIGN(const std::string table, image.read_up_to(address, kMostImports * entry));
  for (uint64_t at = name_field; field<uint32_t>(table, at) != 0; at += entry) {
    TRY_ASSIGN(const std::string name, image.name_at(field<uint32_t>(table, at)));
    if (name.size() == kLongestPeName || at / entry + 1 == kMostImports) {
      return fail("it imports {} DLLs or more, or one with a name of {} bytes or more",
                  kMostImports, kLongestPeName);
    }
    add_once(names, name);
  }
  return names;
}

// Resources are a tree by type, name and language. This is the first of the version type, or "".
Result<std::string> read_version_block(const Image& image, uint32_t root) {
  constexpr uint32_t kVersionType = 16;
  constexpr uint32_t kOffset = 0x7fffffff;
  constexpr uint64_t kLargest = 8192;
  uint32_t next = 0;
  for (int level = 0; level < 3; ++level) {
    TRY_ASSIGN(const std::string table, image.read_up_to(root + next, kLargest));
    const uint64_t end =
        16 + 8 * (uint64_t{field<uint16_t>(table, 12)} + field<uint16_t>(table, 14));
    uint64_t at = 16;
    while (level == 0 && at < end && field<uint32_t>(table, at) != kVersionType) {
      at += 8;
    }
    if (at == end) {
      return "";
    }
    next = field<uint32_t>(table, at + 4) & kOffset;
  }
  TRY_ASSIGN(const std::string leaf, image.read_up_to(root + next, 8));
  return image.read_up_to(field<uint32_t>(leaf, 0),
                          std::min<uint64_t>(field<uint32_t>(leaf, 4), kLargest));
}

void read_version(std::string_view block, Pe& pe) {
  if (const size_t at = block.find("\xbd\x04\xef\xfe"); at != std::string_view::npos) {
    const auto part = [&](size_t offset) { return field<uint16_t>(block, at + offset); };
    pe.file_version = fmt::format("{}.{}.{}.{}", part(10), part(8), part(14), part(12));
  }
  pe.description = trim(capture(from_utf16(block), R"(FileDescription\x00{1,2}([^\x00]*))"));
}

Result<Image> read_headers(RandomAccess& file, Pe& pe) {
  TRY_ASSIGN(const std::string head, file.read_up_to(0, kHeaders));
  if (field<uint16_t>(head, 0) != 0x5a4d) {  // "MZ"
    return fail("{}", head.empty() ? "it is empty" : "it is not a DLL");
  }
  const uint64_t start = field<uint32_t>(head, 60);
  const uint64_t optional = start + kFileHeader;
  const uint64_t table = optional + field<uint16_t>(head, start + 20);
  const uint64_t length = kSectionHeader * field<uint16_t>(head, start + 6);
  if (!is_pe(head) || !fits(table, length, head.size())) {
    return fail("its headers are cut off or damaged");
  }
  pe.is_x86_64 = field<uint16_t>(head, start + 4) == kAmd64;
  Image image{file};
  for (uint64_t at = table; at < table + length; at += kSectionHeader) {
    const Extent extent{field<uint32_t>(head, at + 20), field<uint32_t>(head, at + 16)};
    if (!fits(extent.offset, extent.size, file.size())) {
      return fail("it is cut off: it has {} bytes and needs {}", file.size(),
                  extent.offset + extent.size);
    }
    image.sections.emplace_back(field<uint32_t>(head, at + 12), extent);
    pe.sections.push_back({std::string(c_string(std::string_view(head).substr(at, 8), 0)), extent,
                           (field<uint32_t>(head, at + 36) & kExecutableSection) == 0});
  }
  const uint64_t list = optional + (field<uint16_t>(head, optional) == kPe32Plus ? 112 : 96);
  for (size_t i = 0; i < image.directories.size() && i < field<uint32_t>(head, list - 4); ++i) {
    image.directories.at(i) = field<uint32_t>(head, list + 8 * i);
  }
  return image;
}

// Those that are imported by number are left out.
Result<Strings> read_imported_functions(const Image& image, uint32_t address) {
  TRY_ASSIGN(const std::string table, image.read_up_to(address, 8 * kMostSymbols));
  Strings names;
  for (uint64_t at = 0; field<uint64_t>(table, at) != 0; at += 8) {
    if (field<uint32_t>(table, at + 4) == 0) {
      TRY_ASSIGN(names.emplace_back(), image.name_at(field<uint32_t>(table, at) + 2));
    }
  }
  return names;
}

Result<> read_exported_functions(const Image& image, Symbols& symbols) {
  TRY_ASSIGN(const std::string entry, image.read_up_to(image.directories[exports], kExportEntry));
  const uint64_t count = field<uint32_t>(entry, 24);
  if (count > kMostSymbols) {
    return fail("it exports too many names to compare");
  }
  TRY_ASSIGN(const std::string table, image.read_up_to(field<uint32_t>(entry, 32), 4 * count));
  for (uint64_t at = 0; at < table.size(); at += 4) {
    TRY_ASSIGN(const std::string name, image.name_at(field<uint32_t>(table, at)));
    symbols.defined.insert(name);
  }
  return {};
}

}  // namespace

bool is_pe(std::string_view head) {
  return head.starts_with("MZ") && field<uint32_t>(head, field<uint32_t>(head, 60)) == 0x4550;
}

Result<Pe> read_pe(RandomAccess& file) {
  Pe pe;
  TRY_ASSIGN(const Image image, read_headers(file, pe));
  const auto& tables = image.directories;
  // The loader reads neither of these two, so damage to them is no fault. They come first so that
  // one more pass over a package can serve all.
  if (tables[resources] != 0) {
    read_version(read_version_block(image, tables[resources]).value_or(""), pe);
  }
  pe.delay_imports = read_names(image, tables[delay_imports], kDelayEntry, 4).value_or(Strings());
  TRY_ASSIGN(pe.imports, read_names(image, tables[imports], kImportEntry, 12));
  if (tables[exports] != 0) {
    TRY_ASSIGN(const std::string entry, image.read_up_to(tables[exports], kExportEntry));
    TRY_ASSIGN(pe.name, image.name_at(field<uint32_t>(entry, 12)));
  }
  return pe;
}

Result<Symbols> read_pe_symbols(RandomAccess& file) {
  Pe pe;
  TRY_ASSIGN(const Image image, read_headers(file, pe));
  Symbols symbols;
  if (image.directories[exports] != 0) {
    TRY(read_exported_functions(image, symbols));
  }
  const std::string table =
      image.read_up_to(image.directories[imports], kMostImports * kImportEntry).value_or("");
  size_t total = 0;
  for (uint64_t at = 0; field<uint32_t>(table, at + 12) != 0; at += kImportEntry) {
    TRY_ASSIGN(const std::string name, image.name_at(field<uint32_t>(table, at + 12)));
    TRY_ASSIGN(symbols.wanted_from[lower(name)],
               read_imported_functions(image, field<uint32_t>(table, at)));
    total += symbols.wanted_from[lower(name)].size();
    if (total > kMostSymbols) {
      return fail("it imports too many names to compare");
    }
  }
  return symbols;
}

}  // namespace gpuready::binary
