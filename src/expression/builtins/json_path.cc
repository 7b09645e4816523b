#include "expression/builtins/json_path.h"

#include <nlohmann/json.hpp>

#include <optional>

#include "core/fail.h"
#include "core/text.h"
#include "expression/builtins/cast.h"

namespace tailrace {
namespace {

using enum JsonItem::Kind;

/// Follows a path through the parser's events, so that no tree is built.
class Finder final : public nlohmann::json::json_sax_t {
 public:
  explicit Finder(const std::vector<JsonPath::Step>& steps) : steps_(steps) {}

  JsonItem found() && { return std::move(found_); }

  bool null() override { return Scalar(kNone, ""); }
  bool boolean(bool flag) override { return Scalar(kBool, flag ? "true" : "false"); }
  bool number_integer(int64_t n) override { return Scalar(kNumber, fmt::format_int(n).c_str()); }
  bool number_unsigned(uint64_t n) override { return Scalar(kNumber, fmt::format_int(n).c_str()); }
  bool number_float(double number, const std::string& text) override {
    if (text.find_first_of(".eE") == std::string::npos) return Scalar(kNumber, text);
    return Scalar(kNumber, depth_ == followed_ ? FormatDouble(number) : "");
  }
  bool string(std::string& text) override { return Scalar(kText, text); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_object(size_t /*size*/) override { return Open(); }
  bool start_array(size_t /*size*/) override {
    Open();
    if (depth_ == followed_) next_index_ = 0;
    return true;
  }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(std::string& name) override {
    if (depth_ != followed_) return true;
    const auto* wanted = std::get_if<std::string>(&steps_[depth_ - 1]);
    key_matches_ = wanted != nullptr && *wanted == name;
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    found_ = {kMalformed};
    return false;
  }

 private:
  /// Called once for each value. Of a repeated name, the last counts.
  bool IsOnPath() {
    if (depth_ != followed_) return false;
    bool matches = depth_ == 0 || std::exchange(key_matches_, false);
    if (next_index_) matches = steps_[depth_ - 1] == JsonPath::Step((*next_index_)++);
    if (matches) found_ = {};
    return matches;
  }

  bool Scalar(JsonItem::Kind kind, std::string_view text) {
    if (IsOnPath() && depth_ == steps_.size()) found_ = {kind, std::string(text)};
    return true;
  }

  bool Open() {
    if (IsOnPath() && depth_ < steps_.size()) {
      ++followed_;
      next_index_.reset();
    }
    ++depth_;
    return true;
  }

  bool Close() {
    if (depth_-- == followed_) {
      --followed_;
      next_index_.reset();  // An array has no second element at the wanted index.
    }
    return true;
  }

  const std::vector<JsonPath::Step>& steps_;
  /// How many arrays and objects are open, and how many of those the path leads through.
  size_t depth_ = 0;
  size_t followed_ = 0;
  /// Of the innermost one that it leads through.
  std::optional<int64_t> next_index_;
  bool key_matches_ = false;
  JsonItem found_;
};

std::optional<JsonPath::Step> TakeStep(std::string_view& rest) {
  if (rest.starts_with(".[")) rest.remove_prefix(1);
  if (rest.starts_with('.')) {
    const std::string_view name = rest.substr(1, rest.find_first_of(".[", 1) - 1);
    rest.remove_prefix(1 + name.size());
    if (name.empty() || name.find_first_of("*( ") != std::string_view::npos) return std::nullopt;
    return std::string(name);
  }
  const bool is_quoted = rest.starts_with("['") || rest.starts_with("[\"");
  const size_t end = is_quoted ? rest.find(rest[1], 2) + 1 : rest.find(']');
  if (!rest.starts_with('[') || end >= rest.size() || rest[end] != ']') return std::nullopt;
  const std::string_view inner = rest.substr(1, end - 1);
  rest.remove_prefix(end + 1);
  if (is_quoted) return std::string(inner.substr(1, inner.size() - 2));
  const auto index = ParseNumber<uint32_t>(Trim(inner));
  return index ? std::optional<JsonPath::Step>(int64_t{*index}) : std::nullopt;
}

}  // namespace

JsonPath::JsonPath(std::string_view text) {
  std::string_view rest = Trim(text);
  const std::string mode = AsciiLower(rest.substr(0, rest.find(' ')));
  is_lax_ = mode == "lax";
  if (is_lax_ || mode == "strict") rest = Trim(rest.substr(mode.size()));
  if (!rest.starts_with('$'))
    Fail(ErrorKind::kInvalidArgument, "A JSON path starts with $, unlike '{}'.", text);
  for (rest.remove_prefix(1); !rest.empty();) {
    auto step = TakeStep(rest);
    if (!step) {
      Fail(ErrorKind::kUnsupported,
           "The JSON path '{}' is not supported. Use names and indexes, as in $.a[0]['b c'].",
           text);
    }
    steps_.push_back(*std::move(step));
  }
}

JsonItem JsonPath::Find(std::string_view document) const {
  Finder finder(steps_);
  // As in Flink, whatever follows the first value is ignored.
  nlohmann::json::sax_parse(document, &finder, nlohmann::json::input_format_t::json,
                            /*strict=*/false);
  return std::move(finder).found();
}

}  // namespace tailrace
