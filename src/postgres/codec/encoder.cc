#include "postgres/codec/encoder.h"

#include <arrow/array.h>

#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "postgres/codec/copy.h"
#include "postgres/codec/numeric.h"
#include "postgres/codec/spelling.h"
#include "postgres/codec/temporal.h"

namespace tailrace::postgres {
namespace {

/// Appends values of one column, each after its length.
class BinaryColumn {
 public:
  explicit BinaryColumn(const arrow::Array& values) : values_(values), type_(values.type_id()) {}

  void Append(int64_t row, std::string& out) const {
    if (values_.IsNull(row)) {
      AppendBigEndian(out, Cell::kNull);
      return;
    }
    switch (type_) {
      case arrow::Type::BOOL:
        AppendFixed(
            static_cast<uint8_t>(static_cast<const arrow::BooleanArray&>(values_).Value(row)), out);
        break;
      case arrow::Type::INT16:
        AppendFixed(Bits<uint16_t>(row), out);
        break;
      case arrow::Type::INT32:
      case arrow::Type::FLOAT:
        AppendFixed(Bits<uint32_t>(row), out);
        break;
      case arrow::Type::DATE32:
        AppendFixed<uint32_t>(Bits<uint32_t>(row) - kEpochDays, out);
        break;
      case arrow::Type::TIMESTAMP:
        AppendFixed<uint64_t>(Bits<uint64_t>(row) - kEpochMicros, out);
        break;
      case arrow::Type::DECIMAL128:
        AppendBinaryNumeric(Bits<Int128>(row),
                            static_cast<const arrow::DecimalType&>(*values_.type()).scale(), out);
        break;
      case arrow::Type::STRING:
      case arrow::Type::BINARY:
        AppendSized(out, static_cast<const arrow::BinaryArray&>(values_).GetView(row));
        break;
      default:
        AppendFixed(Bits<uint64_t>(row), out);
    }
  }

 private:
  template <typename T>
  T Bits(int64_t row) const {
    T bits;
    std::memcpy(&bits, values_.data()->GetValues<char>(1, (values_.offset() + row) * sizeof(T)),
                sizeof(T));
    return bits;
  }

  template <typename T>
  static void AppendFixed(T bits, std::string& out) {
    AppendBigEndian<int32_t>(out, sizeof(T));
    AppendBigEndian(out, bits);
  }

  const arrow::Array& values_;
  arrow::Type::type type_;
};

void AppendText(const arrow::Array& values, const DataType& type, int64_t row,
                std::string_view null, std::string& out) {
  if (const auto text = EncodeText(values, type, row)) {
    AppendQuoted(*text, out);
  } else {
    out += null;
  }
}

}  // namespace

std::optional<std::string> EncodeText(const arrow::Array& values, const DataType& type,
                                      int64_t row) {
  if (values.IsNull(row)) return std::nullopt;
  return Spell(ValueAt(values, row), type);
}

std::string EncodeBinaryArray(const arrow::Array& values, Oid element_type) {
  std::string out;
  AppendBigEndian<int32_t>(out, 1);  // Dimensions.
  AppendBigEndian<int32_t>(out, values.null_count() > 0 ? 1 : 0);
  AppendBigEndian(out, element_type);
  AppendBigEndian(out, static_cast<int32_t>(values.length()));
  AppendBigEndian<int32_t>(out, 1);  // The first index.
  if (arrow::is_binary_like(values.type_id())) {
    out.reserve(out.size() + (sizeof(int32_t) * values.length()) +
                static_cast<const arrow::BinaryArray&>(values).total_values_length());
  }
  const BinaryColumn column(values);
  for (int64_t row = 0; row < values.length(); ++row) column.Append(row, out);
  return out;
}

std::string EncodeTextArray(const arrow::Array& values, const DataType& type, char delimiter) {
  std::string out = "{";
  for (int64_t row = 0; row < values.length(); ++row) {
    if (row > 0) out += delimiter;
    AppendText(values, type, row, "NULL", out);
  }
  return out += '}';
}

std::string FrameBinaryCopy(int64_t rows,
                            const std::function<void(int64_t, std::string&)>& append_row) {
  std::string out(kCopySignature);
  AppendBigEndian<int64_t>(out, 0);  // No flags, and no extension.
  for (int64_t row = 0; row < rows; ++row) append_row(row, out);
  AppendBigEndian<int16_t>(out, -1);
  return out;
}

std::string EncodeBinaryCopy(const arrow::ArrayVector& columns) {
  std::vector<BinaryColumn> encoders;
  for (const ArrayPtr& values : columns) encoders.emplace_back(*values);
  return FrameBinaryCopy(columns.front()->length(), [&](int64_t row, std::string& out) {
    AppendBigEndian(out, static_cast<int16_t>(columns.size()));
    for (const BinaryColumn& column : encoders) column.Append(row, out);
  });
}

std::string EncodeCsv(const arrow::ArrayVector& columns, const std::vector<DataType>& types) {
  std::string out;
  for (int64_t row = 0; row < columns.front()->length(); ++row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      AppendText(*columns[i], types[i], row, "\\N", out);
      out += i + 1 < columns.size() ? ',' : '\n';
    }
  }
  return out;
}

}  // namespace tailrace::postgres
