#include "core/row_key.h"

#include <arrow/array.h>

#include "core/bytes.h"

namespace tailrace {

void AppendRowKey(const arrow::Array& column, int64_t row, std::string& key) {
  const bool is_null = column.IsNull(row);
  key.push_back(is_null ? 'n' : 'v');
  if (is_null) return;

  switch (column.type_id()) {
    case arrow::Type::BOOL:
      key.push_back(static_cast<const arrow::BooleanArray&>(column).Value(row) ? 't' : 'f');
      break;
    case arrow::Type::STRING:
    case arrow::Type::BINARY: {
      const std::string_view bytes = static_cast<const arrow::BinaryArray&>(column).GetView(row);
      AppendBigEndian(key, static_cast<uint32_t>(bytes.size()));
      key.append(bytes);
      break;
    }
    case arrow::Type::LIST: {
      const auto& lists = static_cast<const arrow::ListArray&>(column);
      AppendBigEndian(key, lists.value_length(row));
      for (int32_t i = lists.value_offset(row); i < lists.value_offset(row + 1); ++i) {
        AppendRowKey(*lists.values(), i, key);
      }
      break;
    }
    default: {
      const int width = column.type()->byte_width();
      key.append(column.data()->GetValues<char>(1, (column.offset() + row) * width), width);
    }
  }
}

}  // namespace tailrace
