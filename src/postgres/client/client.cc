#include "postgres/client/client.h"

#include "core/log.h"
#include "core/problem.h"
#include "postgres/client/server_error.h"

namespace tailrace::postgres {
namespace {

[[noreturn]] void FailBehindPooler() {
  Fail(ErrorKind::kSetup,
       "Logical replication cannot pass through this connection pooler. Connect directly to the "
       "server, or read with binlog=False.");
}

}  // namespace

std::unique_ptr<Connection> Client::ConnectForReplication(
    const std::string& application_name) const {
  ResolvedLogin login = options_.login.Resolve();
  login.parameters["replication"] = "database";
  login.parameters["application_name"] = application_name;
  try {
    auto connection = std::make_unique<Connection>(login, patience_);
    connection->set_holds_slot();
    connection->Query("IDENTIFY_SYSTEM");
    connection->Query(
        "SET statement_timeout = 0; SET lock_timeout = 0; "
        "SET idle_in_transaction_session_timeout = '1min'; SET idle_session_timeout = '1min'; "
        "SET wal_sender_timeout = '1min';" +
        TextOutputSettings("SET"));
    return connection;
  } catch (const ServerError& error) {
    if (error.code() == sqlstate::kSyntaxError) FailBehindPooler();
    throw;
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("startup parameter") != std::string_view::npos) {
      FailBehindPooler();
    }
    if (error.kind() != ErrorKind::kPermissionDenied) throw;
    login.parameters.merge(login.environment);
    const std::string role = login.secrets.Conceal(QuoteIdentifier(login.parameters["user"]));
    FailUntil(error.kind(), error.what(), fmt::format("ALTER ROLE {} REPLICATION", role),
              "read with binlog=False");
  }
}

Rows Client::QueryReportingWaits(Connection& connection, const std::string& sql,
                                 std::string_view activity) const {
  std::string report;
  const auto on_slow = [&] {
    const Names blockers = Acquire()
                               ->QueryCatalog(fmt::format(
                                   R"(SELECT ARRAY(
                     SELECT CASE WHEN pid = 0 THEN 'a prepared transaction'
                       ELSE concat('the open transaction of process ', pid, ' (',
                                   concat_ws(', ', usename, nullif(application_name, ''), state), ')')
                       END
                     FROM unnest(pg_blocking_pids({})) pid LEFT JOIN pg_stat_activity USING (pid)))",
                                   connection.backend_pid()))[0]
                               .List();
    if (blockers.empty()) return;
    report = fmt::format("{} is waiting for {} to end.", activity, Join(blockers, " and "));
    LogWarning(report);
  };
  try {
    return connection.Query(sql, on_slow);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kTimedOut || report.empty()) throw;
    Fail(error.kind(), "{} {}", report, error.what());
  }
}

}  // namespace tailrace::postgres
