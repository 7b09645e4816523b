#include "postgres/key_lookup.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "connector/key_set.h"
#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "postgres/client/server_error.h"
#include "postgres/push_down.h"
#include "postgres/scan/scan_query.h"

namespace tailrace::postgres {
namespace {

SentRows Slice(SentRows rows, int64_t first, int64_t count) {
  for (ArrayPtr& values : rows.values) values = values->Slice(first, count);
  return rows;
}

ChangeBatch KeysWithoutRows(const ChangeBatch& keys, const ChangeBatch& rows) {
  const KeySet found(ColumnsNamed(*rows.rows(), keys.rows()->schema()->field_names()));
  const std::vector<int32_t> numbers = found.Find(keys.rows()->columns());
  std::vector<int32_t> missing;
  for (int32_t row = 0; row < std::ssize(numbers); ++row) {
    if (numbers[row] == kNoRow) missing.push_back(row);
  }
  return keys.Take(missing);
}

/// Matches more than the keys, but each row once. Under a loose collation, the server repeats a row
/// for each of the keys in an IN that it equals.
std::string MatchEachColumn(const SentRows& keys, Statement& statement) {
  Names conditions;
  for (size_t i = 0; i < keys.columns.size(); ++i)
    conditions.push_back(SentRows{{keys.columns[i]}, {keys.values[i]}}.AddAsSet(statement));
  return Join(conditions, " AND ");
}

class PostgresLookup final : public KeyLookup {
 public:
  PostgresLookup(const TableRead& read, Connection& connection, const Names& key)
      : KeyLookup(read, read.Describe(connection), key) {
    const std::vector<BoundColumn> columns = read.Bind(table_);
    for (const BoundColumn& column : columns) {
      selection_.items.push_back(SelectItem(column.wire));
      selection_.wire.push_back(column.wire);
      selection_.types.push_back(column.wire.format == Format::kText
                                     ? kTextOid
                                     : table_.ColumnNamed(column.name()).base_type_oid);
    }
    if (pushes_filters()) {
      std::ranges::copy(
          TranslateFilters(read.request.filters, columns, TextComparisonsOf(connection)),
          std::back_inserter(selection_.conditions));
    }
  }

 protected:
  // With an index there is nothing to decide, so the keys are hidden from the planner. It would
  // spend time on each, and take many of them for a reason to read the whole table.
  std::string MatchKeys(const SentRows& keys, Statement& statement) const override {
    if (std::ranges::any_of(
            keys.columns, [](const SentColumn* one) { return one->stored.is_loosely_collated; })) {
      return "WHERE " + MatchEachColumn(keys, statement);
    }
    const bool is_single = keys.columns.size() == 1;
    const auto suits = [&](const SentColumn* column) {
      return column->stored.type.dimensions == 0 && (is_single || column->has_one_spelling());
    };
    if (unique_key_.empty() || !std::ranges::all_of(keys.columns, suits))
      return "WHERE " + keys.AddAsSet(statement);
    Names arrays;
    Names aliases;
    for (const SentColumn* column : keys.columns) {
      arrays.push_back(fmt::format("(SELECT {})::{}[]",
                                   column->AddAsArray(*keys.values[arrays.size()], statement),
                                   column->stored.base_type_name));
      aliases.push_back(fmt::format("tailrace_key_{}", arrays.size()));
    }
    if (is_single) return fmt::format("WHERE {} = ANY({})", keys.NameList(), arrays.front());
    // IN would hash the keys, and lose their order.
    return fmt::format("JOIN (SELECT unnest({0})) tailrace_keys ({1}) ON ({2}) = ({1})",
                       Join(arrays, "), unnest("), Join(aliases), keys.NameList());
  }
};

}  // namespace

KeyLookup::KeyLookup(TableRead read, Table table, const Names& key)
    : read_(std::move(read)),
      table_(std::move(table)),
      client_(read_.options.LookupClient(read_.context.stop)) {
  for (const std::string& name : key) {
    key_.push_back(SentColumn::Bind(table_, FieldOf(read_.request.columns, name),
                                    {read_.context.config.time_zone}));
  }
  if (!table_.restriction.empty()) selection_.conditions.push_back(table_.restriction);
  if (const UniqueKey* const unique = table_.KeyWithin(key)) unique_key_ = unique->columns;
  if (read_.options.lookup.inserts_misses && unique_key_.empty()) {
    Fail(ErrorKind::kSetup,
         "lookup_insert_if_not_exists needs a join by a unique key of {}, and ({}) is none.",
         table_.label(), Join(key));
  }
}

ChangeBatch KeyLookup::Fetch(const ChangeBatch& keys) {
  std::vector<ChangeBatch> parts = keys.Chop(MostKeys(Fit(keys.Slice(0, 0))));
  for (ChangeBatch& part : parts) part = FetchSome(part);
  return ChangeBatch::Concatenate(parts);
}

ChangeBatch KeyLookup::FetchSome(const ChangeBatch& keys) {
  ChangeBatch found = SelectReadable(Fit(keys));
  if (!read_.options.lookup.inserts_misses) return found;
  const ChangeBatch missing = KeysWithoutRows(keys, found);
  if (missing.num_rows() == 0) return found;

  const SentRows fitted = Fit(missing);
  if (fitted.size() > 0) Insert(fitted);
  const ChangeBatch added = Select(fitted);
  if (const ChangeBatch lost = KeysWithoutRows(missing, added); lost.num_rows() > 0) {
    Names values;
    for (const ArrayPtr& part : lost.rows()->columns())
      values.push_back(ToString(ValueAt(*part, 0)));
    Fail(ErrorKind::kData,
         "lookup_insert_if_not_exists could not add ({}) = ({}) to {}, whose columns cannot hold "
         "that key as it is.",
         Join(lost.rows()->schema()->field_names()), Join(values), table_.label());
  }
  return ChangeBatch::Concatenate(std::array{found, added});
}

// A key that its columns cannot hold is not in the table.
SentRows KeyLookup::Fit(const ChangeBatch& keys) const {
  SentRows fitted;
  arrow::FieldVector fields;
  for (const SentColumn& column : key_) {
    fitted.columns.push_back(&column);
    fitted.values.push_back(
        ConvertOrNull(keys.rows()->GetColumnByName(column.stored.name), column.fit));
    fields.push_back(arrow::field("", fitted.values.back()->type()));
  }
  if (std::ranges::any_of(fitted.values, &arrow::Array::null_count)) {
    const auto rows =
        arrow::RecordBatch::Make(arrow::schema(fields), keys.num_rows(), fitted.values);
    fitted.values = CallKernel("drop_null", {rows}).record_batch()->columns();
  }
  return fitted;
}

// Nor is one that the server cannot read as a value of those columns.
ChangeBatch KeyLookup::SelectReadable(const SentRows& keys) {
  try {
    return Select(keys);
  } catch (const ServerError& error) {
    if (error.kind() != ErrorKind::kData || AreReadable(keys)) throw;
  }
  const int64_t half = keys.size() / 2;
  if (half == 0) return Select(Slice(keys, 0, 0));
  return ChangeBatch::Concatenate(std::array{SelectReadable(Slice(keys, 0, half)),
                                             SelectReadable(Slice(keys, half, keys.size()))});
}

bool KeyLookup::AreReadable(const SentRows& keys) const {
  Statement statement;
  statement.sql = keys.AddAsQuery(statement);
  try {
    client_.WithConnection([&](Connection& connection) { connection.Execute(statement); });
    return true;
  } catch (const ServerError& error) {
    if (error.kind() != ErrorKind::kData) throw;
    return false;
  }
}

ChangeBatch KeyLookup::Select(const SentRows& keys) {
  if (keys.size() == 0) return Decode({});
  Statement statement;
  Names conditions = selection_.conditions;
  conditions.insert(conditions.begin(), MatchKeys(keys, statement));
  statement.sql = fmt::format("SELECT {} FROM {} {}", Join(selection_.items), table_.root().name,
                              Join(conditions, " AND "));
  const bool has_text = std::ranges::any_of(
      selection_.wire, [](const WireColumn& column) { return column.format == Format::kText; });
  return Decode(client_.NewBackoff().Run([&] {
    const Lease connection = Connect();
    return has_text ? RunInTransaction(*connection, statement)
                    : connection->Execute(statement, Format::kBinary);
  }));
}

void KeyLookup::Insert(const SentRows& keys) {
  Statement statement;
  statement.sql =
      fmt::format("INSERT INTO {} ({}) {} ON CONFLICT ({}) DO NOTHING", table_.root().name,
                  keys.NameList(), ListKeys(keys, statement), QuoteIdentifiers(unique_key_));
  client_.NewBackoff().Run([&] { RunInTransaction(*Connect(), statement); });
}

Rows KeyLookup::RunInTransaction(Connection& connection, const Statement& statement) const {
  connection.Query("BEGIN ISOLATION LEVEL READ COMMITTED;" + TextOutputSettings("SET LOCAL"));
  try {
    Rows rows = connection.Execute(statement, Format::kBinary);
    connection.Query("COMMIT");
    return rows;
  } catch (const ServerError& error) {
    if (error.kind() == ErrorKind::kData)
      connection.Query("ROLLBACK");  // So that the pool keeps it.
    throw;
  }
}

ChangeBatch KeyLookup::Decode(const Rows& rows) const {
  Schema schema;
  for (const WireColumn& column : selection_.wire) {
    if (rows.exists() &&
        rows.TypeOf(static_cast<int>(schema.size())) != selection_.types[schema.size()]) {
      Fail(ErrorKind::kSchema,
           "The column '{}' of {} changed its type while it was being looked up. Start the job "
           "again.",
           column.declared.name, table_.label());
    }
    schema.push_back(column.declared);
  }
  if (rows.empty())
    return ChangeBatch(Unwrap(arrow::RecordBatch::MakeEmpty(ToArrow(read_.request.columns))));
  RowDecoder decoder(table_.label(), selection_.wire, read_.context.config.time_zone, std::nullopt);
  decoder.TreatMisfitsAs(BadRows(read_.context));
  for (int row = 0, end = rows.size(); row < end; ++row) {
    rows.CopyRow(row, decoder.StageRow());
    if (decoder.should_flush()) decoder.Flush();
  }
  return Conform(ChangeBatch::Concatenate(decoder.Finish()));
}

std::unique_ptr<LookupReader> OpenLookup(const TableRead& read, const Names& key) {
  return read.options.LookupClient(read.context.stop).WithConnection([&](Connection& connection) {
    return std::make_unique<PostgresLookup>(read, connection, key);
  });
}

}  // namespace tailrace::postgres
