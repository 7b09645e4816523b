#pragma once

#include <cstdint>
#include <string>

#include "postgres/sql.h"
#include "tailrace/data_type.h"

namespace tailrace::postgres {

/// The ways in which values are encoded, once domains and arrays are peeled off.
enum class Scalar : uint8_t {
  kOther,  ///< Read only as text.
  kBool,
  kInt2,
  kInt4,
  kInt8,
  kOid,
  kNumeric,
  kFloat4,
  kFloat8,
  kText,
  kTextLike,  ///< Sent as text is, but compared by other rules.
  kEnum,
  kJsonb,
  kUuid,
  kBytea,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
};

Scalar ScalarOf(Oid type);

struct PgType {
  /// As the catalogue spells it, for messages.
  std::string name;
  Scalar scalar = Scalar::kOther;
  int32_t modifier = -1;
  /// Zero for a scalar. PostgreSQL does not hold an array to its declared dimensions.
  int dimensions = 0;
  /// Between the elements of an array's text.
  char delimiter = ',';
};

/// The type that `schema="infer"` gives.
DataType InferType(const PgType& type);

/// True if `declared` is of the same family as `type`, or is text.
bool CanRead(const PgType& type, const DataType& declared);

/// True if the value has to be sent in text format to be read as `declared`.
bool NeedsText(const PgType& type, const DataType& declared);

/// What is left of a type when its lists are peeled off.
DataType ElementOf(const DataType& type);

}  // namespace tailrace::postgres
