#include "hologres/read.h"

#include "hologres/login.h"

namespace tailrace::hologres {
namespace {

std::optional<Version> AskEngine(const Read& read) {
  const postgres::Client client = read.options.ScanClient(read.context.stop);
  return client.WithConnection([&](Connection& connection) -> std::optional<Version> {
    if (connection.Query("SELECT pg_catalog.to_regproc('hg_version')")[0].Text().empty()) {
      return std::nullopt;
    }
    if (read.hologres.version) return read.hologres.version;
    return Version::Find(connection.Query("select hg_version()")[0].Text()).value_or(Version());
  });
}

}  // namespace

void Read::Identify() {
  postgres::Login& login = options.client.login;
  // To Hologres a slash introduces a compute group. To PostgreSQL it is part of a name.
  if (!login.uri && Contains(login.Resolve().parameters["dbname"], '/')) {
    login.adjustments.emplace_back(RespellComputeGroup);
    try {
      engine = AskEngine(*this);
      if (engine) return;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound) throw;
    }
    login.adjustments.pop_back();
  }
  engine = AskEngine(*this);
}

}  // namespace tailrace::hologres
