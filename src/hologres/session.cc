#include "hologres/session.h"

#include "core/log.h"
#include "hologres/login.h"
#include "postgres/client/server_error.h"

namespace tailrace::hologres {
namespace {

Part DescribeSurviving(Connection& connection, const Read& read, const ShardSplit& split) {
  try {
    if (split.part.table_id != 0) CatchUpWithDdl(connection, split.part.Quoted());
    return DescribePart(connection, read, split.part);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    Fail(split.part.table == split.root ? ErrorKind::kSchema : ErrorKind::kContinuity,
         "{} was dropped or renamed while it was being read. Start the job again from a new "
         "snapshot.",
         split.part.Quoted());
  }
}

}  // namespace

void CheckIdentity(const PartIdentity& identity, const Properties& now, bool needs_binlog) {
  const auto require = [&](bool condition, std::string_view event) {
    if (condition) return;
    Fail(ErrorKind::kContinuity,
         "{} {} while it was being read. Start the job again from a new snapshot.",
         identity.Quoted(), event);
  };
  require(now.shards == identity.shards || now.table_id == 0, "changed its shard count");
  require(now.table_id == identity.table_id, "was truncated (TRUNCATE), rebuilt or dropped");
  require(now.has_binlog || !needs_binlog, "had its binlog turned off");
}

Session::Session(Read read)
    : read_(std::move(read)),
      client_(read_.options.stream ? read_.options.StreamClient(read_.context.stop)
                                   : read_.options.ScanClient(read_.context.stop)),
      goes_direct_(read_.hologres.direct_connections) {}

std::shared_ptr<const BoundPart> Session::Describe(const ShardSplit& split) {
  const std::string name = split.part.Quoted();
  const postgres::Lease connection = client_.Acquire();
  auto& known = parts_[name];
  if (!known || ReadProperties(*connection, {{split.part.schema, split.part.table}})[name] !=
                    known->properties) {
    const Part part = DescribeSurviving(*connection, read_, split);
    const Columns columns(read_, part.table);
    if (columns.Signature() != split.columns ||
        (known && columns.Numbers(part.table) != known->columns.Numbers(known->table))) {
      Fail(ErrorKind::kSchema,
           "Among ({}), a column of {} was replaced or retyped. Start the job again from a new "
           "snapshot.",
           split.columns, name);
    }
    known = std::make_shared<BoundPart>(BoundPart{part, columns});
  }
  CheckIdentity(split.part, known->properties, read_.options.stream.has_value());
  return known;
}

void Session::Rethrow(const Error& error, const ShardSplit& split) {
  // The server's own error says little when the cause is a TRUNCATE or a DROP.
  if (dynamic_cast<const postgres::ServerError*>(&error) != nullptr) Describe(split);
  std::rethrow_exception(std::current_exception());
}

template <typename Connect>
auto Session::Route(const postgres::ResolvedLogin& login, bool fixed,
                    const postgres::Patience& patience, Connect connect) {
  if (goes_direct_ && (!fixed || engine() >= since::kFixedPort)) {
    postgres::ResolvedLogin direct = login;
    {
      const postgres::Lease gateway = client_.Acquire();
      const Rows found = gateway->Query("select inet_server_addr(), inet_server_port()");
      Rows::Row front_end = found[0];
      const std::string address = front_end.Text();
      MakeDirect(address,
                 fixed ? gateway->Query("show fixed_frontend_port")[0].Text() : front_end.Text(),
                 direct);
    }
    try {
      auto connection = connect(direct, {patience.stop, std::chrono::seconds(1), "nothing"});
      connection->set_patience(patience);
      return connection;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConnectionFailed && error.kind() != ErrorKind::kTimedOut)
        throw;
      LogWarning("The front end cannot be reached directly, so the gateway is used.");
      goes_direct_ = false;
    }
  }
  return connect(login, patience);
}

postgres::Lease Session::ConnectForScan() {
  const postgres::Client client = read_.options.ScanClient(read_.context.stop);
  // Settings last as long as a connection, so these must not serve those who do not want them.
  postgres::PoolOptions pool = client.options().pool;
  if (read_.hologres.serverless) pool.name += '\0';
  postgres::Lease connection =
      Route(client.options().login.Resolve(), /*fixed=*/false, client.patience(),
            [&](const postgres::ResolvedLogin& login, const postgres::Patience& patience) {
              return postgres::Acquire(pool, login, patience);
            });
  connection->Query("set statement_timeout = 0; set TimeZone = 'UTC';" +
                    postgres::TextOutputSettings("set"));
  if (read_.hologres.serverless) {
    connection->Query("set hg_computing_resource = 'serverless'");
    connection->Query("set hg_experimental_serverless_computing_query_priority = '3'");
  }
  return connection;
}

std::unique_ptr<Connection> Session::ConnectForBinlog(const Columns& columns) {
  const auto is_bitmap = [](const WireColumn& column) {
    return column.source.name.ends_with("roaringbitmap");
  };
  const bool fixed = read_.hologres.fixed_connections.value_or(
      engine() >= since::kFixedBinlog && std::ranges::none_of(columns.stored, is_bitmap));
  postgres::ResolvedLogin login = client_.options().login.Resolve();
  login.parameters["replication"] = "database";
  if (fixed) MakeFixed(login);
  return Route(login, fixed, client_.patience(),
               [](const postgres::ResolvedLogin& chosen, const postgres::Patience& patience) {
                 return std::make_unique<Connection>(chosen, patience);
               });
}

int64_t Session::ServerNow() {
  if (!clock_reading_) clock_reading_ = {client_.WithConnection(ServerTime), Clock::now()};
  return clock_reading_->first +
         ((Clock::now() - clock_reading_->second) / std::chrono::microseconds(1));
}

}  // namespace tailrace::hologres
