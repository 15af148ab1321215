#include "binary/elf_layout.hpp"

#include "base/bytes.hpp"

namespace gpuready::binary {
namespace {

constexpr uint64_t kSegmentEntrySize = 56;
constexpr uint64_t kSectionEntrySize = 64;
constexpr uint32_t kLoadSegment = 1;
constexpr uint64_t kStringTableTag = 5;
constexpr uint64_t kVersionDefinitionsTag = 0x6ffffffc;
constexpr uint64_t kVersionNeedsTag = 0x6ffffffe;
// Limits far above real files: the longest RUNPATH seen is 23 kB.
constexpr uint64_t kLargestDynamicTable = 1U << 16U;
constexpr uint64_t kLongestText = 1U << 20U;
constexpr size_t kMostVersions = 4096;

// The records of a chain in which each gives the distance to the next at `link`.
Result<std::vector<std::pair<uint64_t, std::string>>> read_chain(RandomAccess& file,
                                                                 uint64_t offset, uint64_t size,
                                                                 uint64_t link) {
  std::vector<std::pair<uint64_t, std::string>> records;
  while (records.size() < kMostVersions) {
    TRY_ASSIGN(std::string record, file.read_at(offset, size));
    const auto step = field<uint32_t>(record, link);
    records.emplace_back(offset, std::move(record));
    if (step == 0) {
      return records;
    }
    offset += step;
  }
  return fail("its table of symbol versions is damaged");
}

}  // namespace

Result<std::string> read_header(RandomAccess& file) {
  TRY_ASSIGN(std::string header, file.read_up_to(0, kHeaderSize));
  if (header.empty()) {
    return fail("it is empty");
  }
  if (!kElfMagic.starts_with(header.substr(0, kElfMagic.size()))) {
    return fail("it is not an ELF file");
  }
  if (header.size() < kHeaderSize) {
    return fail("it is cut off after {} bytes", header.size());
  }
  if (header[4] != 2 || header[5] != 1) {
    return fail("it is a 32-bit or big-endian ELF file, which CUDA does not use");
  }
  return header;
}

Extent segment_table(std::string_view header) {
  return {field<uint64_t>(header, 32), field<uint16_t>(header, 56) * kSegmentEntrySize};
}

Extent section_table(std::string_view header) {
  return {field<uint64_t>(header, 40), field<uint16_t>(header, 60) * kSectionEntrySize};
}

std::vector<Segment> parse_segments(std::string_view table) {
  std::vector<Segment> segments;
  for (uint64_t at = 0; fits(at, kSegmentEntrySize, table.size()); at += kSegmentEntrySize) {
    segments.push_back({field<uint32_t>(table, at),
                        {field<uint64_t>(table, at + 8), field<uint64_t>(table, at + 32)},
                        field<uint64_t>(table, at + 16)});
  }
  return segments;
}

Result<DynamicTable> DynamicTable::read(RandomAccess& file) {
  TRY_ASSIGN(const std::string header, read_header(file));
  const Extent where = segment_table(header);
  TRY_ASSIGN(const std::string entries, file.read_at(where.offset, where.size));
  DynamicTable table(file);
  table.segments_ = parse_segments(entries);
  Extent dynamic;
  uint64_t end = 0;
  for (const Segment& segment : table.segments_) {
    if (segment.type == kLoadSegment && segment.extent.size > 0) {
      end = std::max({end, segment.extent.offset, segment.extent.size,
                      segment.extent.offset + segment.extent.size});
    } else if (segment.type == kDynamicSegment) {
      dynamic = segment.extent;
    }
  }
  if (end > file.size()) {
    return fail("it is cut off: it has {} bytes and needs at least {}", file.size(), end);
  }
  TRY_ASSIGN(const std::string bytes,
             file.read_at(dynamic.offset, std::min(dynamic.size, kLargestDynamicTable)));
  for (uint64_t at = 0; field<uint64_t>(bytes, at) != 0; at += 16) {
    table.entries_.emplace(field<uint64_t>(bytes, at), field<uint64_t>(bytes, at + 8));
  }
  return table;
}

std::optional<uint64_t> DynamicTable::value(uint64_t tag) const {
  const auto found = entries_.find(tag);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

Result<uint64_t> DynamicTable::offset_of(uint64_t tag) const {
  const auto address = value(tag);
  for (const Segment& segment : segments_) {
    if (address && segment.type == kLoadSegment && *address >= segment.address &&
        *address - segment.address < segment.extent.size) {
      return segment.extent.offset + (*address - segment.address);
    }
  }
  return fail("its dynamic table is damaged");
}

Result<std::string> DynamicTable::text_at(uint64_t index, uint64_t longest) const {
  TRY_ASSIGN(const uint64_t strings, offset_of(kStringTableTag));
  for (uint64_t length = 256; length <= longest; length *= 16) {
    TRY_ASSIGN(const std::string bytes, file_->read_up_to(strings + index, length));
    if (bytes.find('\0') != std::string::npos) {
      return std::string(c_string(bytes, 0));
    }
  }
  return fail("its dynamic table is damaged: a name in it does not end within {} bytes", longest);
}

Result<std::optional<std::string>> DynamicTable::last_text(uint64_t tag) const {
  const auto [first, end] = entries_.equal_range(tag);
  if (first == end) {
    return std::nullopt;
  }
  return text_at(std::prev(end)->second, kLongestText);
}

Result<Strings> DynamicTable::names(uint64_t tag) const {
  Strings texts;
  for (auto [entry, end] = entries_.equal_range(tag); entry != end; ++entry) {
    TRY_ASSIGN(texts.emplace_back(), text_at(entry->second));
  }
  return texts;
}

Result<std::vector<NeededVersion>> DynamicTable::needed_versions() const {
  std::vector<NeededVersion> versions;
  if (!value(kVersionNeedsTag)) {
    return versions;
  }
  TRY_ASSIGN(const uint64_t start, offset_of(kVersionNeedsTag));
  TRY_ASSIGN(const auto libraries, read_chain(*file_, start, 16, 12));
  for (const auto& [offset, library] : libraries) {
    TRY_ASSIGN(const std::string soname, text_at(field<uint32_t>(library, 4)));
    TRY_ASSIGN(const auto needs, read_chain(*file_, offset + field<uint32_t>(library, 8), 16, 12));
    for (const auto& [unused, need] : needs) {
      TRY_ASSIGN(std::string name, text_at(field<uint32_t>(need, 8)));
      versions.push_back({soname, std::move(name), field<uint16_t>(need, 6),
                          (field<uint16_t>(need, 4) & 2U) != 0});
    }
    if (versions.size() > kMostVersions) {
      return fail("its table of symbol versions is damaged");
    }
  }
  return versions;
}

Result<Strings> DynamicTable::defined_versions() const {
  Strings versions;
  if (!value(kVersionDefinitionsTag)) {
    return versions;
  }
  TRY_ASSIGN(const uint64_t start, offset_of(kVersionDefinitionsTag));
  TRY_ASSIGN(const auto definitions, read_chain(*file_, start, 20, 16));
  for (const auto& [offset, definition] : definitions) {
    TRY_ASSIGN(const std::string name, file_->read_at(offset + field<uint32_t>(definition, 12), 4));
    TRY_ASSIGN(versions.emplace_back(), text_at(field<uint32_t>(name, 0)));
  }
  return versions;
}

}  // namespace gpuready::binary
