#include "maxcompute/codec/wire_column.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bitmap_generate.h>

#include "core/arrow_bridge.h"
#include "maxcompute/codec/crc32c.h"

namespace tailrace::maxcompute {
namespace {

using Kind = StoredType::Kind;

std::shared_ptr<arrow::DataType> WireTypeOf(const StoredType& stored, const WireColumn& column) {
  switch (column.layout) {
    case Layout::kInteger:
      return stored.kind == Kind::kDatetime ? ToArrow(DataType::TimestampLtz(3)) : arrow::int64();
    case Layout::kBoolean:
      return arrow::boolean();
    case Layout::kFloat:
      return arrow::float32();
    case Layout::kDouble:
      return arrow::float64();
    case Layout::kBytes:
      return arrow::binary();
    case Layout::kSecondsAndNanos:
      return arrow::decimal128(DataType::kMaxDecimalPrecision, 9);
    case Layout::kMap:  // Arrow would abort on a map with a NULL key, but takes a list of pairs.
      return arrow::list(arrow::struct_({arrow::field("key", column.children[0].type),
                                         arrow::field("value", column.children[1].type)}));
    case Layout::kStruct: {
      arrow::FieldVector fields;
      for (size_t i = 0; i < stored.children.size(); ++i) {
        fields.push_back(arrow::field(stored.children[i].name, column.children[i].type));
      }
      return arrow::struct_(fields);
    }
    default:
      return arrow::list(column.children[0].type);
  }
}

size_t WidthOf(Layout layout) {
  if (layout == Layout::kBoolean || layout == Layout::kStruct) return 1;
  if (layout == Layout::kInteger || layout == Layout::kDouble) return 8;
  return layout == Layout::kSecondsAndNanos ? 16 : 4;
}

bool VariesInSize(Layout layout) {
  return layout == Layout::kBytes || (layout >= Layout::kArray && layout != Layout::kStruct);
}

int32_t LastEnd(const ByteBuffer& ends) {
  return ends.empty() ? 0 : Load<int32_t>(ends.data() + ends.size() - sizeof(int32_t));
}

std::shared_ptr<arrow::Buffer> OffsetsFrom(const ByteBuffer& ends) {
  std::shared_ptr<arrow::Buffer> offsets =
      Unwrap(arrow::AllocateBuffer(static_cast<int64_t>(sizeof(int32_t) + ends.size())));
  offsets->mutable_data_as<int32_t>()[0] = 0;
  if (!ends.empty())
    std::memcpy(offsets->mutable_data() + sizeof(int32_t), ends.data(), ends.size());
  return offsets;
}

std::shared_ptr<arrow::Buffer> BitsFrom(const ByteBuffer& flags) {
  const auto count = static_cast<int64_t>(flags.size());
  auto bits = Unwrap(arrow::AllocateEmptyBitmap(count));
  const char* flag = flags.data();
  arrow::internal::GenerateBitsUnrolled(bits->mutable_data(), 0, count,
                                        [&] { return *flag++ != 0; });
  return bits;
}

std::shared_ptr<arrow::Buffer> ValidityFrom(const std::vector<int64_t>& null_rows, int64_t length) {
  if (null_rows.empty()) return nullptr;
  auto bits = Unwrap(arrow::AllocateBitmap(length));
  uint8_t* const valid = bits->mutable_data();
  std::memset(valid, 0xFF, bits->size());
  for (const int64_t row : null_rows) arrow::bit_util::ClearBit(valid, row);
  return bits;
}

}  // namespace

Layout LayoutOf(const StoredType& type) {
  switch (type.kind) {
    case Kind::kBoolean:
      return Layout::kBoolean;
    case Kind::kFloat:
      return Layout::kFloat;
    case Kind::kDouble:
      return Layout::kDouble;
    case Kind::kDecimal:
    case Kind::kString:
    case Kind::kVarchar:
    case Kind::kChar:
    case Kind::kJson:
    case Kind::kBinary:
      return Layout::kBytes;
    case Kind::kTimestamp:
    case Kind::kTimestampNtz:
    case Kind::kIntervalDayTime:
      return Layout::kSecondsAndNanos;
    case Kind::kArray:
      return Layout::kArray;
    case Kind::kMap:
      return Layout::kMap;
    case Kind::kStruct:
      return Layout::kStruct;
    case Kind::kVector:
      return Layout::kVector;
    default:
      return Layout::kInteger;
  }
}

WireColumn::WireColumn(const StoredType& stored)
    : layout(LayoutOf(stored)), width(WidthOf(layout)) {
  for (const Column& child : stored.children) children.emplace_back(child.type);
  type = WireTypeOf(stored, *this);
}

int64_t WireColumn::length() const {
  return static_cast<int64_t>(values.size() >> std::countr_zero(width));
}

void WireColumn::AppendNull() {
  null_rows.push_back(length());
  if (VariesInSize(layout)) {
    values.AppendValue(LastEnd(values));
    return;
  }
  char* const out = values.Room(width);
  std::memset(out, 0, 16);
  values.EndAt(out + width);
  for (WireColumn& field : children) field.AppendNull();
}

void WireColumn::Truncate(int64_t length) {
  values.Resize(length * width);
  null_rows.erase(std::ranges::lower_bound(null_rows, length), null_rows.end());
  const int64_t parts = VariesInSize(layout) ? LastEnd(values) : length;
  if (layout == Layout::kBytes) bytes.Resize(parts);
  for (WireColumn& child : children) child.Truncate(parts);
}

std::shared_ptr<arrow::ArrayData> WireColumn::ToArrow() const {
  auto array = arrow::ArrayData::Make(type, length(), {ValidityFrom(null_rows, length())},
                                      std::ssize(null_rows));
  if (VariesInSize(layout)) {
    array->buffers.push_back(OffsetsFrom(values));
  } else if (layout != Layout::kStruct) {
    array->buffers.push_back(layout == Layout::kBoolean ? BitsFrom(values) : values.ToArrow());
  }
  if (layout == Layout::kBytes) array->buffers.push_back(bytes.ToArrow());
  for (const WireColumn& child : children) array->child_data.push_back(child.ToArrow());
  if (layout == Layout::kMap) {
    array->child_data = {arrow::ArrayData::Make(type->field(0)->type(), children[0].length(),
                                                {nullptr}, array->child_data, 0)};
  }
  return array;
}

}  // namespace tailrace::maxcompute
