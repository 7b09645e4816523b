#include "files/format/json_tree.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "core/fail.h"
#include "files/format/nested_spelling.h"

namespace tailrace::files {
namespace {

using Kind = Json::Kind;

constexpr size_t kMostDepth = 256;

class TreeBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Json Take() { return std::move(open_.front().items.front()); }
  size_t failed_at() const { return failed_at_; }

  bool null() override { return Add({}); }
  bool boolean(bool flag) override { return Add({Kind::kBare, fmt::to_string(flag)}); }
  bool number_integer(int64_t number) override {
    return Add({Kind::kBare, fmt::to_string(number)});
  }
  bool number_unsigned(uint64_t number) override {
    return Add({Kind::kBare, fmt::to_string(number)});
  }
  bool number_float(double /*number*/, const std::string& digits) override {
    // The lexer has put the locale's decimal mark in.
    return Add({Kind::kBare, ReplaceAll(digits, ",", ".")});
  }
  bool string(std::string& text) override { return Add({Kind::kString, std::move(text)}); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool key(std::string& name) override {
    key_ = std::move(name);
    return true;
  }

  bool start_object(size_t /*size*/) override { return Open(Kind::kObject); }
  bool start_array(size_t /*size*/) override { return Open(Kind::kArray); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    failed_at_ = position;
    return false;
  }

 private:
  bool Add(Json value) {
    value.key = std::exchange(key_, {});
    open_.back().items.push_back(std::move(value));
    return true;
  }

  bool Open(Kind kind) {
    if (open_.size() > kMostDepth) {
      Fail(ErrorKind::kData, "is nested deeper than the limit of {}", kMostDepth);
    }
    open_.push_back({.kind = kind, .key = std::exchange(key_, {})});
    return true;
  }

  bool Close() {
    Json closed = std::move(open_.back());
    open_.pop_back();
    open_.back().items.push_back(std::move(closed));
    return true;
  }

  std::vector<Json> open_{1};
  std::string key_;
  size_t failed_at_ = 0;
};

/// Python writes these floats without quotes, though JSON does not allow it.
std::string QuoteNonFiniteFloats(std::string_view json) {
  std::string quoted;
  bool is_in_string = false;
  while (!json.empty()) {
    size_t size = json.front() == '\\' ? 2 : 1;
    std::string_view quote;
    if (json.front() == '"') is_in_string = !is_in_string;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (is_in_string || !json.starts_with(word)) continue;
      size = word.size();
      quote = "\"";
    }
    quoted.append(quote).append(json.substr(0, size)).append(quote);
    json.remove_prefix(std::min(size, json.size()));
  }
  return quoted;
}

}  // namespace

Json Json::Parse(std::string_view text) {
  TreeBuilder tree;
  if (nlohmann::json::sax_parse(text, &tree)) return tree.Take();
  if (TreeBuilder again; nlohmann::json::sax_parse(QuoteNonFiniteFloats(text), &again)) {
    return again.Take();
  }
  if (tree.failed_at() > text.size()) Fail(ErrorKind::kData, "ends before its JSON value does");
  Fail(ErrorKind::kData, "is not valid JSON at byte {}", tree.failed_at());
}

const Json* Json::Find(std::string_view name) const {
  for (const Json& member : std::views::reverse(items)) {
    if (member.key == name) return &member;
  }
  return nullptr;
}

void Json::Spell(std::string& json) const {
  if (kind == Kind::kString) {
    AppendJsonString(json, text);
  } else if (kind == Kind::kNull || kind == Kind::kBare) {
    json += kind == Kind::kNull ? "null" : text;
  } else {
    json += kind == Kind::kObject ? '{' : '[';
    for (const Json& item : items) {
      if (&item != items.data()) json += ',';
      if (kind == Kind::kObject) {
        AppendJsonString(json, item.key);
        json += ':';
      }
      item.Spell(json);
    }
    json += kind == Kind::kObject ? '}' : ']';
  }
}

}  // namespace tailrace::files
