#pragma once

#include <functional>
#include <string>

#include "postgres/client/connect.h"
#include "postgres/client/rows.h"
#include "postgres/client/statement.h"

namespace tailrace::postgres {

/// One libpq connection, whose every wait obeys a `Patience`. It keeps no state on the server
/// beyond a transaction unless its user does, so it works through a pooler.
class Connection {
 public:
  Connection(const ResolvedLogin& login, Patience patience);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  /// Cancels the query that is running, if any.
  ~Connection();

  const Patience& patience() const { return patience_; }
  void set_patience(Patience patience) { patience_ = std::move(patience); }

  /// Runs one or more statements, and gives the rows of the last that has any columns. `on_slow`
  /// is called after a second without an answer, and now and then from there on.
  Rows Query(const std::string& sql, const std::function<void()>& on_slow = {});
  /// Runs a query whose every name is PostgreSQL's own, whatever the role's search path says.
  Rows QueryCatalog(std::string_view sql);
  /// Runs one statement, with its answer in `format`.
  Rows Execute(const Statement& statement, Format format = Format::kText);
  /// Runs `sql`, which changes the session, unless this connection has run it before.
  void SetUp(const std::string& sql);

  /// True if no query is running, and the server has not hung up.
  bool IsAlive() const;
  /// The same, and outside any transaction.
  bool IsReusable() const {
    return IsAlive() && PQtransactionStatus(handle_.get()) == PQTRANS_IDLE;
  }

  /// Keeps it from being used again.
  void Discard() { lost_ = true; }

  /// Makes closing wait briefly for the backend, which releases its slot as it ends.
  void set_holds_slot() { holds_slot_ = true; }

  int server_version() const { return PQserverVersion(handle_.get()); }
  int backend_pid() const { return PQbackendPID(handle_.get()); }
  std::string database() const { return PQdb(handle_.get()); }
  /// "host:port/database".
  std::string address() const;
  bool is_utf8() const;
  /// True if the server runs on this machine, and so has only its cores.
  bool is_local() const;

 private:
  friend class CopyChannel;

  Rows Collect(bool sent, const std::function<void()>& on_slow, std::string_view copy_data = {});
  void SendCopyData(std::string_view data);
  void AwaitResult(const std::function<void()>& on_slow);
  void Resynchronize();
  [[noreturn]] void FailLost();
  void Cancel();
  void CloseAndWaitForBackend();

  Handle handle_;
  Patience patience_;
  Names set_up_;
  bool is_replication_;
  bool holds_slot_ = false;
  bool in_query_ = false;
  bool lost_ = false;
};

}  // namespace tailrace::postgres
