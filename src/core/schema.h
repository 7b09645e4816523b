#pragma once

#include <string_view>

#include "core/text.h"
#include "tailrace/data_type.h"

namespace tailrace {

/// Types of one family differ only in their range or precision.
enum class TypeFamily : uint8_t {
  kNull,
  kBool,
  kExactNumber,
  kFloat,
  kText,
  kBinary,
  kDate,
  kTime,
  kTimestamp,
  kNested,
};

TypeFamily FamilyOf(const DataType& type);

Names NamesOf(const Schema& schema);

/// Throws, with a suggestion, if there is no such column.
int IndexOf(const Schema& schema, std::string_view name);
const Field& FieldOf(const Schema& schema, std::string_view name);

/// Throws if a name is empty or repeated.
void CheckNames(const Schema& schema);

/// A source's columns, with those of its key as NOT NULL. Throws if they are no valid table.
Schema KeyedBy(Schema schema, const Names& key);

}  // namespace tailrace
