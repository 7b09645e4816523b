#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::files {

/// A JSON value whose numbers keep their digits, which a decimal needs.
struct Json {
  enum class Kind : uint8_t { kNull, kBare, kString, kArray, kObject };

  /// Throws an error of kind kData, with a clause that says what is wrong.
  static Json Parse(std::string_view text);

  /// The last member of this name; null if there is none.
  const Json* Find(std::string_view name) const;
  /// Appends it as JSON.
  void Spell(std::string& json) const;

  Kind kind = Kind::kNull;
  /// Of a string, or of what is bare: a number, true or false.
  std::string text = {};
  /// Of a member of an object.
  std::string key = {};
  std::vector<Json> items = {};
};

}  // namespace tailrace::files
