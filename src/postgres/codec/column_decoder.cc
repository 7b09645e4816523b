#include "postgres/codec/column_decoder.h"

#include "core/schema.h"

namespace tailrace::postgres {

void ColumnDecoder::Append(CellColumn cells) {
  int32_t any_negative = 0;
  for (int64_t row = 0; row < cells.size(); ++row) any_negative |= cells[row].size;

  Check(validity_.Reserve(cells.size()));
  if (any_negative >= 0) {
    validity_.UnsafeAppend(cells.size(), true);
  } else {
    for (int64_t row = 0; row < cells.size() && !nullable_; ++row) {
      if (cells[row].size == Cell::kNull) Refuse({"NULL", true});
    }
    int64_t row = 0;
    validity_.UnsafeAppend<true>(cells.size(), [&] { return cells[row++].has_value(); });
  }
  AppendValues(cells);
}

std::shared_ptr<arrow::ArrayData> ColumnDecoder::Finish() {
  auto array =
      std::make_shared<arrow::ArrayData>(type_, validity_.length(), validity_.false_count());
  array->buffers.push_back(array->null_count > 0 ? Unwrap(validity_.Finish(false)) : nullptr);
  validity_.Reset();
  FinishValues(*array);
  return array;
}

std::unique_ptr<ColumnDecoder> MakeColumnDecoder(const Conversion& conversion) {
  switch (FamilyOf(conversion.declared)) {
    case TypeFamily::kNested:
      return MakeListDecoder(conversion);
    case TypeFamily::kText:
    case TypeFamily::kBinary:
      return MakeBytesDecoder(conversion);
    default:
      return MakeFixedWidthDecoder(conversion);
  }
}

}  // namespace tailrace::postgres
