#include "support/sql_backend.h"

#include <fmt/format.h>

#include "hologres/sink.h"
#include "hologres/source.h"

namespace tailrace::test {

SqlBackend::SqlBackend(const std::string& server, const std::string& mode)
    : database_(server),
      options_{{"uri", database_.uri()},
               {"tablename", "t"},
               {"lookup.read.column-table.enabled", "true"},
               {"retry-sleep-step-ms", "20"},
               {"source.binlog.change-log-mode", mode}} {}

std::shared_ptr<const Source> SqlBackend::MakeSource(Read read, const Schema& columns) const {
  Options options = options_;
  options["source.binlog"] = fmt::to_string(read.follows);
  if (read.batch_rows) {
    options["source.scan.fetch-size"] = options["source.binlog.batch-size"] =
        std::to_string(*read.batch_rows);
  }
  return hologres::MakeSource(options, {columns, {"id"}}, {});
}

std::shared_ptr<const Sink> SqlBackend::MakeSink() { return hologres::MakeSink(options_, {}); }

Changes SqlBackend::Contents() {
  const Names values = database_.Run("SELECT id, value FROM t ORDER BY id");
  Changes rows;
  for (size_t i = 0; i < values.size(); i += 2) {
    rows.push_back({kInsert, std::stoll(values[i]), ParseNumber<int64_t>(values[i + 1])});
  }
  return rows;
}

std::function<void()> SqlBackend::Stage(const Changes& writes) {
  const Session session(database_.uri());
  session.Run("BEGIN");
  for (const auto& [kind, id, number] : writes) {
    const std::string value = number ? std::to_string(*number) : "NULL";
    if (kind == kInsert) session.Run(fmt::format("INSERT INTO t VALUES ({}, {})", id, value));
    if (kind == kDelete) session.Run(fmt::format("DELETE FROM t WHERE id = {}", id));
    if (kind == kUpdateAfter) {
      session.Run(fmt::format("UPDATE t SET value = {} WHERE id = {}", value, id));
    }
  }
  return [session] { session.Run("COMMIT"); };
}

// PostgreSQL's COPY logs a page of rows as one record, and so at one position.
void SqlBackend::Load(const Changes& rows) {
  std::string lines;
  for (const Change& row : rows) lines += fmt::format("{}\t{}\n", row.id, row.value.value_or(0));
  database_.session().Copy("t", lines);
}

}  // namespace tailrace::test
