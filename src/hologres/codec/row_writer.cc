#include "hologres/codec/row_writer.h"

#include <arrow/array.h>

#include <algorithm>
#include <cstring>

#include "core/bytes.h"
#include "hologres/codec/value_decoder.h"
#include "postgres/codec/encoder.h"

namespace tailrace::hologres {
namespace {

size_t Padded(size_t size) { return (size + 7) / 8 * 8; }

void Write(const arrow::Array& values, const DataType& type, int64_t row, size_t field,
           BinaryRowWriter& out) {
  if (values.IsNull(row)) {
    out.SetNull(field);
  } else if (type.id() == DataType::Id::kBool) {
    out.SetFixed(field, static_cast<const arrow::BooleanArray&>(values).Value(row) ? 1 : 0, 1);
  } else if (type.id() == DataType::Id::kList) {
    const auto& lists = static_cast<const arrow::ListArray&>(values);
    const DataType& element = type.children().front().type;
    auto array = BinaryRowWriter::ForArray(lists.value_length(row), WidthInSlot(element));
    for (int32_t i = 0; i < lists.value_length(row); ++i)
      Write(*lists.values(), element, lists.value_offset(row) + i, i, array);
    out.SetBytes(field, array.bytes());
  } else if (const int width = values.type()->byte_width(); width < 0) {
    out.SetBytes(field, static_cast<const arrow::BinaryArray&>(values).GetView(row));
  } else {
    const std::string_view bytes(values.data()->GetValues<char>(1, (values.offset() + row) * width),
                                 width);
    if (type.id() == DataType::Id::kDecimal) {
      out.SetBytes(field, bytes);
      return;
    }
    int64_t bits = 0;
    std::memcpy(&bits, bytes.data(), width);
    out.SetFixed(field, type.id() == DataType::Id::kTimestampLtz ? bits / 1000 : bits, width);
  }
}

}  // namespace

BinaryRowWriter::BinaryRowWriter(size_t first_bit, size_t slots, size_t slot_width, size_t fields)
    : first_bit_(first_bit),
      slots_(slots),
      slot_width_(slot_width),
      bytes_(Padded(slots + (fields * slot_width)), '\0') {}

BinaryRowWriter BinaryRowWriter::ForRow(size_t fields) {
  return {8, 8 * ((fields + 71) / 64), 8, fields};
}

BinaryRowWriter BinaryRowWriter::ForArray(size_t elements, size_t width) {
  BinaryRowWriter array(32, 4 + (4 * ((elements + 31) / 32)), width > 0 ? width : 8, elements);
  std::memcpy(array.bytes_.data(), &elements, sizeof(int32_t));
  return array;
}

void BinaryRowWriter::SetNull(size_t field) {
  const size_t bit = first_bit_ + field;
  bytes_[bit / 8] = static_cast<char>(bytes_[bit / 8] | (1 << (bit % 8)));
}

void BinaryRowWriter::SetFixed(size_t field, int64_t bits, size_t width) {
  std::memcpy(&bytes_[slots_ + (field * slot_width_)], &bits, width);
}

void BinaryRowWriter::SetBytes(size_t field, std::string_view bytes) {
  if (bytes.size() < 8) {
    char* const slot = &bytes_[slots_ + (field * slot_width_)];
    bytes.copy(slot, bytes.size());
    slot[7] = static_cast<char>(0x80 | bytes.size());
    return;
  }
  SetFixed(field, (std::ssize(bytes_) << 32) | std::ssize(bytes), 8);
  bytes_ += bytes;
  bytes_.resize(Padded(bytes_.size()));
}

bool FitsBinaryRows(const postgres::SentRows& rows) {
  return std::ranges::all_of(rows.columns, [](const postgres::SentColumn* column) {
    const postgres::PgType& type = column->stored.type;
    return type.dimensions > 0 ? column->fit.type() == InferType(type) : column->fit.is_binary();
  });
}

std::string EncodeBinaryRowCopy(const postgres::SentRows& rows) {
  const size_t fields = rows.columns.size();
  return postgres::FrameBinaryCopy(rows.size(), [&](int64_t row, std::string& out) {
    auto writer = BinaryRowWriter::ForRow(fields);
    for (size_t i = 0; i < fields; ++i)
      Write(*rows.values[i], rows.columns[i]->fit.type(), row, i, writer);
    AppendBigEndian(out, static_cast<int16_t>(fields));
    AppendSized(out, writer.bytes());
  });
}

}  // namespace tailrace::hologres
