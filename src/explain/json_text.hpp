// The output that is stored inside JSON: a notebook's, or that of Docker's log files. It is read
// piece by piece, since JSON libraries hold a whole string, and a log may be cut off or endless.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuready::explain {

class JsonText {
 public:
  // Nothing, unless the text starts like one of those.
  static std::optional<JsonText> recognise(std::string_view head);

  std::string convert(std::string_view bytes);
  [[nodiscard]] bool is_notebook() const { return notebook_; }

 private:
  enum class State : uint8_t { outside, string, escape, code_point };

  explicit JsonText(bool notebook) : notebook_(notebook) {}
  [[nodiscard]] bool holds_output() const;
  void outside(char byte, std::string& output);
  void in_escape(char byte, std::string& text);

  bool notebook_;
  State state_ = State::outside;
  bool key_is_next_ = false;
  bool wanted_ = false;       // the current string is output
  std::string name_;          // the last string that was not
  std::string key_;           // of the current value
  std::string digits_;        // of a \u escape
  std::string brackets_;      // those that are open
  size_t outputs_depth_ = 0;  // of the list of a cell's outputs; 0 outside one
};

}  // namespace gpuready::explain
