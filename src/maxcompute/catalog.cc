#include "maxcompute/catalog.h"

#include <absl/time/clock.h>

#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "core/fail.h"

namespace tailrace::maxcompute {
namespace {

using nlohmann::json;

pugi::xml_document ParseXml(const Answer& answer, const char* root, const std::string& action) {
  pugi::xml_document document;
  if (!document.load_buffer(answer.body.data(), answer.body.size()) || !document.child(root)) {
    Fail(ErrorKind::kOther,
         "{} failed. The answer is not MaxCompute's; check that endpoint ends in /api.", action);
  }
  return document;
}

/// By the server's clock, if it tells.
bool IsFresh(int64_t modified_at, const Answer& answer) {
  absl::Time now;
  if (!absl::ParseTime("%a, %d %b %Y %H:%M:%S GMT", answer.headers.at("date"), &now, nullptr)) {
    now = absl::Now();
  }
  const int64_t seconds = absl::ToUnixSeconds(now);
  return modified_at >= seconds && modified_at <= seconds + 2;
}

std::string QuotedSpec(const Table& table, Names values) {
  for (std::string& value : values) value = fmt::format("'{}'", value);
  return table.Spell(values);
}

Partition ParsePartition(const pugi::xml_node& node, const Table& table) {
  Partition partition{.modified_at = node.child("LastModifiedTime").text().as_llong()};
  for (const pugi::xml_node& level : node.children("Column")) {
    partition.values.emplace_back(level.attribute("Value").value());
  }
  if (partition.values.size() != table.partition_columns.size()) {
    Fail(ErrorKind::kSchema, "The partition columns of {} have changed. Start the job again.",
         table.label);
  }
  return partition;
}

}  // namespace

std::string Table::Spell(const Names& values, std::string_view separator) const {
  Names levels;
  for (size_t i = 0; i < values.size(); ++i) {
    levels.push_back(partition_columns.at(i).name + '=' + values[i]);
  }
  return Join(levels, separator);
}

std::string Table::Label(const Names& values) const {
  return values.empty() ? label : label + ", partition " + Spell(values);
}

std::vector<Column> AllColumns(const Table& table) {
  std::vector<Column> all = table.columns;
  all.insert(all.end(), table.partition_columns.begin(), table.partition_columns.end());
  return all;
}

void CheckColumnsAreAmong(const Table& table, const std::vector<Column>& columns) {
  for (const Column& column : table.columns) {
    const int index = FindNamed(columns, column.name);
    if (index < 0 || InferType(columns[index]) != InferType(column)) {
      Fail(ErrorKind::kSchema, "The column '{}' of {} is no longer {}. Start the job again.",
           column.name, table.label, column.type.text);
    }
  }
}

std::vector<Column> ParseColumns(const json& columns) {
  std::vector<Column> parsed;
  for (const json& column : columns) {
    const json nullable = column.value("isNullable", column.value("nullable", json(true)));
    parsed.push_back({column.at("name"), StoredType::Parse(column.at("type").get<std::string>()),
                      nullable != false && nullable != "false"});
  }
  return parsed;
}

Table DescribeTable(Client& client) {
  const std::string action = "Describing " + client.label();
  const Answer answer = client.Call(client.Metadata({}), action);
  const pugi::xml_document xml = ParseXml(answer, "Table", action);
  Table table{client.label()};
  ReadJson(xml.child("Table").child_value("Schema"), action, [&](const json& schema) {
    if (schema.value("isVirtualView", false)) {
      Fail(ErrorKind::kUnsupported, "{} is a view, and MaxCompute transfers only tables.",
           table.label);
    }
    table.columns = ParseColumns(schema.at("columns"));
    if (table.columns.empty()) Fail(ErrorKind::kSchema, "{} has no columns.", table.label);
    table.partition_columns = ParseColumns(schema.value("partitionKeys", json::array()));
    table.whole = {.modified_at = schema.value("lastModifiedTime", int64_t{0}),
                   .bytes = schema.value("size", int64_t{-1}),
                   .rows = schema.value("recordNum", int64_t{-1})};
  });
  return table;
}

Names FindPrimaryKey(Client& client) {
  const std::string action = "Describing " + client.label();
  const pugi::xml_document xml =
      ParseXml(client.Call(client.Metadata({{"extended", ""}}), action), "Table", action);
  Names key;
  ReadJson(xml.child("Table").child_value("Schema"), action, [&](const json& schema) {
    const std::string reserved = schema.value("Reserved", "");
    if (!reserved.empty()) key = json::parse(reserved).value("PrimaryKey", Names());
  });
  return key;
}

std::vector<Partition> ListPartitions(Client& client, const Table& table, const Names& prefix) {
  const std::string action = "Listing the partitions of " + table.label;
  Request request =
      client.Metadata({{"partitions", ""}, {"expectmarker", "true"}, {"maxitems", "1000"}});
  if (!prefix.empty()) request.query["partition"] = QuotedSpec(table, prefix);

  std::vector<Partition> partitions;
  while (true) {
    const Answer answer = client.Call(request, action);
    const pugi::xml_document xml = ParseXml(answer, "Partitions", action);
    for (const pugi::xml_node& node : xml.child("Partitions").children("Partition")) {
      Partition partition = ParsePartition(node, table);
      if (std::equal(prefix.begin(), prefix.end(), partition.values.begin())) {
        partitions.push_back(std::move(partition));
      }
    }
    const std::string marker = xml.child("Partitions").child_value("Marker");
    if (marker.empty()) break;
    if (std::exchange(request.query["marker"], marker) == marker) {
      Fail(ErrorKind::kOther, "{} failed. MaxCompute sent the same page twice.", action);
    }
  }
  // A partition that is added while they are listed can push another onto a second page.
  std::ranges::sort(partitions, {}, &Partition::values);
  partitions.erase(std::ranges::unique(partitions, {}, &Partition::values).begin(),
                   partitions.end());
  return partitions;
}

std::optional<Partition> FindPartition(Client& client, const Table& table, const Names& values) {
  if (values.empty()) return DescribeTable(client).whole;
  const std::string action = "Describing " + table.Label(values);
  Answer answer;
  try {
    answer = client.Call(client.Metadata({{"partition", QuotedSpec(table, values)}}), action);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kNotFound) return std::nullopt;
    throw;
  }
  Partition partition{values};
  const pugi::xml_document xml = ParseXml(answer, "Partition", action);
  ReadJson(xml.child("Partition").child_value("Schema"), action, [&](const json& details) {
    partition.modified_at = details.at("lastModifiedTime");
    partition.bytes = details.value("partitionSize", int64_t{-1});
    partition.rows = details.value("partitionRecordNum", int64_t{-1});
  });
  partition.is_fresh = IsFresh(partition.modified_at, answer);
  return partition;
}

}  // namespace tailrace::maxcompute
