#pragma once

#include <string>
#include <string_view>

#include "tailrace/data_type.h"

namespace tailrace {

/// Turns values of one type, as `RowEncoder` gives them, into bytes that sort as the values do.
/// No such key is the start of another, so several can be joined. NaN is the greatest float.
class SortKeyCodec {
 public:
  /// The type is not nested.
  explicit SortKeyCodec(const DataType& type, bool descending = false, bool nulls_first = true);

  void AppendKey(std::string_view value, std::string& key) const;
  /// The reverse, for an ascending key that is not NULL.
  void AppendValue(std::string_view key, std::string& value) const;

 private:
  enum class Form : uint8_t { kInteger, kFloat, kBytes, kFixedBytes };

  Form form_ = Form::kInteger;
  bool descending_;
  bool nulls_first_;
};

}  // namespace tailrace
