#include "postgres/codec/value_fitter.h"

#include <absl/strings/ascii.h>
#include <arrow/array.h>
#include <arrow/array/builder_binary.h>

#include <cstring>
#include <numeric>
#include <utility>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/schema.h"
#include "postgres/codec/fit.h"
#include "postgres/codec/spelling.h"

namespace tailrace::postgres {
namespace {

using Id = DataType::Id;

Fit WithoutNul(const FitRules& rules) {
  const Fit strip = EachText([strips = rules.strips_nul](std::string_view text) {
    if (!strips && Contains(text, '\0')) {
      Fail(ErrorKind::kData,
           "text cannot hold a NUL character. To remove those, set remove_u0000_in_text");
    }
    return ReplaceAll(text, {"\0", 1}, "");
  });
  return {DataType::String(), [strip](const ArrayPtr& values) {
            const auto& texts = static_cast<const arrow::StringArray&>(*values);
            const int32_t size = texts.total_values_length();
            const bool is_clean = size == 0 || std::memchr(texts.raw_data() + texts.value_offset(0),
                                                           0, size) == nullptr;
            return is_clean ? values : strip.apply(values);
          }};
}

Fit WithinLength(const PgType& column) {
  return CheckEachText([most = column.modifier - 4,
                        pads = column.scalar == Scalar::kTextLike](std::string_view text) {
    if (pads) text = text.substr(0, text.find_last_not_of(' ') + 1);
    if (std::ssize(text) > most && CountCharacters(text) > most) {
      Fail(ErrorKind::kData, "it has {} characters", CountCharacters(text));
    }
  });
}

std::string CanonicalUuid(std::string_view text) {
  std::string uuid = AsciiLower(text);
  std::erase_if(uuid, [](char letter) { return letter == '-' || letter == '{' || letter == '}'; });
  if (uuid.size() != 32 || !std::ranges::all_of(uuid, absl::ascii_isxdigit))
    Fail(ErrorKind::kData, "it is not a UUID");
  for (const size_t dash : {8, 13, 18, 23}) uuid.insert(dash, 1, '-');
  return uuid;
}

Fit FromText(const PgType& column, const FitRules& rules) {
  Fit clean = Then(CastTo(DataType::String()), WithoutNul(rules));
  switch (column.dimensions > 0 ? Scalar::kOther : column.scalar) {
    case Scalar::kText:
    case Scalar::kTextLike:
      return column.modifier < 0 ? clean : Then(clean, WithinLength(column));
    case Scalar::kNumeric:
      return Then(clean, NumericAsText(column, rules));
    case Scalar::kFloat4:
    case Scalar::kFloat8:
      return rules.rounds ? clean : Then(clean, FloatAsText(column.scalar));
    case Scalar::kUuid:
      return Then(clean, EachText(CanonicalUuid));
    case Scalar::kBytea:
      return Then(clean, CheckEachText([](std::string_view text) {
                    if (!text.starts_with("\\x"))
                      Fail(ErrorKind::kData, "it is text, and not bytes");
                  }));
    case Scalar::kDate:
    case Scalar::kTime:
    case Scalar::kTimestamp:
    case Scalar::kTimestampTz:
      return Then(clean, MomentAsText(column, rules));
    default:
      return clean;
  }
}

Fit Spelled(const DataType& source, char delimiter) {
  return {DataType::String(), [source, delimiter](const ArrayPtr& values) -> ArrayPtr {
            arrow::StringBuilder texts;
            for (int64_t row = 0; row < values->length(); ++row) {
              const Value value = ValueAt(*values, row);
              Check(value.is_null() ? texts.AppendNull()
                                    : texts.Append(Spell(value, source, delimiter)));
            }
            return Unwrap(texts.Finish());
          }};
}

std::optional<Fit> FromNumber(const DataType& source, const PgType& column, const FitRules& rules) {
  switch (column.scalar) {
    case Scalar::kInt2:
    case Scalar::kInt4:
    case Scalar::kInt8:
      return ToInteger(InferType(column), rules);
    case Scalar::kOid:
      return Then(ToInteger(DataType::Int64(), rules), CastTo(DataType::String()));
    case Scalar::kNumeric:
      return ToNumeric(source, column, rules);
    case Scalar::kFloat4:
    case Scalar::kFloat8:
      return ToFloat(source, column.scalar, rules);
    case Scalar::kText:
      return Then(Spelled(source, column.delimiter), FromText(column, rules));
    default:
      return std::nullopt;
  }
}

std::optional<Fit> FitFor(const DataType& source, const PgType& column, const FitRules& rules);

std::optional<Fit> FromList(const DataType& source, PgType column, const FitRules& rules) {
  const DataType& item = source.children().front().type;
  column.dimensions = item.id() == Id::kList ? 1 : 0;
  const auto items = FitFor(item, column, rules);
  if (!items) return std::nullopt;
  const DataType type = DataType::List(items->type);
  return Fit{type, [type, items = *items](const ArrayPtr& values) {
               // A slice still holds the items of other rows, which taking its rows leaves behind.
               std::vector<int32_t> all(values->length());
               std::iota(all.begin(), all.end(), 0);
               const auto rows =
                   std::make_shared<arrow::Int32Array>(values->length(), arrow::Buffer::Wrap(all));
               const auto lists = CallKernel("array_take", {values, rows}).array()->Copy();
               lists->type = ToArrow(type);
               lists->child_data[0] = items.apply(arrow::MakeArray(lists->child_data[0]))->data();
               return arrow::MakeArray(lists);
             }};
}

std::optional<Fit> FitFor(const DataType& source, const PgType& column, const FitRules& rules) {
  const TypeFamily family = FamilyOf(source);
  const Scalar scalar = column.scalar;
  if (family == TypeFamily::kText || family == TypeFamily::kNull) return FromText(column, rules);
  if ((source.id() == Id::kList) != (column.dimensions > 0)) return std::nullopt;
  if (source.id() == Id::kList) return FromList(source, column, rules);
  if (family == TypeFamily::kExactNumber || family == TypeFamily::kFloat)
    return FromNumber(source, column, rules);
  if ((family == TypeFamily::kBool && scalar == Scalar::kBool) ||
      (family == TypeFamily::kBinary && scalar == Scalar::kBytea) ||
      (family == TypeFamily::kDate && scalar == Scalar::kDate)) {
    return CastTo(InferType(column));
  }
  const bool is_moment =
      scalar == Scalar::kDate || scalar == Scalar::kTimestamp || scalar == Scalar::kTimestampTz;
  if (family == TypeFamily::kTime
          ? scalar == Scalar::kTime
          : is_moment && (family == TypeFamily::kDate || family == TypeFamily::kTimestamp)) {
    return ToMoment(source, column, rules);
  }
  return std::nullopt;
}

}  // namespace

ValueFitter::ValueFitter(DataType type, std::function<ArrayPtr(const ArrayPtr&)> fit,
                         const PgType& column)
    : type_(std::move(type)), fit_(std::move(fit)) {
  const Scalar scalar = column.dimensions > 0 ? Scalar::kOther : column.scalar;
  const bool is_native = scalar != Scalar::kOther && type_.id() != Id::kString;
  // NOLINTBEGIN(*-prefer-member-initializer)
  is_binary_ = is_native || scalar == Scalar::kText || scalar == Scalar::kTextLike;
  has_one_spelling_ =
      is_native || scalar == Scalar::kText || scalar == Scalar::kEnum || scalar == Scalar::kUuid;
  // NOLINTEND(*-prefer-member-initializer)
}

std::optional<ValueFitter> ValueFitter::Make(const DataType& source, const PgType& column,
                                             const FitRules& rules) {
  auto fit = FitFor(source, column, rules);
  if (!fit) return std::nullopt;
  // The encoders put commas between the items of a list, and a box has those in it.
  if (source.id() == Id::kList && column.delimiter != ',')
    fit = Then(*fit, Spelled(fit->type, column.delimiter));
  return ValueFitter(std::move(fit->type), std::move(fit->apply), column);
}

}  // namespace tailrace::postgres
