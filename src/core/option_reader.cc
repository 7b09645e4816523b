#include "core/option_reader.h"

#include <utility>

#include "core/fail.h"

namespace tailrace {

std::optional<std::string> OptionReader::Declare(const OptionName& name, std::string values,
                                                 std::string fallback) {
  declared_.push_back({std::string(name.key), std::string(name.keyword), std::move(values),
                       fallback, std::string(name.summary)});
  const auto found = given_.find(name.key);
  if (found == given_.end()) {
    return fallback.empty() ? std::nullopt : std::optional(std::move(fallback));
  }
  if (Contains(found->second, '\0')) {
    Fail(ErrorKind::kInvalidArgument, "The option '{}' cannot hold a NUL character.", name.key);
  }
  if (!skip_reason_.empty() && AsciiLower(found->second) != AsciiLower(fallback)) {
    SkipLast(skip_reason_);
  }
  return found->second;
}

void OptionReader::SkipLast(std::string_view reason) {
  skipped_.push_back(fmt::format("{} ({})", declared_.back().key, reason));
}

void OptionReader::Refuse(std::string_view value) const {
  const OptionInfo& option = declared_.back();
  const std::string label = option.keyword.empty() || option.keyword == option.key
                                ? option.key
                                : fmt::format("{} ('{}')", option.keyword, option.key);
  Fail(ErrorKind::kInvalidArgument, "{} cannot be '{}'. It takes: {}.", label, value,
       option.values);
}

std::optional<std::string> OptionReader::Text(const OptionName& name) {
  return Declare(name, "text", "");
}

std::string OptionReader::Text(const OptionName& name, std::string_view fallback) {
  return Declare(name, "text", std::string(fallback)).value_or("");
}

std::optional<bool> OptionReader::ReadFlag(const OptionName& name, std::string fallback) {
  const auto text = Declare(name, "true, false", std::move(fallback));
  if (!text) return std::nullopt;
  const std::string word = AsciiLower(Trim(*text));
  if (word != "true" && word != "false") Refuse(*text);
  return word == "true";
}

std::optional<bool> OptionReader::Flag(const OptionName& name) { return ReadFlag(name, ""); }

bool OptionReader::Flag(const OptionName& name, bool fallback) {
  return ReadFlag(name, fmt::to_string(fallback)).value_or(fallback);
}

std::optional<int64_t> OptionReader::ReadInteger(const OptionName& name, int64_t minimum,
                                                 std::string fallback) {
  const auto text = Declare(name, fmt::format("integers from {}", minimum), std::move(fallback));
  if (!text) return std::nullopt;
  const auto number = ParseNumber<int64_t>(Trim(*text));
  if (!number || *number < minimum) Refuse(*text);
  return number;
}

std::optional<int64_t> OptionReader::Integer(const OptionName& name, int64_t minimum) {
  return ReadInteger(name, minimum, "");
}

int64_t OptionReader::Integer(const OptionName& name, int64_t minimum, int64_t fallback) {
  return ReadInteger(name, minimum, fmt::to_string(fallback)).value_or(fallback);
}

std::optional<int64_t> OptionReader::Cap(const OptionName& name, int64_t vendor_default) {
  const int64_t cap = Integer(name, 1, vendor_default);
  return cap == vendor_default ? std::nullopt : std::optional(cap);
}

std::string OptionReader::Choice(const OptionName& name, const Names& choices,
                                 std::string_view fallback) {
  const std::string text = Declare(name, Join(choices), std::string(fallback)).value_or("");
  // In either case of letters, as Flink takes a choice.
  const auto chosen = std::ranges::find(choices, AsciiLower(Trim(text)), AsciiLower);
  if (chosen == choices.end()) Refuse(text);
  return *chosen;
}

void OptionReader::RejectUnknown() const {
  Names keys;
  for (const OptionInfo& option : declared_) keys.push_back(option.key);
  for (const auto& [key, value] : given_) {
    if (Contains(keys, key)) continue;
    const auto by_keyword = std::ranges::find(declared_, key, &OptionInfo::keyword);
    Fail(
        ErrorKind::kInvalidArgument, "Unknown option '{}'.{}", key,
        SuggestNearest(by_keyword == declared_.end() || key.empty() ? key : by_keyword->key, keys));
  }
}

}  // namespace tailrace
