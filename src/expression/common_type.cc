#include "core/schema.h"
#include "expression/builtins/decimal.h"
#include "expression/resolve.h"

namespace tailrace {
namespace {

using Id = DataType::Id;

bool IsMoment(const DataType& type) {
  return type.id() == Id::kDate || FamilyOf(type) == TypeFamily::kTimestamp;
}

/// `wide` is the later of the two in the order of `Id`.
DataType CommonNumber(const DataType& narrow, const DataType& wide) {
  if (wide.id() != Id::kDecimal) return wide;
  if (FamilyOf(narrow) == TypeFamily::kFloat) return DataType::Float64();
  const DataType other = AsDecimal(narrow);
  const int whole = std::max(WholeDigits(other), WholeDigits(wide));
  const int scale =
      std::min(std::max(other.scale(), wide.scale()), DataType::kMaxDecimalPrecision - whole);
  return DataType::Decimal(whole + scale, scale);
}

std::optional<DataType> CommonNested(const DataType& left, const DataType& right) {
  if (NamesOf(left.children()) != NamesOf(right.children())) return std::nullopt;
  std::vector<Field> children = left.children();
  for (size_t i = 0; i < children.size(); ++i) {
    const auto common = CommonType(children[i].type, right.children()[i].type);
    if (!common) return std::nullopt;
    children[i].type = *common;
  }
  if (left.id() == Id::kList) return DataType::List(children[0].type);
  if (left.id() == Id::kMap) return DataType::Map(children[0].type, children[1].type);
  return DataType::Struct(std::move(children));
}

std::optional<DataType> CommonNullable(const DataType& narrow, const DataType& wide) {
  if (narrow == wide || narrow.id() == Id::kNull) return wide;
  if (IsNumber(narrow) && IsNumber(wide)) return CommonNumber(narrow, wide);
  const int precision = std::max(narrow.precision(), wide.precision());
  if (IsMoment(narrow) && IsMoment(wide)) {
    return wide.id() == Id::kTimestamp ? DataType::Timestamp(precision)
                                       : DataType::TimestampLtz(precision);
  }
  if (FamilyOf(narrow) != FamilyOf(wide)) return std::nullopt;
  switch (FamilyOf(wide)) {
    case TypeFamily::kText:
      return DataType::String();
    case TypeFamily::kBinary:
      return DataType::Binary();
    case TypeFamily::kTime:
      return DataType::Time(precision);
    default:
      return narrow.id() == wide.id() ? CommonNested(narrow, wide) : std::nullopt;
  }
}

}  // namespace

std::optional<DataType> CommonType(const DataType& left, const DataType& right) {
  const auto [narrow, wide] = std::ranges::minmax(left, right, {}, &DataType::id);
  auto common = CommonNullable(narrow.Nullable(), wide.Nullable());
  if (!common || left.nullable() || right.nullable()) return common;
  return common->NotNull();
}

}  // namespace tailrace
