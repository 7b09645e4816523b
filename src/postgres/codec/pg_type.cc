#include "postgres/codec/pg_type.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/schema.h"
#include "postgres/codec/numeric.h"

namespace tailrace::postgres {
namespace {

constexpr auto kScalarByOid = std::to_array<std::pair<Oid, Scalar>>({
    {16, Scalar::kBool},          {17, Scalar::kBytea},     {19, Scalar::kTextLike},  // name
    {20, Scalar::kInt8},          {21, Scalar::kInt2},      {23, Scalar::kInt4},
    {25, Scalar::kText},          {26, Scalar::kOid},       {114, Scalar::kTextLike},   // json
    {700, Scalar::kFloat4},       {701, Scalar::kFloat8},   {1042, Scalar::kTextLike},  // char(n)
    {1043, Scalar::kText},                                                              // varchar
    {1082, Scalar::kDate},        {1083, Scalar::kTime},    {1114, Scalar::kTimestamp},
    {1184, Scalar::kTimestampTz}, {1700, Scalar::kNumeric}, {2950, Scalar::kUuid},
    {3802, Scalar::kJsonb},
});

DataType InferNumeric(int32_t modifier) {
  if (modifier < 0) return DataType::Decimal(DataType::kMaxDecimalPrecision, 18);
  const auto [precision, scale] = ShapeOfNumeric(modifier);
  const int digits = std::max(precision - std::min(scale, 0), scale);
  if (digits > DataType::kMaxDecimalPrecision) return DataType::String();
  return DataType::Decimal(digits, std::max(scale, 0));
}

DataType InferElement(const PgType& type) {
  const int fraction_digits = type.modifier < 0 ? 6 : type.modifier;
  switch (type.scalar) {
    case Scalar::kBool:
      return DataType::Bool();
    case Scalar::kInt2:
      return DataType::Int16();
    case Scalar::kInt4:
      return DataType::Int32();
    case Scalar::kInt8:
    case Scalar::kOid:
      return DataType::Int64();
    case Scalar::kNumeric:
      return InferNumeric(type.modifier);
    case Scalar::kFloat4:
      return DataType::Float32();
    case Scalar::kFloat8:
      return DataType::Float64();
    case Scalar::kBytea:
      return DataType::Binary();
    case Scalar::kDate:
      return DataType::Date();
    case Scalar::kTime:
      return DataType::Time(fraction_digits);
    case Scalar::kTimestamp:
      return DataType::Timestamp(fraction_digits);
    case Scalar::kTimestampTz:
      return DataType::TimestampLtz(fraction_digits);
    default:
      return DataType::String();
  }
}

TypeFamily FamilyOf(const PgType& type) {
  return type.scalar == Scalar::kNumeric ? TypeFamily::kExactNumber : FamilyOf(InferElement(type));
}

}  // namespace

Scalar ScalarOf(Oid type) {
  const auto* const found = std::ranges::find(kScalarByOid, type, &std::pair<Oid, Scalar>::first);
  return found == kScalarByOid.end() ? Scalar::kOther : found->second;
}

DataType InferType(const PgType& type) {
  DataType inferred = InferElement(type);
  for (int i = 0; i < type.dimensions; ++i) inferred = DataType::List(std::move(inferred));
  return inferred;
}

DataType ElementOf(const DataType& type) {
  return type.id() == DataType::Id::kList ? ElementOf(type.children().front().type) : type;
}

bool CanRead(const PgType& type, const DataType& declared) {
  if (FamilyOf(declared) == TypeFamily::kText) return true;
  if ((declared.id() == DataType::Id::kList) != (type.dimensions > 0)) return false;
  const TypeFamily family = FamilyOf(ElementOf(declared));
  return family == TypeFamily::kText || family == FamilyOf(type);
}

bool NeedsText(const PgType& type, const DataType& declared) {
  if (type.scalar == Scalar::kOther) return true;
  if (type.dimensions > 0 && declared.id() != DataType::Id::kList) return true;
  return FamilyOf(ElementOf(declared)) != FamilyOf(type);
}

}  // namespace tailrace::postgres
