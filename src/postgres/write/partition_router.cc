#include "postgres/write/partition_router.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <map>

#include "connector/key_set.h"
#include "core/hash.h"
#include "core/row_bytes.h"
#include "core/schema.h"
#include "postgres/catalog.h"
#include "postgres/client/server_error.h"
#include "postgres/codec/encoder.h"
#include "postgres/partitions.h"

namespace tailrace::postgres {
namespace {

/// As Hologres names them, so that its automatic partitioning takes the partition for its own.
std::string UsualName(const Table& table, const Column& column, const std::string& value) {
  const bool has_dashes = std::ranges::any_of(table.members, [&](const Member& member) {
    return Contains(member.table.substr(std::min(member.table.size(), table.name.size())), '-');
  });
  const bool drops_dashes = column.type.scalar == Scalar::kDate && !has_dashes;
  return fmt::format("{}_{}", table.name, drops_dashes ? ReplaceAll(value, "-", "") : value);
}

// Creating a partition waits for every reader of the parent, which may be this very job, and holds
// up all later ones. Attaching one does not, but a stream of the parent cannot tell that it was
// empty.
void CreateOrAttach(Connection& connection, const std::string& parent, const std::string& child,
                    const std::string& bound) {
  try {
    connection.Query(fmt::format(
        "SET LOCAL lock_timeout = '1s'; CREATE TABLE {} PARTITION OF {} {}", child, parent, bound));
  } catch (const ServerError& error) {
    if (error.kind() != ErrorKind::kTimedOut) throw;
    connection.Query(
        fmt::format("CREATE TABLE {0} (LIKE {1} INCLUDING DEFAULTS INCLUDING CONSTRAINTS INCLUDING "
                    "GENERATED INCLUDING STORAGE); "
                    "ALTER TABLE {1} ATTACH PARTITION {0} {2}",
                    child, parent, bound));
  }
}

void CreatePartition(Connection& connection, const Table& table, const Column& column,
                     const std::string& value, bool may_attach) {
  constexpr size_t kLongestName = 63;
  const auto create = [&](const std::string& name) {
    const std::string child = QuoteTable(table.schema, name);
    const std::string bound = fmt::format("FOR VALUES IN ({})", QuoteLiteral(value));
    if (may_attach) {
      CreateOrAttach(connection, table.root().name, child, bound);
    } else {
      connection.Query(
          fmt::format("CREATE TABLE {} PARTITION OF {} {}", child, table.root().name, bound));
    }
  };
  const std::string name = UsualName(table, column, value);
  try {
    if (name.size() <= kLongestName) {
      create(name);
      return;
    }
  } catch (const ServerError& error) {
    if (error.code() != sqlstate::kDuplicateTable) throw;
  }
  create(fmt::format("partition_{:016x}", StableHash(table.name + '\0' + value)));
}

}  // namespace

PartitionRouter::PartitionRouter(const Target& target, const Client& client, bool splits)
    : target_(target), client_(client), splits_(splits) {
  if (target.table.root().kind != relkind::kPartitioned ||
      !(splits || target.options.creates_partitions))
    return;
  const Rows found = client.WithConnection([&](Connection& connection) {
    return connection.QueryCatalog(
        fmt::format("SELECT attname FROM pg_partitioned_table JOIN pg_attribute ON attrelid = "
                    "partrelid AND attnum = partattrs[0] "
                    "WHERE partrelid = {} AND partstrat = 'l' AND partdefid = 0",
                    target.table.root().oid));
  });
  if (!found.empty() && Contains(NamesOf(target.schema), found[0].Text()))
    column_ = &target.ColumnNamed(found[0].Text());
}

std::vector<Operation> PartitionRouter::Route(const Operation& operation) {
  const bool deletes = operation.action == Operation::Action::kDelete;
  if (column_ == nullptr || (deletes && !splits_)) return {operation};
  const KeySet values(ColumnsNamed(*operation.rows, {column_->stored.name}));
  RowEncoder bytes_of(ColumnsNamed(*operation.rows, {column_->stored.name}));
  Names partitions(values.size());
  {
    const std::scoped_lock lock(mutex_);
    std::vector<int32_t> unknown;
    for (int32_t value = 0; value < values.size(); ++value) {
      const auto known =
          partition_by_value_.find(std::string(bytes_of(values.first_rows()[value])));
      known != partition_by_value_.end() ? void(partitions[value] = known->second)
                                         : unknown.push_back(values.first_rows()[value]);
    }
    if (!unknown.empty()) {
      const ArrayPtr wanted =
          TakeRows(operation.rows, unknown)->GetColumnByName(column_->stored.name);
      const Names found = client_.WithConnection([&](Connection& connection) {
        return Resolve(connection, wanted, target_.options.creates_partitions && !deletes);
      });
      for (size_t i = 0; i < unknown.size(); ++i) {
        const int32_t value = values.numbers()[unknown[i]];
        partitions[value] = found[i];
        if (!found[i].empty())
          partition_by_value_.emplace(bytes_of(values.first_rows()[value]), found[i]);
      }
    }
  }
  if (!splits_) return {operation};

  // A row that has no partition cannot be there to delete, and the parent refuses to add it.
  std::map<std::string, std::vector<int32_t>> rows_by_table;
  for (int32_t row = 0; row < operation.rows->num_rows(); ++row) {
    const int32_t value = values.numbers()[row];
    const bool has_partition = value != kNoRow && !partitions[value].empty();
    if (has_partition || !deletes)
      rows_by_table[has_partition ? partitions[value] : operation.table].push_back(row);
  }
  std::vector<Operation> routed;
  for (const auto& [table, rows] : rows_by_table)
    routed.push_back({operation.action, table, TakeRows(operation.rows, rows)});
  return routed;
}

void PartitionRouter::Forget() {
  const std::scoped_lock lock(mutex_);
  partition_by_value_.clear();
}

Names PartitionRouter::Resolve(Connection& connection, const ArrayPtr& values, bool creates) const {
  const auto describe = [&] {
    return DescribeTable(connection, {target_.table.root().name},
                         target_.options.client.metadata_ttl);
  };
  const Table table = describe();
  Names partitions = Find(connection, table, values);
  if (!creates || !Contains(partitions, "")) return partitions;
  for (int64_t i = 0; i < values->length(); ++i) {
    if (!partitions[i].empty()) continue;
    try {
      CreatePartition(connection, table, column_->stored,
                      EncodeText(*values, column_->fit.type(), i).value(), /*may_attach=*/!splits_);
    } catch (const ServerError& error) {
      // Another writer may have been first.
      if (Backoff::MayPass(error) || Find(connection, describe(), values->Slice(i, 1))[0].empty())
        throw;
    }
  }
  return Find(connection, describe(), values);
}

// The server judges, as only it knows when two values are equal.
Names PartitionRouter::Find(Connection& connection, const Table& table,
                            const ArrayPtr& values) const {
  Names partitions(values->length());
  std::string cases;
  for (const auto& [oid, bound] : ReadPartitionBounds(connection, table)) {
    if (table.FindMember(oid) != nullptr)
      cases += fmt::format(" WHEN {} THEN {}", bound.condition, oid);
  }
  if (cases.empty()) return partitions;
  Statement statement;
  const std::string position = column_->stored.name == "n" ? "m" : "n";
  statement.sql = fmt::format(
      "SELECT {0}, CASE{1} ELSE 0 END FROM (SELECT generate_series(0, {2}) AS {0}, {3} AS {4}) v",
      position, cases, values->length() - 1, column_->AddAsRows(*values, statement),
      column_->Quoted());
  for (Rows::Row row : connection.Execute(statement)) {
    std::string& partition = partitions.at(row.Number<size_t>());
    if (const Member* member = table.FindMember(row.Number<Oid>())) partition = member->name;
  }
  return partitions;
}

}  // namespace tailrace::postgres
