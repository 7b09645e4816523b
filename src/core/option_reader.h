#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "core/text.h"
#include "tailrace/options.h"

namespace tailrace {

/// For options that must go together.
template <typename... Args>
void Require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) Fail(ErrorKind::kInvalidArgument, message, std::forward<Args>(args)...);
}

struct OptionName {
  std::string_view key;
  std::string_view keyword;
  std::string_view summary;
};

/// Reading an option is what declares it: one call gives its key, type, default and meaning, and
/// validation, the documentation and the Python keywords all follow from those calls.
class OptionReader {
 public:
  explicit OptionReader(Options given) : given_(std::move(given)) {}

  std::optional<std::string> Text(const OptionName& name);
  std::string Text(const OptionName& name, std::string_view fallback);
  std::optional<bool> Flag(const OptionName& name);
  bool Flag(const OptionName& name, bool fallback);
  std::optional<int64_t> Integer(const OptionName& name, int64_t minimum);
  int64_t Integer(const OptionName& name, int64_t minimum, int64_t fallback);
  /// Nothing if it is left at the vendor's default, so that the engine sizes batches itself.
  std::optional<int64_t> Cap(const OptionName& name, int64_t vendor_default);
  std::string Choice(const OptionName& name, const Names& choices, std::string_view fallback);

  /// `choices` are in the order of the enumerators.
  template <typename Enum>
  Enum Choice(const OptionName& name, const Names& choices, Enum fallback)
    requires std::is_enum_v<Enum>
  {
    const std::string chosen = Choice(name, choices, choices[static_cast<size_t>(fallback)]);
    return static_cast<Enum>(std::ranges::find(choices, chosen) - choices.begin());
  }

  bool IsGiven(const OptionName& name) const { return given_.contains(name.key); }

  /// The options declared from here on have no effect, for `reason`; none ends that.
  void SkipFromHere(std::string_view reason) { skip_reason_ = reason; }

  /// The same for the one that was declared last.
  void SkipLast(std::string_view reason);

  /// Throws if an option was given that nothing has declared.
  void RejectUnknown() const;

  const std::vector<OptionInfo>& declared() const { return declared_; }
  /// "key (reason)" for each option that differs from its default and has no effect.
  const Names& skipped() const { return skipped_; }

 private:
  /// The given value, or else the fallback unless that is empty.
  std::optional<std::string> Declare(const OptionName& name, std::string values,
                                     std::string fallback);
  std::optional<bool> ReadFlag(const OptionName& name, std::string fallback);
  std::optional<int64_t> ReadInteger(const OptionName& name, int64_t minimum, std::string fallback);
  [[noreturn]] void Refuse(std::string_view value) const;

  Options given_;
  std::vector<OptionInfo> declared_;
  std::string skip_reason_;
  Names skipped_;
};

}  // namespace tailrace
