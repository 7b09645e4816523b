#pragma once

#include <memory>
#include <string>

#include "core/text.h"

struct pg_conn;

namespace tailrace::test {

/// A plain libpq connection, which shares no code with the engine. Every failure throws.
class Session {
 public:
  explicit Session(const std::string& uri);

  /// The values of the last statement's rows, row by row, as text.
  Names Run(const std::string& sql) const;
  /// The one value of `sql`, in binary format.
  std::string Binary(const std::string& sql) const;
  void Copy(const std::string& table, const std::string& lines) const;

 private:
  std::shared_ptr<pg_conn> connection_;
};

/// A new database, for the life of this object.
class Database {
 public:
  /// `server` is a connection string; by default the PG* variables name the server.
  explicit Database(std::string server = "");
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  /// Unique on the server, and so fit to name a slot too.
  const std::string& name() const { return name_; }
  std::string uri() const { return server_ + " dbname=" + name_; }
  const Session& session() const { return *session_; }
  Names Run(const std::string& sql) const { return session_->Run(sql); }

 private:
  std::string server_;
  Session admin_{server_};
  std::string name_;
  std::unique_ptr<Session> session_;
};

}  // namespace tailrace::test
