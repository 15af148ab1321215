#include "explain/json_text.hpp"

#include "base/encoding.hpp"
#include "base/regex.hpp"

namespace gpuready::explain {
namespace {

constexpr size_t kLongestKey = 32;
constexpr size_t kDeepest = 1024;

}  // namespace

std::optional<JsonText> JsonText::recognise(std::string_view head) {
  if (matches(head, R"(^\s*\{\s*"log"\s*:\s*")")) {
    return JsonText(false);
  }
  if (matches(head, R"re(^\s*\{\s*"(?:cells|worksheets|nbformat|nbformat_minor)"\s*:)re") ||
      (matches(head, R"(^\s*\{\s*"metadata"\s*:)") &&
       matches(head, R"re("(?:cells|nbformat|kernelspec)"\s*:)re"))) {
    return JsonText(true);
  }
  return std::nullopt;
}

std::string JsonText::convert(std::string_view bytes) {
  std::string output;
  for (const char byte : bytes) {
    std::string& text = wanted_ ? output : name_;
    if (state_ == State::outside) {
      outside(byte, output);
    } else if (state_ != State::string) {
      in_escape(byte, text);
    } else if (byte == '"') {
      state_ = State::outside;
      // The pieces of other texts carry their own line ends.
      output += wanted_ && (key_ == "traceback" || key_ == "evalue") ? "\n" : "";
      // Its traceback may be empty, or in another language's words.
      if (outputs_depth_ > 0 && !key_is_next_ && key_ == "output_type" && name_ == "error") {
        output += "\nThis cell ended in an error\n";
      }
    } else if (byte == '\\') {
      state_ = State::escape;
    } else {
      text += byte;
    }
    if (name_.size() > kLongestKey) {
      name_.pop_back();
    }
  }
  return output;
}

bool JsonText::holds_output() const {
  static const Strings in_notebook{"text", "text/plain", "traceback", "ename", "evalue"};
  return notebook_ ? outputs_depth_ > 0 && has(in_notebook, key_) : key_ == "log";
}

void JsonText::outside(char byte, std::string& output) {
  if (byte == '"') {
    wanted_ = !key_is_next_ && holds_output();
    state_ = State::string;
    name_.clear();
  } else if (byte == ':') {
    output += key_ == "ename" && name_ == "evalue" ? ": " : "";
    key_ = name_;
    key_is_next_ = false;
  } else if (byte == ',') {
    key_is_next_ = brackets_.ends_with('{');
  } else if ((byte == '{' || byte == '[') && brackets_.size() < kDeepest) {
    brackets_ += byte;
    key_is_next_ = byte == '{';
    outputs_depth_ = outputs_depth_ == 0 && key_ == "outputs" ? brackets_.size() : outputs_depth_;
  } else if ((byte == '}' || byte == ']') && !brackets_.empty()) {
    brackets_.pop_back();
    key_.clear();
    output += outputs_depth_ > 0 && outputs_depth_ == brackets_.size() ? "\n" : "";
    outputs_depth_ = outputs_depth_ > brackets_.size() ? 0 : outputs_depth_;
  }
}

void JsonText::in_escape(char byte, std::string& text) {
  if (state_ == State::code_point) {
    digits_ += byte;
    if (digits_.size() == 4) {
      const uint32_t unit = static_cast<uint32_t>(parse_int(digits_, 16).value_or('?')) & 0xffffU;
      append_utf8(text, unit >= 0xd800 && unit < 0xe000 ? 0xfffd : unit);  // half of a pair
      state_ = State::string;
    }
  } else if (byte == 'u') {
    digits_.clear();
    state_ = State::code_point;
  } else {
    const size_t control = std::string_view("nrtbf").find(byte);
    text += control == std::string_view::npos ? byte : "\n\r\t\b\f"[control];
    state_ = State::string;
  }
}

}  // namespace gpuready::explain
