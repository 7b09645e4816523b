#include "support/database.h"

#include <libpq-fe.h>

#include <cstdlib>
#include <random>
#include <stdexcept>

#include "support/checks.h"

namespace tailrace::test {
namespace {

Names ValuesOf(PGresult* result) {
  const std::unique_ptr<PGresult, decltype(&PQclear)> owner(result, PQclear);
  if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
    throw std::runtime_error(PQresultErrorMessage(result));
  }
  Names values;
  for (int row = 0; row < PQntuples(result); ++row) {
    for (int column = 0; column < PQnfields(result); ++column) {
      values.emplace_back(PQgetvalue(result, row, column), PQgetlength(result, row, column));
    }
  }
  return values;
}

}  // namespace

Session::Session(const std::string& uri) {
  // Without it, libpq would try whichever server this machine happens to run.
  if (std::getenv("PGHOST") == nullptr) {  // NOLINT(concurrency-mt-unsafe)
    throw std::runtime_error("Name a test server in the PG* variables, or run scripts/test.");
  }
  connection_ = {PQconnectdb(uri.c_str()), PQfinish};
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw std::runtime_error(PQerrorMessage(connection_.get()));
  }
}

Names Session::Run(const std::string& sql) const {
  return ValuesOf(PQexec(connection_.get(), sql.c_str()));
}

std::string Session::Binary(const std::string& sql) const {
  return ValuesOf(PQexecParams(connection_.get(), sql.c_str(), 0, nullptr, nullptr, nullptr,
                               nullptr, /*resultFormat=*/1))
      .at(0);
}

void Session::Copy(const std::string& table, const std::string& lines) const {
  Run("COPY " + table + " FROM STDIN");
  PQputCopyData(connection_.get(), lines.data(), static_cast<int>(lines.size()));
  PQputCopyEnd(connection_.get(), nullptr);
  while (PGresult* result = PQgetResult(connection_.get())) ValuesOf(result);
}

Database::Database(std::string server)
    : server_(std::move(server)), name_("tailrace_test_" + std::to_string(std::random_device()())) {
  admin_.Run("CREATE DATABASE " + name_);
  session_ = std::make_unique<Session>(uri());
}

Database::~Database() {
  session_.reset();
  // A slot is in the way until its reader's backend has gone.
  EXPECT_TRUE(Eventually([&] {
    try {
      admin_.Run("DROP DATABASE " + name_ + " WITH (FORCE)");
      return true;
    } catch (const std::runtime_error&) {
      return false;
    }
  }));
}

}  // namespace tailrace::test
