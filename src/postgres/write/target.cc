#include "postgres/write/target.h"

#include <arrow/array.h>
#include <arrow/array/builder_base.h>
#include <arrow/record_batch.h>

#include <map>

#include "core/arrow_bridge.h"
#include "core/log.h"
#include "core/schema.h"
#include "core/shown_value.h"

namespace tailrace::postgres {
namespace {

using OnNull = TargetColumn::OnNull;

/// What the catalogue says that only a writer cares about.
struct Traits {
  Names with_default;
  Names numbered;
  Names always_numbered;
  bool has_insert_rule;
};

Traits ReadTraits(Connection& connection, const Table& table) {
  const Rows rows = connection.QueryCatalog(fmt::format(
      R"(WITH c AS (SELECT attname, attidentity, adbin, adrelid, typdefault
                    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
                      LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
                    WHERE attrelid = {0} AND attnum > 0)
      SELECT ARRAY(SELECT attname FROM c WHERE adrelid IS NOT NULL OR typdefault IS NOT NULL OR attidentity <> ''),
        ARRAY(SELECT attname FROM c WHERE attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%'),
        ARRAY(SELECT attname FROM c WHERE attidentity = 'a'),
        EXISTS (SELECT FROM pg_rewrite WHERE ev_class = {0} AND ev_type = '3'))",
      table.root().oid));
  Rows::Row row = rows[0];
  return {row.List(), row.List(), row.List(), row.Flag()};
}

bool LinksRows(Connection& connection, const Table& table) {
  if (table.root().kind == relkind::kView) return true;
  const Rows found = connection.QueryCatalog(fmt::format(
      R"(SELECT FROM pg_index WHERE indrelid = ANY ({0}) AND (indisunique OR indisexclusion)
           GROUP BY indrelid HAVING count(*) > 1 OR bool_or(indisexclusion)
         UNION SELECT FROM pg_constraint WHERE conrelid = ANY ({0}) AND confrelid = ANY ({0})
         UNION SELECT FROM pg_trigger
           WHERE tgrelid = ANY ({0}) AND NOT tgisinternal AND tgenabled <> 'D')",
      table.MemberOids()));
  return !found.empty();
}

OnNull ChooseOnNull(const Column& column, const WriteOptions& options, bool has_default) {
  // A NULL in a NOT NULL column fails before any conflict is seen.
  if (options.null_updates == NullUpdates::kLeaveColumnOut ||
      (options.null_updates == NullUpdates::kCoalesce && column.not_null)) {
    return OnNull::kKeep;
  }
  if (!options.fills_not_null || !column.not_null) return OnNull::kStore;
  return has_default ? OnNull::kDefault : OnNull::kZero;
}

/// Empty text, 0 or 1970-01-01, as a fitted value.
std::shared_ptr<arrow::Scalar> ZeroOf(const TargetColumn& column) {
  const auto type = ToArrow(column.fit.type());
  if (type->id() != arrow::Type::STRING) {
    const auto builder = Unwrap(arrow::MakeBuilder(type));
    Check(builder->AppendEmptyValue());
    return Unwrap(Unwrap(builder->Finish())->GetScalar(0));
  }
  static const std::map<TypeFamily, std::string> kTexts{
      {TypeFamily::kBool, "f"},     {TypeFamily::kExactNumber, "0"},
      {TypeFamily::kFloat, "0"},    {TypeFamily::kDate, "1970-01-01"},
      {TypeFamily::kTime, "00:00"}, {TypeFamily::kTimestamp, "epoch"},
      {TypeFamily::kNested, "{}"}};
  const auto found = kTexts.find(FamilyOf(InferType(column.stored.type)));
  return arrow::MakeScalar(found != kTexts.end() ? found->second : "");
}

std::string Excerpt(const arrow::Array& values) {
  constexpr int64_t kMostCharacters = 60;
  const std::string text = ToString(ShownValueAt(values, 0));
  size_t end = 0;
  for (int64_t left = kMostCharacters; end < text.size(); ++end) {
    if (CountCharacters({&text[end], 1}) == 1 && left-- == 0) break;
  }
  return ReplaceAll(text.substr(0, end), {"\0", 1}, "\\0") + (end < text.size() ? "..." : "");
}

bool HasEffect(RowKind kind, DeleteStrategy strategy) {
  if (kind == RowKind::kUpdateBefore) return strategy == DeleteStrategy::kStandard;
  return kind != RowKind::kDelete || strategy != DeleteStrategy::kIgnore;
}

}  // namespace

Target::Target(Connection& connection, Table described, WriteOptions given,
               const Names& declared_key, const WriteRequest& request, const JobConfig& config,
               bool may_link_rows)
    : table(std::move(described)),
      options(std::move(given)),
      replays(request.replays),
      only_inserts(request.change_mode == ChangeMode::kInsertOnly),
      rows_are_independent(!may_link_rows || !LinksRows(connection, table)) {
  connections = static_cast<int>(std::min(
      kMostConnections,
      options.connections.value_or(UsefulConnections(options.client, connection, config))));
  const Traits traits = ReadTraits(connection, table);
  takes_copy =
      !traits.has_insert_rule && !table.row_security && table.root().kind != relkind::kView;
  ChooseKey(declared_key, request, traits.with_default);

  for (const Field& field : request.schema) {
    if (table.ColumnNamed(field.name).generated) continue;
    TargetColumn& column = columns.emplace_back(TargetColumn{
        SentColumn::Bind(table, field, {config.time_zone, options.rounds, options.strips_nul})});
    schema.push_back({field.name, column.fit.type()});
    column.is_key = Contains(key, field.name);
    column.is_updatable = !Contains(traits.always_numbered, field.name);
    has_identity |= !column.is_updatable;
    if (column.is_key) {
      keys_have_one_spelling &= column.has_one_spelling();
    } else {
      column.on_null =
          ChooseOnNull(column.stored, options, Contains(traits.with_default, field.name));
    }
  }
  for (const Column& column : table.columns) {
    if (column.generated || Contains(traits.numbered, column.name)) continue;
    if (!Contains(NamesOf(schema), column.name)) absent.push_back(column.name);
  }
  if (columns.empty() || !ContainsAll(NamesOf(schema), key)) {
    Fail(ErrorKind::kSchema,
         "{} computes its key, or all of the frame's columns. Write the columns that they are "
         "computed from, with a primary_key among those.",
         table.label());
  }
  if (options.check) ColumnNamed(options.check->column);
  if (options.check && Contains(Names{">", "<", "<>"}, options.check->comparison) &&
      !only_inserts && options.deletes != DeleteStrategy::kIgnore) {
    LogWarning(
        fmt::format("A delete carries its row's last '{}', which does not pass "
                    "check_and_put_operator, so the row "
                    "stays in {}. To apply deletes, use an operator that allows equal values.",
                    options.check->column, table.label()));
  }
}

bool Target::deletes_rows() const {
  return !only_inserts && options.deletes != DeleteStrategy::kIgnore &&
         options.deletes != DeleteStrategy::kClearColumns;
}

void Target::ChooseKey(const Names& declared_key, const WriteRequest& request,
                       const Names& with_default) {
  table.CheckKey(declared_key);
  const UniqueKey* const unique = table.KeyWithin(declared_key);
  key = unique != nullptr ? unique->columns : declared_key;
  Names missing = key;
  std::erase_if(missing, [&](const auto& name) { return Contains(NamesOf(request.schema), name); });
  if (!ContainsAll(with_default, missing)) {
    Fail(ErrorKind::kSchema,
         "The frame lacks ({}) of the primary key of {}. Add that, or name another key in "
         "primary_key.",
         Join(missing), table.label());
  }
  if (!missing.empty()) key.clear();  // The server makes a new one for each row.
  label_ = key;
  if (options.mode == WriteMode::kBulkLoad) key.clear();

  if (!key.empty() && unique != nullptr && !unique->immediate) {
    Fail(ErrorKind::kSetup,
         "The key ({}) of {} is DEFERRABLE, and the server cannot upsert by such a key. Create it "
         "anew without that.",
         Join(key), table.label());
  }
  if (!key.empty()) return;
  if (!only_inserts && options.deletes != DeleteStrategy::kIgnore) {
    Fail(ErrorKind::kSetup,
         "This stream updates and deletes rows, and {} has no key among the frame's columns to "
         "find them by. Give the table a primary key, name a unique key in primary_key, or append "
         "every new row with delete_strategy='IGNORE_DELETE'.",
         table.label());
  }
  if (options.check || options.has_conflict_sql()) {
    Fail(ErrorKind::kSetup,
         "check_and_put_column and insert_conflict_* need a key, and {} has none among the frame's "
         "columns.",
         table.label());
  }
}

const TargetColumn& Target::ColumnNamed(const std::string& name) const {
  return columns[IndexOf(schema, name)];
}

SentRows Target::Select(const arrow::RecordBatch& rows, const Names& names) const {
  SentRows sent{{}, ColumnsNamed(rows, names)};
  for (const std::string& name : names) sent.columns.push_back(&ColumnNamed(name));
  return sent;
}

ChangeBatch Target::Fit(const ChangeBatch& changes) const {
  arrow::ArrayVector fitted;
  for (const TargetColumn& column : columns) fitted.push_back(FitColumn(column, changes));
  ChangeBatch all(arrow::RecordBatch::Make(ToArrow(schema), changes.num_rows(), fitted),
                  changes.kinds());
  if (changes.inserts_only()) return all;

  const arrow::ArrayVector keys = ColumnsNamed(*all.rows(), key);
  std::vector<int32_t> kept;
  for (int32_t row = 0, end = static_cast<int32_t>(all.num_rows()); row < end; ++row) {
    // No stored row has a key that is NULL, or that does not fit.
    const bool has_key =
        std::ranges::all_of(keys, [&](const ArrayPtr& part) { return part->IsValid(row); });
    if (has_key && HasEffect(all.kind(row), options.deletes)) kept.push_back(row);
  }
  return all.Take(kept);
}

ArrayPtr Target::FitColumn(const TargetColumn& column, const ChangeBatch& changes) const {
  const ArrayPtr given = changes.rows()->GetColumnByName(column.stored.name);
  const auto fit = [&](const ArrayPtr& values) { return column.fit(values); };
  ArrayPtr fitted = ConvertOrNull(given, fit);
  if (fitted->null_count() == 0) return fitted;

  const bool refuses_null =
      column.is_key ||
      (column.stored.not_null && column.on_null == OnNull::kStore && rows_are_independent);
  const bool may_fail = refuses_null || fitted->null_count() > given->null_count();
  for (int64_t row = 0; may_fail && row < fitted->length(); ++row) {
    if (fitted->IsValid(row) || IsRetraction(changes.kind(row)) ||
        (given->IsNull(row) && !refuses_null))
      continue;
    std::string why = "it cannot be NULL";
    try {
      column.fit(given->Slice(row, 1));
    } catch (const Error& error) {
      why = error.what();
    }
    FailRow(*changes.rows()->Slice(row, 1), {column.stored.name},
            fmt::format("{} cannot be stored as {}: {}.", Excerpt(*given->Slice(row)),
                        column.stored.type.name, why));
  }
  if (column.on_null != OnNull::kZero) return fitted;
  return CallKernel("coalesce", {fitted, ZeroOf(column)}).make_array();
}

void Target::FailRow(const arrow::RecordBatch& rows, const Names& culprits,
                     std::string_view why) const {
  const Names names = label_.empty() ? Names{rows.column_name(0)} : label_;
  Names values;
  for (const ArrayPtr& column : ColumnsNamed(rows, names)) values.push_back(Excerpt(*column));
  Fail(ErrorKind::kData, "{} refuses the row with ({}) = ({}){}. {}", table.label(), Join(names),
       Join(values),
       culprits.empty() ? "" : fmt::format(", for its column '{}'", Join(culprits, "' and '")),
       why);
}

}  // namespace tailrace::postgres
