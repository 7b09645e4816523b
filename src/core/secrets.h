#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tailrace {

/// Fills in `${secret_values.NAME}`, and remembers the values so that messages can be rid of them.
class Secrets {
 public:
  /// True if `text` is one reference and nothing else.
  static bool IsReference(std::string_view text);

  std::string Resolve(std::string_view text);

  /// Conceals `value` too, as `stand_in`.
  void Add(const std::string& value, std::string stand_in) {
    reference_by_value_[value] = std::move(stand_in);
  }

  /// Puts the references back wherever a resolved value stands in `message`.
  std::string Conceal(const std::string& message) const;

 private:
  std::map<std::string, std::string> reference_by_value_;
};

}  // namespace tailrace
