#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "tailrace/export.h"
#include "tailrace/options.h"

namespace tailrace {

/// An option's key, and the type of its values.
template <typename T>
struct ConfigOption {
  std::string_view key;
};

/// Options by key. Whatever is built from it checks them, and keeps its own copy.
class TAILRACE_EXPORT Configuration {
 public:
  Configuration() = default;
  explicit Configuration(Options options) : options_(std::move(options)) {}

  template <typename T>
  Configuration& Set(ConfigOption<T> option, const std::type_identity_t<T>& value) {
    if constexpr (std::is_enum_v<T>) {
      return SetChoice(option.key, static_cast<size_t>(value));
    } else if constexpr (std::is_same_v<T, bool>) {
      return SetString(option.key, value ? "true" : "false");
    } else if constexpr (std::is_integral_v<T>) {
      return SetString(option.key, std::to_string(value));
    } else {
      return SetString(option.key, value);
    }
  }

  /// Text would otherwise convert to `true`, whatever it says.
  Configuration& Set(ConfigOption<bool> option, const char* value) = delete;

  template <typename T>
  Configuration& SetString(ConfigOption<T> option, std::string value) {
    return SetString(option.key, std::move(value));
  }

  Configuration& SetString(std::string_view key, std::string value);

  const Options& options() const { return options_; }

 private:
  Configuration& SetChoice(std::string_view key, size_t position);

  Options options_;
};

}  // namespace tailrace
