#include "verify/saved_numbers.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "archive/package.hpp"
#include "base/bytes.hpp"
#include "base/encoding.hpp"
#include "base/path.hpp"
#include "base/regex.hpp"
#include "os/files.hpp"
#include "verify/text_numbers.hpp"

namespace gpuready::verify {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr uint64_t kMostSavedBytes = 200'000'000;  // of one run
constexpr size_t kSniffed = 4096;

double from_half(uint64_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 0x1fU);
  const auto fraction = static_cast<double>(bits & 0x3ffU);
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 0x1f) {
    size = fraction == 0 ? std::numeric_limits<double>::infinity() : std::nan("");
  }
  return (bits & 0x8000U) == 0 ? size : -size;
}

double number_from(uint64_t bits, char kind, size_t width) {
  if (kind == 'i' && width > 0) {
    const uint64_t sign = uint64_t{1} << (8 * width - 1);
    return static_cast<double>(static_cast<int64_t>((bits ^ sign) - sign));
  }
  if (kind == 'u' || kind == 'b') {
    return static_cast<double>(bits);
  }
  if (width == 2) {
    return from_half(bits);
  }
  return width == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                    : std::bit_cast<double>(bits);
}

// Each run may name its folder or files by the time of day.
std::string without_times(std::string name) {
  for (
      const std::string& time : capture_all(
          name,
          R"(((?:20\d\d[-_]?\d\d[-_]?\d\d[-_T /]?)?\d\d[-_:]\d\d[-_:]\d\d|20\d{6}[-_T]?\d{4,6}|1\d{9}))")) {
    name = replace_all(name, time, "<time>");
  }
  return name;
}

struct SavedReader {
  Numbers& numbers;
  uint64_t bytes_left = kMostSavedBytes;

  Result<> spend(uint64_t bytes) {
    if (bytes > bytes_left) {
      return fail("with it, the run's text and arrays exceed {}", human_size(kMostSavedBytes));
    }
    bytes_left -= bytes;
    return {};
  }

  Result<> add_array(std::string_view bytes, const std::string& name, Presence presence) {
    TRY_ASSIGN(const std::vector<double> values, npy_values(bytes));
    if (Place* place = numbers.place_at(std::hash<std::string>()(name), [&] {
          return Place{.name = name, .presence = presence, .is_binary = true};
        })) {
      append(place->values, values);
    }
    return {};
  }

  Result<> add_arrays(const std::string& path, const std::string& name, Presence presence) {
    return archive::visit_package(
        path, [&](const archive::Member& member, Stream& content) -> Result<archive::Next> {
          TRY(spend(member.size));
          TRY_ASSIGN(const std::string bytes, content.take(member.size));
          TRY(add_array(bytes, fmt::format("{} of {}", member.name, name), presence));
          return archive::Next::go_on;
        });
  }

  // Says whether it is of a kind that we read.
  Result<bool> add_file(const std::string& path, const std::string& name, Presence presence) {
    if (name.ends_with(".npz")) {
      TRY(add_arrays(path, name, presence));
      return true;
    }
    TRY_ASSIGN(const auto file, os::open_file(path));
    TRY_ASSIGN(const std::string head, file->read_up_to(0, kSniffed));
    const bool is_array = head.starts_with(kNpyMagic);
    // Their text is code or a drawing, and a short pickle may have no zero byte.
    if (!is_array && (matches(name, R"(\.(py|c|cc|cpp|cu|h|ptx|svg|html|pdf|e?ps|pkl|pickle)$)") ||
                      matches(decoded_text(head), R"([\x00-\x06\x0e-\x1a])"))) {
      return false;
    }
    TRY(spend(file->size()));
    TRY_ASSIGN(const std::string bytes, file->read_at(0, file->size()));
    if (is_array) {
      TRY(add_array(bytes, name, presence));
    } else {
      read_text(decoded_text(bytes), name, presence, numbers);
    }
    return true;
  }
};

}  // namespace

Result<std::vector<double>> npy_values(std::string_view bytes) {
  const size_t start = field<uint8_t>(bytes, kNpyMagic.size()) == 1
                           ? 10 + size_t{field<uint16_t>(bytes, 8)}
                           : 12 + size_t{field<uint32_t>(bytes, 8)};
  const std::string type = capture(bytes.substr(0, start),
                                   R"('descr': '([<>|](?:[iu][1248]|b1|f[248]|c8|c16|[US]\d+))')");
  if (type.empty() || !bytes.starts_with(kNpyMagic)) {
    return fail("it is no plain array of numbers");
  }
  std::vector<double> values;
  const char kind = type[1];
  if (kind == 'U' || kind == 'S') {  // names
    return values;
  }
  // A complex number is two floats.
  const size_t width = std::stoul(type.substr(2)) / (kind == 'c' ? 2 : 1);
  for (size_t at = start; fits(at, width, bytes.size()); at += width) {
    uint64_t bits = 0;
    for (size_t i = 0; i < width; ++i) {
      bits = bits << 8U | field<uint8_t>(bytes, at + (type[0] == '>' ? i : width - 1 - i));
    }
    values.push_back(number_from(bits, kind, width));
  }
  return values;
}

Strings read_saved(const std::map<std::string, std::string>& written, const Strings& project,
                   Numbers& numbers) {
  SavedReader reader{numbers};
  Strings of_other_kinds;
  for (const auto& [path, kept_at] : written) {
    const auto holds_it = [&, &file = path](const std::string& it) { return is_inside(file, it); };
    const bool is_in_project = std::ranges::any_of(project, holds_it);
    // Outside it, libraries keep their caches in hidden folders and under odd names.
    const bool is_result = matches(path, R"(\.(np[yz]|[ct]sv|txt|jsonl?|log|out|dat|ya?ml)$)");
    if (!is_in_project && (!is_result || contains(path, "/."))) {
      continue;
    }
    const std::string name =
        holds_it(project.front()) ? "./" + relative_path(path, project.front()) : path;
    const Result<bool> was_read = reader.add_file(kept_at, without_times(name),
                                                  is_in_project ? Presence::both : Presence::loose);
    if (!was_read) {
      numbers.note_unread(fmt::format("{} was not read, since {}", name, was_read.error().message));
    } else if (!*was_read) {
      of_other_kinds.push_back(name);
    }
  }
  return of_other_kinds;
}

}  // namespace gpuready::verify
