#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tailrace {

/// What stands at a path in a document.
struct JsonItem {
  enum class Kind : uint8_t { kMalformed, kNone, kBool, kNumber, kText };

  /// `kNone` is no scalar: nothing, a null, an array or an object.
  Kind kind = Kind::kNone;
  std::string text = {};
};

/// A path of names and indexes, such as `lax $.items[0]['unit price']`.
class JsonPath {
 public:
  using Step = std::variant<std::string, int64_t>;

  explicit JsonPath(std::string_view text);

  bool is_lax() const { return is_lax_; }
  JsonItem Find(std::string_view document) const;

 private:
  bool is_lax_ = false;
  std::vector<Step> steps_;
};

}  // namespace tailrace
