#include "explain/reading.hpp"

#include "archive/decompress.hpp"
#include "base/encoding.hpp"
#include "explain/json_text.hpp"

namespace gpuready::explain {
namespace {

constexpr size_t kHead = size_t{1} << 14U;
constexpr size_t kChunk = size_t{1} << 16U;

// A stream whose start can be looked at before it is read.
class Peeked final : public Stream {
 public:
  explicit Peeked(Stream& stream) : stream_(stream), head_(kHead, '\0') {
    size_t filled = 0;
    do {
      last_ = stream.read(std::span(head_).subspan(filled));
      filled += last_.value_or(0);
    } while (last_.value_or(0) > 0 && filled < kHead);
    head_.resize(filled);
  }

  [[nodiscard]] std::string_view head() const { return head_; }

  Result<size_t> read(std::span<char> buffer) override {
    if (head_.empty()) {
      return last_.value_or(0) > 0 ? stream_.read(buffer) : last_;
    }
    const size_t count = head_.copy(buffer.data(), buffer.size());
    head_.erase(0, count);
    return count;
  }

 private:
  Stream& stream_;
  std::string head_;
  Result<size_t> last_;  // an end or an error is told once the head has been read
};

// Null if it is not compressed.
std::unique_ptr<Stream> decoder_for(Peeked& stream) {
  const std::string_view head = stream.head();
  if (head.starts_with("\x1f\x8b")) {
    return archive::gzip_stream(stream);
  }
  if (head.starts_with("\x28\xb5\x2f\xfd")) {
    return archive::zstd_stream(stream);
  }
  if (head.starts_with("BZh") && contains(head.substr(0, 10), "1AY&SY")) {
    return archive::bzip2_stream(stream);
  }
  return nullptr;
}

// A library holds every message that it can print, so reading one would find them all.
Result<> refuse_other_files(std::string_view head) {
  const auto starts = [&](std::initializer_list<std::string_view> marks) {
    return std::ranges::any_of(marks, [&](auto mark) { return head.starts_with(mark); });
  };
  if (starts({"\x89PNG", "\xff\xd8\xff", "GIF8", "%PDF-"})) {
    return fail("it is a picture or a PDF. Copy the log's text into a file");
  }
  if (starts({"PK\x03\x04", "\xfd\x37zXZ", "7z\xbc\xaf"})) {
    return fail("it is a zip, xz or 7z archive. Unpack the log first");
  }
  const auto odd = std::ranges::count_if(head, [](char byte) {
    return byte > 0 && byte < ' ' && !contains("\a\b\t\n\f\r\033", {&byte, 1});
  });
  if (starts({"\177ELF", "MZ\x90"}) || static_cast<size_t>(odd) > 16 + head.size() / 16) {
    return fail("it is not text. For a library or program, use `gpuready inspect`");
  }
  return {};
}

Result<Reading> read_text(Peeked& text, const Rulebook& book) {
  const std::string head = decoded_text(text.head());
  TRY(refuse_other_files(head));
  auto json = JsonText::recognise(head);
  Reading reading{.has_line_numbers = !json || !json->is_notebook()};
  Scanner scanner(book, reading.sightings);
  TextDecoder decoder;
  std::string buffer(kChunk, '\0');
  Result<size_t> got;
  while ((got = text.read(buffer)).value_or(0) > 0) {
    const std::string_view bytes = decoder.feed({buffer.data(), *got});
    scanner.feed(json ? std::string_view(json->convert(bytes)) : bytes);
  }
  scanner.finish();
  reading.problem = got ? "" : got.error().message;
  if (scanner.saw_text()) {
    return reading;
  }
  TRY(got);
  return fail("{}", reading.has_line_numbers
                        ? "it is empty. Most messages go to standard error: add 2>&1"
                        : "the notebook has no saved output. Run it, and save it");
}

Result<Reading> read_layers(Stream& input, const Rulebook& book, int layers_left) {
  Peeked stream(input);
  const auto decoder = layers_left > 0 ? decoder_for(stream) : nullptr;
  return decoder ? read_layers(*decoder, book, layers_left - 1) : read_text(stream, book);
}

}  // namespace

Result<Reading> read_log(Stream& input, const Rulebook& book) {
  return read_layers(input, book, 3);
}

}  // namespace gpuready::explain
