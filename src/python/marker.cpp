#include "python/marker.hpp"

#include "base/regex.hpp"
#include "python/names.hpp"
#include "python/specifiers.hpp"

namespace gpuready::python {
namespace {

constexpr int kDeepestBrackets = 32;

bool is_quoted(const std::string& token) {
  return token.size() > 1 && (token.front() == '"' || token.front() == '\'');
}

// "" if there is none of that name. The spellings with dots are older.
std::string variable_named(const std::string& token) {
  if (!matches(token,
               "^(python_(full_)?version|os[._]name|sys[._]platform|platform_(release|system)|"
               "platform[._](version|machine|python_implementation)|python_implementation|"
               "implementation_(name|version)|extra)$")) {
    return "";
  }
  return token == "python_implementation" ? "platform_" + token : replace_all(token, ".", "_");
}

bool holds_a_version(const std::string& variable) {
  return variable == "python_version" || variable == "python_full_version" ||
         variable == "implementation_version" || variable == "platform_release";
}

}  // namespace

MarkerEnvironment cpython_markers(const Version& python) {
  const std::string full = fmt::format("{}.{}", python.series(), python.part(2));
  return {{"python_version", python.series().str()},
          {"python_full_version", full},
          {"implementation_version", full},
          {"implementation_name", "cpython"},
          {"platform_python_implementation", "CPython"},
          {"extra", ""}};
}

class Marker::Parser {
 public:
  explicit Parser(std::string_view text)
      : tokens_(capture_all(text, R"(("[^"]*"|'[^']*'|===|[=~!<>]=|[\w.]+|[^ \t]))")) {}

  Result<Node> whole() {
    TRY_ASSIGN(Node root, list("or", 0));
    if (at_ < tokens_.size()) {
      return fail("its marker has '{}' where `and` or `or` should be", tokens_[at_]);
    }
    return root;
  }

 private:
  Result<Node> list(const std::string& word, int depth) {
    Node node{.operation = word};
    do {
      TRY_ASSIGN(Node operand, word == "or" ? list("and", depth) : term(depth));
      node.operands.push_back(std::move(operand));
    } while (accept(word));
    return node;
  }

  Result<Node> term(int depth) {
    if (!accept("(")) {
      return comparison();
    }
    if (depth == kDeepestBrackets) {
      return fail("its marker has more than {} levels of brackets", kDeepestBrackets);
    }
    TRY_ASSIGN(Node inner, list("or", depth + 1));
    if (!accept(")")) {
      return fail("its marker lacks a closing bracket");
    }
    return inner;
  }

  Result<Node> comparison() {
    const std::string left = next();
    const std::string operation = accept("not") ? "not " + next() : next();
    const std::string right = next();
    const bool value_first = is_quoted(left);
    const std::string& value = value_first ? left : right;
    const std::string variable = variable_named(value_first ? right : left);
    if (variable.empty() || !is_quoted(value) ||
        !matches(operation, "^(===|[=~!<>]=|[<>]|in|not in)$")) {
      return fail(
          "its marker has '{}' where a comparison such as python_version < \"3.12\" should be",
          trim(join({left, operation, right}, " ")));
    }
    const std::string text = value.substr(1, value.size() - 2);
    return Node{.operation = operation,
                .variable = variable,
                .value = variable == "extra" ? normal_package_name(text) : text,
                .value_first = value_first};
  }

  std::string next() { return at_ < tokens_.size() ? tokens_[at_++] : ""; }

  bool accept(std::string_view token) {
    const bool found = at_ < tokens_.size() && tokens_[at_] == token;
    at_ += found ? 1 : 0;
    return found;
  }

  Strings tokens_;
  size_t at_ = 0;
};

Result<Marker> Marker::parse(std::string_view text) {
  Marker marker;
  marker.text_ = trim(text);
  TRY_ASSIGN(marker.root_, Parser(text).whole());
  return marker;
}

Result<bool> Marker::holds(const MarkerEnvironment& environment) const {
  return root_.holds(environment);
}

// An operand that settles the answer makes up for one that cannot be told.
Result<bool> Marker::Node::holds(const MarkerEnvironment& environment) const {
  if (!variable.empty()) {
    return compares(environment);
  }
  const bool settling = operation == "or";
  Result<bool> answer = !settling;
  for (const Node& operand : operands) {
    const Result<bool> result = operand.holds(environment);
    if (!result) {
      answer = result;
    } else if (*result == settling) {
      return settling;
    }
  }
  return answer;
}

Result<bool> Marker::Node::compares(const MarkerEnvironment& environment) const {
  const auto found = environment.find(variable);
  if (found == environment.end()) {
    return fail("its marker depends on {}, which is not known before installing", variable);
  }
  const std::string actual =
      variable == "extra" ? normal_package_name(found->second) : found->second;
  const std::string& left = value_first ? value : actual;
  const std::string& right = value_first ? actual : value;
  if (operation.ends_with("in")) {
    return contains(right, left) == (operation == "in");
  }
  if (holds_a_version(variable)) {
    if (const auto specifier = Specifier::parse(operation + right)) {
      return specifier->allows(left);
    }
  }
  if (operation == "~=" || operation == "===") {
    return fail("its marker cannot compare '{}' and '{}' with {}", left, right, operation);
  }
  // Words have no order.
  return operation.ends_with('=') && (left == right) == (operation != "!=");
}

}  // namespace gpuready::python
