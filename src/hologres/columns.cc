#include "hologres/columns.h"

namespace tailrace::hologres {
namespace {

bool IsInBinlog(const postgres::Column& column) {
  return column.type.scalar != postgres::Scalar::kOther || IsTimeWithZone(column.type);
}

/// Gives the column's position in `stored`, where it is added if need be.
int Store(const Read& read, const Table& table, const std::string& name,
          std::vector<WireColumn>& stored) {
  const auto found =
      std::ranges::find(stored, name, [](const auto& one) { return one.declared.name; });
  if (found != stored.end()) return static_cast<int>(found - stored.begin());
  const postgres::Column* const column = table.FindColumn(name);
  if (column == nullptr) Fail(ErrorKind::kSchema, "{} has no column '{}'.", table.label(), name);
  if (read.options.stream && !IsInBinlog(*column)) {
    Fail(ErrorKind::kSetup,
         "The column '{}' of {} is {}, which the binlog carries in a private form. Leave it out, "
         "with columns= or select(), or read with binlog=False.",
         name, table.label(), column->type.name);
  }
  stored.push_back({{name, InferType(column->type)}, column->type, postgres::Format::kBinary});
  return static_cast<int>(stored.size() - 1);
}

}  // namespace

bool IsTimeWithZone(const postgres::PgType& type) {
  return type.scalar == postgres::Scalar::kOther && type.name.starts_with("time") &&
         !type.name.starts_with("timestamp") && type.name.ends_with(" with time zone");
}

int PaddedLength(const postgres::PgType& type) {
  return type.scalar == postgres::Scalar::kTextLike ? std::max(0, type.modifier - 4) : 0;
}

Columns::Columns(const Read& read, const Table& table) : requested(read.Bind(table)) {
  const auto store = [&](const std::string& name) { return Store(read, table, name, stored); };
  for (const std::string& name : PhysicalNames(requested)) store(name);

  if (read.options.stream) {
    const auto is_in_binlog = [&](const std::string& name) {
      return IsInBinlog(*table.FindColumn(name));
    };
    const postgres::UniqueKey* const primary = table.primary_key();
    if (primary != nullptr && std::ranges::all_of(primary->columns, is_in_binlog)) {
      for (const std::string& name : primary->columns) key.push_back(store(name));
    }
    if (read.options.stream->mode == postgres::ChangeLogMode::kUpsert) {
      for (const std::string& name : read.declared_key) upsert_key.push_back(store(name));
    }
    for (const std::string& name : read.hologres.logical_partitions.columns) store(name);
  }
  if (stored.empty() && !table.columns.empty()) {
    const auto carried = std::ranges::find_if(table.columns, IsInBinlog);
    store((carried != table.columns.end() ? *carried : table.columns.front()).name);
  }
}

Schema Columns::StoredSchema() const {
  Schema schema;
  for (const WireColumn& column : stored) schema.push_back(column.declared);
  return schema;
}

std::string Columns::Numbers(const Table& table) const {
  Names numbers;
  for (const WireColumn& column : stored)
    numbers.push_back(fmt::format("#{}", table.FindColumn(column.declared.name)->number));
  return Join(numbers, " ");
}

std::string Columns::Signature() const {
  Names parts;
  for (const Field& field : StoredSchema())
    parts.push_back(field.name + ' ' + field.type.ToString());
  return Join(parts);
}

}  // namespace tailrace::hologres
