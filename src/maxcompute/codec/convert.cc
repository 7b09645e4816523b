#include "maxcompute/codec/convert.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/concatenate.h>

#include <cmath>

#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "maxcompute/codec/cells.h"
#include "maxcompute/types.h"

namespace tailrace::maxcompute {
namespace {

using Array = std::shared_ptr<arrow::Array>;
using Id = DataType::Id;

bool IsBytes(const DataType& type) {
  return FamilyOf(type) == TypeFamily::kText || FamilyOf(type) == TypeFamily::kBinary;
}

/// The position in `from` of the `index`-th child of `to`, or -1.
int SourceOfChild(const DataType& from, const DataType& to, size_t index) {
  const std::vector<Field>& fields = from.children();
  const std::string& name = to.children()[index].name;
  // Two fields may differ only in case.
  const auto exact = std::ranges::find(fields, name, &Field::name);
  return exact != fields.end() ? static_cast<int>(exact - fields.begin()) : FindNamed(fields, name);
}

/// Gives the same number at another scale, or false if digits would be lost.
class Rescaler {
 public:
  Rescaler(int from, int to) : grows_(to >= from), factor_(kPowersOfTen[std::abs(to - from)]) {}

  bool operator()(Int128& value) const {
    if (factor_ == 1) return true;
    if (grows_) return !__builtin_mul_overflow(value, factor_, &value);
    const Int128 quotient = IsSmall(value) && IsSmall(factor_)
                                ? static_cast<int64_t>(value) / static_cast<int64_t>(factor_)
                                : value / factor_;
    return quotient * factor_ == std::exchange(value, quotient);
  }

 private:
  static bool IsSmall(Int128 value) { return value == static_cast<int64_t>(value); }

  bool grows_;
  Int128 factor_;
};

bool IsAscii(std::string_view bytes) {
  uint8_t all = 0;
  for (const char byte : bytes) all |= static_cast<uint8_t>(byte);
  return all < 0x80;
}

class Conversion {
 public:
  Conversion(Array values, const DataType& from, const DataType& to, const TimeZone& zone)
      : values_(std::move(values)), from_(from), to_(to), zone_(zone), type_(ToArrow(to)) {}

  /// The first `excused_nulls` are those of a struct that holds the values.
  Array Run(int64_t excused_nulls) {
    if (!to_.nullable() && values_->null_count() > excused_nulls) {
      throw Misfit(Misfit::Reason::kNull, "NULL");
    }
    if (from_.id() == Id::kNull) return Unwrap(arrow::MakeArrayOfNull(type_, values_->length()));
    if (IsUnchanged()) return values_;
    if (values_->offset() != 0) values_ = Unwrap(arrow::Concatenate({values_}));
    switch (FamilyOf(to_)) {
      case TypeFamily::kFloat:
        return to_.id() == Id::kFloat32 ? ToFloats<double, float>() : ToFloats<float, double>();
      case TypeFamily::kText:
      case TypeFamily::kBinary:
        return ToBytes();
      case TypeFamily::kTimestamp:
        return ToTimestamps();
      case TypeFamily::kNested:
        return to_.id() == Id::kStruct ? ToStructs(*values_, type_) : ToLists();
      default:
        return ToNumbers();
    }
  }

 private:
  /// True if Arrow's type says all that there is to check.
  bool IsUnchanged() const {
    if (!values_->type()->Equals(type_) || FamilyOf(to_) == TypeFamily::kNested) return false;
    if (FamilyOf(to_) != TypeFamily::kTimestamp) return to_.id() != Id::kFixedSizeString;
    return from_.id() == to_.id() &&
           (to_.precision() % 3 == 0 || from_.precision() <= to_.precision());
  }

  [[noreturn]] void Refuse(int64_t row) const {
    throw Misfit(Misfit::Reason::kRange,
                 IsBytes(from_) ? "a value of another length" : Spell(*values_, row, from_, zone_));
  }

  Array With(arrow::BufferVector buffers, arrow::ArrayDataVector children = {}) const {
    buffers.insert(buffers.begin(), values_->null_bitmap());
    return arrow::MakeArray(arrow::ArrayData::Make(type_, values_->length(), std::move(buffers),
                                                   std::move(children), values_->null_count()));
  }

  /// `compute(row, value)` is false if the row does not fit. It also sees the NULL ones.
  template <typename T, typename Compute>
  Array Map(Compute compute) const {
    const int64_t rows = values_->length();
    std::shared_ptr<arrow::Buffer> buffer = Unwrap(arrow::AllocateBuffer(rows * sizeof(T)));
    T* const out = buffer->mutable_data_as<T>();
    for (int64_t row = 0; row < rows; ++row) {
      if (compute(row, out[row])) [[likely]]
        continue;
      if (values_->IsValid(row)) Refuse(row);
      out[row] = {};
    }
    return With({std::move(buffer)});
  }

  template <typename From, typename To>
  Array ToFloats() const {
    const From* const numbers = values_->data()->GetValues<From>(1);
    return Map<To>([&](int64_t row, To& out) {
      out = static_cast<To>(numbers[row]);
      return out == numbers[row] || std::isnan(out);
    });
  }

  Array ToNumbers() const {
    switch (type_->byte_width()) {
      case 1:
        return ToNumbersUpTo<int8_t>(INT8_MIN, INT8_MAX);
      case 2:
        return ToNumbersUpTo<int16_t>(INT16_MIN, INT16_MAX);
      case 4:
        return ToNumbersUpTo<int32_t>(INT32_MIN, INT32_MAX);
      case 8:
        return ToNumbersUpTo<int64_t>(INT64_MIN, INT64_MAX);
      default:
        const Int128 largest = kPowersOfTen[to_.precision()] - 1;
        return ToNumbersUpTo<Int128>(-largest, largest);
    }
  }

  template <typename T>
  Array ToNumbersUpTo(decltype(+T()) lowest, decltype(+T()) highest) const {
    const auto narrow = [=](auto value, T& out) {
      out = static_cast<T>(value);
      return value >= lowest && value <= highest;
    };
    if (arrow::is_binary_like(values_->type_id())) {
      const auto& texts = static_cast<const arrow::BinaryArray&>(*values_);
      return Map<T>([&, scale = to_.scale()](int64_t row, T& out) {
        if (texts.value_length(row) == 0) return false;
        const auto value = ParseDecimal(texts.GetView(row), scale);
        return value && narrow(*value, out);
      });
    }
    return WithNumbers(*values_, [&](auto at, int scale) {
      if (scale == to_.scale())
        return Map<T>([&](int64_t row, T& out) { return narrow(at(row), out); });
      return Map<T>([&, rescale = Rescaler(scale, to_.scale())](int64_t row, T& out) {
        Int128 value = at(row);
        return rescale(value) && narrow(value, out);
      });
    });
  }

  /// From an instant to the wall-clock time, or back.
  bool Shift(Int128& ticks, int64_t per_second) const {
    if (ticks != static_cast<int64_t>(ticks)) return false;
    const auto whole = static_cast<int64_t>(ticks);
    int64_t micros = (whole / per_second) - (whole % per_second < 0 ? 1 : 0);
    if (__builtin_mul_overflow(micros, kMicrosPerSecond, &micros)) return false;
    const auto add = [&](const auto& shifted) {
      if (shifted) ticks += Int128{(shifted->micros - micros) / kMicrosPerSecond} * per_second;
      return shifted.has_value();
    };
    return to_.id() == Id::kTimestamp ? add(zone_.ToWallClock({micros}))
                                      : add(zone_.ToInstant({micros}));
  }

  Array ToTimestamps() const {
    const int unit_digits = 3 * static_cast<const arrow::TimestampType&>(*type_).unit();
    const auto per_second = static_cast<int64_t>(kPowersOfTen[unit_digits]);
    const bool shifts = from_.id() != to_.id();
    return WithNumbers(*values_, [&](auto at, int scale) {
      const Rescaler to_precision(scale, to_.precision());
      const Rescaler to_unit(to_.precision(), unit_digits);
      return Map<int64_t>([&](int64_t row, int64_t& out) {
        Int128 ticks = at(row);
        if (!to_precision(ticks) || !to_unit(ticks)) return false;
        if (shifts && !Shift(ticks, per_second)) return false;
        out = static_cast<int64_t>(ticks);
        return out == ticks;
      });
    });
  }

  Array Spelled() const {
    arrow::BinaryBuilder texts;
    for (int64_t row = 0; row < values_->length(); ++row) {
      Check(values_->IsNull(row) ? texts.AppendNull()
                                 : texts.Append(Spell(*values_, row, from_, zone_)));
    }
    return Unwrap(texts.Finish());
  }

  Array ToFixedWidth() const {
    arrow::FixedSizeBinaryBuilder bytes(type_);
    for (int64_t row = 0; row < values_->length(); ++row) {
      const bool is_null = values_->IsNull(row);
      if (!is_null && std::ssize(BytesAt(*values_, row)) != to_.length()) Refuse(row);
      Check(is_null ? bytes.AppendNull() : bytes.Append(BytesAt(*values_, row)));
    }
    return Unwrap(bytes.Finish());
  }

  Array ToBytes() const {
    if (to_.id() == Id::kFixedSizeBinary) return ToFixedWidth();
    const bool is_in_place = IsBytes(from_) && arrow::is_binary_like(values_->type_id());
    const Array source = is_in_place ? values_ : Spelled();
    const Array result = With({source->data()->buffers[1], source->data()->buffers[2]});
    if (to_.id() == Id::kBinary) return result;

    const auto& texts = static_cast<const arrow::BinaryArray&>(*result);
    if (source->type_id() != arrow::Type::STRING) CheckUtf8(texts);
    for (int64_t row = 0; to_.id() == Id::kFixedSizeString && row < texts.length(); ++row) {
      if (texts.value_length(row) <= to_.length() || texts.IsNull(row)) continue;
      if (CountCharacters(texts.GetView(row)) > to_.length()) Refuse(row);
    }
    return result;
  }

  static void CheckUtf8(const arrow::BinaryArray& texts) {
    const auto size = static_cast<size_t>(texts.total_values_length());
    if (size == 0 || IsAscii({texts.GetView(0).data(), size})) return;
    if (!static_cast<const arrow::StringArray&>(texts).ValidateUTF8().ok()) {
      throw Misfit(Misfit::Reason::kNotUtf8, "bytes that are not UTF-8");
    }
  }

  /// Also makes the pairs of a map.
  Array ToStructs(const arrow::Array& values, std::shared_ptr<arrow::DataType> type) const {
    const auto& structs = static_cast<const arrow::StructArray&>(values);
    arrow::ArrayDataVector fields;
    for (size_t i = 0; i < to_.children().size(); ++i) {
      const int source = SourceOfChild(from_, to_, i);
      const DataType& declared = to_.children()[i].type;
      const DataType wanted = to_.id() == Id::kMap && i == 0 ? declared.NotNull() : declared;
      fields.push_back(Conversion(Unwrap(structs.GetFlattenedField(source)),
                                  from_.children()[source].type, wanted, zone_)
                           .Run(structs.null_count())
                           ->data());
    }
    return arrow::MakeArray(arrow::ArrayData::Make(std::move(type), structs.length(),
                                                   {structs.null_bitmap()}, std::move(fields),
                                                   structs.null_count()));
  }

  Array ToLists() const {
    const auto& lists = static_cast<const arrow::ListArray&>(*values_);
    const Array items =
        lists.values()->Slice(0, lists.length() == 0 ? 0 : lists.value_offset(lists.length()));
    const Array converted = to_.id() == Id::kMap ? ToStructs(*items, type_->field(0)->type())
                                                 : Convert(items, from_.children()[0].type,
                                                           to_.children()[0].type, zone_);
    return With({lists.value_offsets()}, {converted->data()});
  }

  Array values_;
  const DataType& from_;
  const DataType& to_;
  const TimeZone& zone_;
  std::shared_ptr<arrow::DataType> type_;
};

}  // namespace

bool CanConvert(const DataType& from, const DataType& to) {
  if (from.id() == Id::kNull || FamilyOf(to) == TypeFamily::kText) return true;
  if (IsBytes(from)) return IsBytes(to);
  if (FamilyOf(from) != TypeFamily::kNested) return FamilyOf(from) == FamilyOf(to);
  if (from.id() != to.id() || from.children().size() != to.children().size()) return false;
  for (size_t i = 0; i < to.children().size(); ++i) {
    const int source = SourceOfChild(from, to, i);
    if (source < 0 || !CanConvert(from.children()[source].type, to.children()[i].type))
      return false;
  }
  return true;
}

Array Convert(Array values, const DataType& from, const DataType& to, const TimeZone& zone) {
  return Conversion(std::move(values), from, to, zone).Run(0);
}

}  // namespace tailrace::maxcompute
