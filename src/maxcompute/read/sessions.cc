#include "maxcompute/read/sessions.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/log.h"
#include "core/schema.h"
#include "maxcompute/read/predicate.h"

namespace tailrace::maxcompute {
namespace {

using nlohmann::json;

bool NeedsNanoseconds(const DataType& type) {
  if (FamilyOf(type) == TypeFamily::kTimestamp) return type.precision() > 6;
  return std::ranges::any_of(type.children(), NeedsNanoseconds, &Field::type);
}

/// Nanoseconds end with the year 2262, so microseconds are asked for where they are declared.
const char* TimestampUnit(const Read& read, const Table& table) {
  const auto needs_nanoseconds = [&](const Field& field) {
    const int index = FindNamed(table.columns, field.name);
    return index >= 0 && NeedsNanoseconds(InferType(table.columns[index])) &&
           (NeedsNanoseconds(field.type) || FamilyOf(field.type) == TypeFamily::kText);
  };
  if (std::ranges::any_of(read.request.columns, needs_nanoseconds)) return "nano";
  for (const Column& column : table.columns) {
    if (FindNamed(read.request.columns, column.name) < 0 || !NeedsNanoseconds(InferType(column))) {
      continue;
    }
    LogWarning(fmt::format(
        "The Storage API drops any digits below a microsecond from the column '{}' of {}. To keep "
        "them declare a precision of 9, and to have them checked leave out use_arrow.",
        column.name, table.label));
  }
  return "micro";
}

}  // namespace

ReadSession OpenDownload(Client& client, const Table& table, const Names& partition) {
  const std::string action = "Opening a download of " + table.Label(partition);
  const std::string spec = table.Spell(partition);
  Request request = client.Tunnel("POST", "", spec, {{"downloads", ""}, {"asyncmode", "true"}});
  ReadSession session;
  bool is_ready = false;
  const auto read = [&](const json& answer) {
    session.id = answer.at("DownloadID");
    const std::string status = AsciiLower(answer.at("Status").get<std::string>());
    if (status == "initiating") return;
    if (status != "normal") Fail(ErrorKind::kOther, "{} failed. Its status is {}.", action, status);
    session.size = answer.at("RecordCount");
    CheckColumnsAreAmong(table, ParseColumns(answer.at("Schema").at("columns")));
    is_ready = true;
  };
  const auto ask = [&] {
    client.CallForJson(request, action, read);
    request = client.Tunnel("GET", "", spec, {{"downloadid", session.id}});
    return is_ready;
  };
  Await(ask, kSessionPatience, action, client.stop());
  return session;
}

ReadSession OpenStorageRead(Client& client, const Read& read, const Table& table,
                            const std::vector<Partition>& partitions) {
  Names specs;
  for (const Partition& one : partitions) {
    if (!one.values.empty()) specs.push_back(table.Spell(one.values, "/"));
  }
  const std::string body = json{
      {"RequiredDataColumns", NamesOf(table.columns)},
      {"RequiredPartitionColumns", NamesOf(table.partition_columns)},
      {"RequiredPartitions", specs},
      {"RequiredBucketIds", json::array()},
      {"SplitOptions",
       {{"SplitMode", "Size"},
        {"SplitNumber", read.options.split_bytes},
        {"CrossPartition", true}}},
      {"SplitMaxFileNum", 0},
      {"ArrowOptions", {{"TimestampUnit", TimestampUnit(read, table)}, {"DatetimeUnit", "milli"}}},
      {"FilterPredicate",
       FilterPredicate(read.request,
                       table)}}.dump();
  const HttpFields query{{"session_type", "batch_read"}};
  Request request = client.Storage("POST", "/sessions", query);
  request.headers["Content-Type"] = "application/json";
  request.body = body;

  const std::string action = "Opening a Storage API session of " + table.label;
  ReadSession session{.size = -1};
  const auto read_answer = [&](const json& answer) {
    session.id = answer.at("SessionId");
    const std::string status = AsciiUpper(answer.at("SessionStatus").get<std::string>());
    if (status == "INIT") return;
    if (status == "NORMAL") session.size = answer.at("SplitsCount");
    if (session.size >= 0) return;
    Fail(ErrorKind::kOther, "{} failed. Its status is {}: {}", action, status,
         answer.value("Message", ""));
  };
  const auto ask = [&] {
    client.CallForJson(request, action, read_answer);
    request = client.Storage("GET", "/sessions/" + session.id, query);
    return session.size >= 0;
  };
  Await(ask, kSessionPatience, action, client.stop());
  return session;
}

}  // namespace tailrace::maxcompute
