#include "hologres/router.h"

#include "core/log.h"
#include "hologres/login.h"

namespace tailrace::hologres {

using postgres::Lease;

namespace {

auto FromPool(postgres::PoolOptions pool) {
  return [pool = std::move(pool)](const auto& login, const auto& patience) {
    return postgres::Acquire(pool, login, patience);
  };
}

}  // namespace

Lease Router::AcquireRegular(const postgres::Patience& patience, bool serverless) {
  postgres::PoolOptions pool = gateway_.options().pool;
  if (serverless) pool.name += '\0';
  Lease connection =
      Route(gateway_.options().login.Resolve(), /*fixed=*/false, patience, FromPool(pool));
  if (serverless) {
    connection->SetUp("set hg_computing_resource = 'serverless'");
    connection->SetUp("set hg_experimental_serverless_computing_query_priority = '3'");
  }
  return connection;
}

Lease Router::AcquireForKeys(bool fixed) {
  const postgres::ClientOptions& options = gateway_.options();
  if (fixed)
    return Route(options.login.Resolve(), fixed, gateway_.patience(), FromPool(options.pool));
  Lease connection = AcquireRegular(gateway_.patience(), /*serverless=*/false);
  // Not for scans, whose fixed plan fails on a result of more than a megabyte.
  for (const char* statements : {"", "_for_multi_values", "_for_update", "_for_delete"}) {
    connection->SetUp(
        fmt::format("set hg_experimental_enable_fixed_dispatcher{} = on", statements));
  }
  if (engine_ >= since::kFixedExpressions)
    connection->SetUp("set hg_experimental_enable_fixed_plan_expression = on");
  return connection;
}

Lease Router::ConnectForReplication(bool fixed) {
  postgres::ResolvedLogin login = gateway_.options().login.Resolve();
  login.parameters["replication"] = "database";
  return Route(std::move(login), fixed, gateway_.patience(),
               [](const auto& chosen, const auto& patience) {
                 return std::make_shared<postgres::Connection>(chosen, patience);
               });
}

Lease Router::Route(postgres::ResolvedLogin login, bool fixed, const postgres::Patience& patience,
                    const Connect& connect) {
  if (fixed) MakeFixed(login);
  if (const auto front_end = FrontEnd(fixed)) {
    postgres::ResolvedLogin direct = login;
    MakeDirect(front_end->host, front_end->port, direct);
    try {
      Lease connection = connect(direct, {patience.stop, std::chrono::seconds(1), "nothing"});
      connection->set_patience(patience);
      return connection;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConnectionFailed && error.kind() != ErrorKind::kTimedOut)
        throw;
      LogWarning("The front end cannot be reached directly, so the gateway is used.");
      const std::scoped_lock lock(mutex_);
      goes_direct_ = false;
    }
  }
  return connect(login, patience);
}

std::optional<Router::Address> Router::FrontEnd(bool fixed) {
  const std::scoped_lock lock(mutex_);
  if (!goes_direct_ || (fixed && engine_ < since::kFixedPort)) return std::nullopt;
  std::optional<Address>& address = front_ends_.at(fixed ? 1 : 0);
  if (!address) {
    const Lease gateway = gateway_.Acquire();
    const postgres::Rows found = gateway->Query("select inet_server_addr(), inet_server_port()");
    postgres::Rows::Row row = found[0];
    address = {row.Text(),
               fixed ? gateway->Query("show fixed_frontend_port")[0].Text() : row.Text()};
  }
  return address;
}

}  // namespace tailrace::hologres
