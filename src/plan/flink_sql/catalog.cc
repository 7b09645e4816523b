#include "plan/flink_sql/catalog.h"

#include <absl/strings/ascii.h>

#include <array>

#include "plan/flink_sql/spelling.h"

namespace tailrace::flink_sql {
namespace {

/// A plain word, since Flink makes the names of operators and metrics from it.
std::string TableName(std::string label, const Names& taken) {
  constexpr size_t kLongest = 64;
  label.resize(std::min(label.size(), kLongest));
  std::ranges::replace_if(label, [](char symbol) { return !absl::ascii_isalnum(symbol); }, '_');
  std::string name = label;
  for (int number = 2; Contains(taken, name); ++number) name = fmt::format("{}_{}", label, number);
  return name;
}

}  // namespace

std::string Catalog::Add(const Source& source, bool is_dimension) {
  const std::pair use(&source, is_dimension);
  if (const auto known = sources_.find(use); known != sources_.end()) return known->second;
  const auto* const declared = dynamic_cast<const Declared*>(&source);
  if (declared == nullptr) {
    Refuse(
        fmt::format("the step '{}', which only this process can read", source.Describe({}).front()),
        "Load the rows into a table first, with execution.target set to local.");
  }
  return sources_[use] = AddTable(is_dimension ? declared->DeclareDimension() : declared->Declare(),
                                  source.properties().schema);
}

std::string Catalog::AddSink(const Sink& sink, Schema schema, Names key, bool reinserts) {
  const auto* const declared = dynamic_cast<const Declared*>(&sink);
  if (declared == nullptr) {
    Refuse(fmt::format("the write to '{}', which only this process can reach",
                       sink.Describe().front()),
           "Write a table, or set execution.target to local.");
  }
  Declaration table = declared->Declare();
  table.key = std::move(key);
  const bool is_flinks_own = table.connector == "print" || table.connector == "blackhole";
  if (reinserts && !is_flinks_own) table.options[kReinsertsOption] = "true";
  for (Field& field : schema) field.type = field.type.Nullable();
  return AddTable(table, schema);
}

std::string Catalog::AddFunction(Memory memory) {
  static constexpr auto kFunctions = std::to_array<std::pair<const char*, const char*>>(
      {{"TAILRACE_LAST_VALUE", "LastValue"},
       {"TAILRACE_LIVE_ROWS", "LiveRows"},
       {"TAILRACE_LAST_MATCHES", "LastMatches"}});
  const auto [name, java_class] = kFunctions.at(static_cast<size_t>(memory));
  if (!Has(memory)) {
    functions_.push_back(memory);
    statements_.push_back(fmt::format(
        "CREATE TEMPORARY SYSTEM FUNCTION {} AS 'tailrace.flink.runner.{}'", name, java_class));
  }
  return name;
}

std::string Catalog::AddTable(const Declaration& table, const Schema& schema) {
  const std::string name = SpellName(tables_.emplace_back(TableName(table.label, tables_)));
  Names columns;
  for (const auto& [column, type] : schema) {
    if (!IsSpellable(column)) {
      Refuse(fmt::format("a table with the column '{}'", column),
             "A name there has at most 256 bytes, and no control character.");
    }
    columns.push_back(fmt::format("{} {}{}", SpellName(column), SpellType(type),
                                  type.nullable() ? "" : " NOT NULL"));
  }
  if (!table.key.empty())
    columns.push_back(fmt::format("PRIMARY KEY ({}) NOT ENFORCED", SpellNames(table.key)));

  Names options{"'connector' = " + SpellText(table.connector)};
  for (const auto& [key, value] : table.options) {
    const bool is_secret = Contains(table.secrets, key);
    if (is_secret) secrets_.push_back(fmt::format("'{}' of {}", key, table.label));
    options.push_back(SpellText(key) + " = " + SpellText(is_secret ? "******" : value));
  }
  statements_.push_back(fmt::format("CREATE TEMPORARY TABLE {} (\n  {}\n) WITH (\n  {}\n)", name,
                                    Join(columns, ",\n  "), Join(options, ",\n  ")));
  return name;
}

}  // namespace tailrace::flink_sql
