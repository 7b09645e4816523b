#include "core/schema.h"

#include <set>

#include "core/fail.h"

namespace tailrace {

TypeFamily FamilyOf(const DataType& type) {
  using enum DataType::Id;
  switch (type.id()) {
    case kNull:
      return TypeFamily::kNull;
    case kBool:
      return TypeFamily::kBool;
    case kInt8:
    case kInt16:
    case kInt32:
    case kInt64:
    case kDecimal:
      return TypeFamily::kExactNumber;
    case kFloat32:
    case kFloat64:
      return TypeFamily::kFloat;
    case kString:
    case kFixedSizeString:
      return TypeFamily::kText;
    case kBinary:
    case kFixedSizeBinary:
      return TypeFamily::kBinary;
    case kDate:
      return TypeFamily::kDate;
    case kTime:
      return TypeFamily::kTime;
    case kTimestamp:
    case kTimestampLtz:
      return TypeFamily::kTimestamp;
    default:
      return TypeFamily::kNested;
  }
}

Names NamesOf(const Schema& schema) {
  Names names;
  for (const Field& field : schema) names.push_back(field.name);
  return names;
}

int IndexOf(const Schema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema, name, &Field::name);
  if (found == schema.end()) {
    Fail(ErrorKind::kInvalidArgument, "There is no column '{}' among ({}).{}", name,
         Join(NamesOf(schema)), SuggestNearest(name, NamesOf(schema)));
  }
  return static_cast<int>(found - schema.begin());
}

const Field& FieldOf(const Schema& schema, std::string_view name) {
  return schema[IndexOf(schema, name)];
}

void CheckNames(const Schema& schema) {
  std::set<std::string_view> seen;
  for (const Field& field : schema) {
    if (field.name.empty() || Contains(field.name, '\0')) {
      Fail(ErrorKind::kInvalidArgument, "A column's name cannot be empty or hold a NUL character.");
    }
    if (!seen.insert(field.name).second) {
      Fail(ErrorKind::kInvalidArgument, "The column name '{}' is used twice; give one an alias.",
           field.name);
    }
  }
}

Schema KeyedBy(Schema schema, const Names& key) {
  if (schema.empty()) Fail(ErrorKind::kInvalidArgument, "The schema needs at least one column.");
  CheckNames(schema);
  for (const std::string& name : key) {
    DataType& type = schema[IndexOf(schema, name)].type;
    type = type.NotNull();
  }
  return schema;
}

}  // namespace tailrace
