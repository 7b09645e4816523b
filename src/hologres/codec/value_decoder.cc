#include "hologres/codec/value_decoder.h"

#include <arrow/array/array_base.h>
#include <arrow/array/validate.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/utf8.h>

#include "core/fail.h"
#include "hologres/codec/binary_row.h"
#include "postgres/codec/column_decoder.h"
#include "postgres/codec/numeric.h"
#include "postgres/codec/offsets.h"

namespace tailrace::hologres {
namespace {

using postgres::CellColumn;
using postgres::ColumnDecoder;
using Id = DataType::Id;

/// Numbers, dates and times are laid out as Arrow has them.
template <typename T>
class CopyingDecoder final : public ColumnDecoder {
 public:
  using ColumnDecoder::ColumnDecoder;

 private:
  static T Read(const Cell& cell) {
    if (sizeof(T) < sizeof(Int128) || cell.size == sizeof(T)) return Load<T>(cell.data);
    // A decimal may leave out the bytes that only repeat its sign.
    if (cell.size == 0 || cell.size > int32_t{sizeof(T)})
      FailMalformed("a decimal of the wrong size");
    T value = static_cast<int8_t>(cell.data[cell.size - 1]) < 0 ? -1 : 0;
    std::memcpy(&value, cell.data, cell.size);
    return value;
  }

  void AppendValues(CellColumn cells) override {
    T* const out = values_.Extend(cells.size());
    for (int64_t row = 0; row < cells.size(); ++row)
      out[row] = cells[row].has_value() ? Read(cells[row]) : T{};
  }

  void FinishValues(arrow::ArrayData& array) override { array.buffers.push_back(values_.Finish()); }

  postgres::ColumnBuffer<T> values_;
};

class ArrayDecoder final : public ColumnDecoder {
 public:
  explicit ArrayDecoder(const postgres::Conversion& conversion)
      : ColumnDecoder(conversion.declared),
        width_(WidthInSlot(postgres::ElementOf(conversion.declared))),
        element_decoder_(
            MakeValueDecoder({conversion.source, conversion.format,
                              postgres::ElementOf(conversion.declared), conversion.zone})) {}

 private:
  void AppendValues(CellColumn cells) override {
    elements_.clear();
    offsets_.Append(cells.size(), [&](int64_t row) -> size_t {
      if (!cells[row].has_value()) return 0;
      const BinaryArray array(cells[row].bytes(), width_);
      for (size_t i = 0; i < array.size(); ++i) elements_.push_back(array[i]);
      return array.size();
    });
    element_decoder_->Append({elements_.data(), 1, std::ssize(elements_)});
  }

  void FinishValues(arrow::ArrayData& array) override {
    array.buffers.push_back(offsets_.Finish());
    array.child_data = {element_decoder_->Finish()};
  }

  int32_t width_;
  postgres::Offsets offsets_;
  std::vector<Cell> elements_;
  std::unique_ptr<ColumnDecoder> element_decoder_;
};

bool IsValidAs(const arrow::ArrayData& column, std::shared_ptr<arrow::DataType> plainer_type) {
  arrow::ArrayData plainer = column;
  plainer.type = std::move(plainer_type);
  return arrow::internal::ValidateArrayFull(plainer).ok();
}

bool IsAllUtf8(const arrow::ArrayData& column) {
  const std::span offsets(column.GetValues<int32_t>(1), column.length + 1);
  const auto* const bytes = column.GetValues<uint8_t>(2, 0);
  const int64_t size = offsets.back() - offsets.front();
  uint8_t all_bits = 0;
  for (const uint8_t byte : std::span(bytes + offsets.front(), size)) all_bits |= byte;
  if (all_bits < 0x80) return true;
  const auto splits_character = [&](int32_t offset) {
    return offset < offsets.back() && (bytes[offset] & 0xC0) == 0x80;
  };
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(bytes + offsets.front(), size) &&
         std::ranges::none_of(offsets, splits_character);
}

bool AllFitPrecision(const arrow::ArrayData& column) {
  const Int128 bound =
      kPowersOfTen.at(static_cast<const arrow::DecimalType&>(*column.type).precision());
  const char* const values = column.GetValues<char>(1, column.offset * int64_t{sizeof(Int128)});
  for (int64_t row = 0; row < column.length; ++row) {
    const auto value = Load<Int128>(values + (row * sizeof(Int128)));
    if (value >= bound || value <= -bound) return false;
  }
  return true;
}

/// Checks a column in one run, NULL slots and all, where Arrow would go value by value.
bool IsSurelyValid(const arrow::ArrayData& column) {
  if (column.length == 0) return false;
  if (column.type->id() == arrow::Type::STRING)
    return IsValidAs(column, arrow::binary()) && IsAllUtf8(column);
  return column.type->id() == arrow::Type::DECIMAL128 &&
         IsValidAs(column, arrow::fixed_size_binary(sizeof(Int128))) && AllFitPrecision(column);
}

}  // namespace

int32_t WidthInSlot(const DataType& type) {
  if (type.id() == Id::kBool) return 1;
  return type.id() == Id::kDecimal ? 0 : std::max(0, ToArrow(type)->byte_width());
}

std::unique_ptr<ColumnDecoder> MakeValueDecoder(const postgres::Conversion& conversion) {
  const DataType& type = conversion.declared;
  if (type.id() == Id::kList) return std::make_unique<ArrayDecoder>(conversion);
  if (type.id() == Id::kDecimal) return std::make_unique<CopyingDecoder<Int128>>(type);
  const postgres::PgType verbatim{"text", postgres::Scalar::kText};
  switch (WidthInSlot(type)) {
    case 2:
      return std::make_unique<CopyingDecoder<int16_t>>(type);
    case 4:
      return std::make_unique<CopyingDecoder<int32_t>>(type);
    case 8:
      return std::make_unique<CopyingDecoder<int64_t>>(type);
    case 1:
      return MakeColumnDecoder(conversion);
    default:  // The bytes as they are, as PostgreSQL sends its text.
      return postgres::MakeColumnDecoder(
          {verbatim, postgres::Format::kBinary, type, conversion.zone});
  }
}

void ValidateValues(const arrow::RecordBatch& rows, std::string_view table) {
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (IsSurelyValid(*rows.column_data(i))) continue;
    if (const arrow::Status status = rows.column(i)->ValidateFull(); !status.ok()) {
      Fail(ErrorKind::kData, "The server sent an invalid value in the column '{}' of {}: {}.",
           rows.column_name(i), table, status.message());
    }
  }
}

}  // namespace tailrace::hologres
