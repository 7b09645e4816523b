#include "postgres/client_options.h"

namespace tailrace::postgres {
namespace {

Login ReadLogin(OptionReader& read) {
  Login login;
  const auto pass_on = [&](const char* parameter, const std::optional<std::string>& value) {
    if (value) login.parameters[parameter] = *value;
  };
  login.uri =
      read.Text({"uri", "", "A libpq URI or connection string, in place of the next four."});
  login.endpoint = read.Text({"endpoint", "endpoint", "The server, as `host:port`."});
  pass_on("dbname", read.Text({"dbname", "db_name", "The database."}));
  pass_on("user", read.Text({"username", "username", "The role."}));
  pass_on("password", read.Text({"password", "password", "Its password."}));
  const OptionName ssl_mode{"connection.ssl.mode", "connection_ssl_mode",
                            "TLS, for every connection. The last two need a root certificate."};
  const std::string mode =
      read.Choice(ssl_mode, {"disable", "prefer", "require", "verify-ca", "verify-full"}, "prefer");
  if (!login.uri || read.IsGiven(ssl_mode)) pass_on("sslmode", mode);
  pass_on("sslrootcert",
          read.Text({"connection.ssl.root-cert.location", "connection_ssl_root_cert_location",
                     "The file of trusted certificate authorities."}));
  Require(login.uri || !mode.starts_with("verify") || !login.parameters["sslrootcert"].empty(),
          "connection_ssl_mode='{}' needs connection_ssl_root_cert_location.", mode);
  return login;
}

}  // namespace

std::string ReadTableName(OptionReader& read) {
  return read.Text({"tablename", "table_name", "`table` or `schema.table`."}, "");
}

ClientOptions ReadClient(OptionReader& read) {
  ClientOptions client{.login = ReadLogin(read), .pool = {}, .retry = {}};
  client.pool.size = read.Integer(
      {"connection.pool.size", "connection_pool_size", "Connections that the pool keeps."}, 1, 5);
  client.pool.name = read.Text(
      {"connection.pool.name", "connection_pool_name", "Frames with one name share a pool."},
      "default");
  client.pool.max_idle = Milliseconds(read.Integer(
      {"connection.max-idle-ms", "connection_max_idle_ms", "How long a connection may lie idle."},
      0, 60'000));
  client.pool.max_life = Milliseconds(read.Integer(
      {"connection.max-alive-ms", "", "The age past which a connection is not reused."}, 0,
      3'600'000));
  client.retry.count = read.Integer(
      {"retry-count", "retry_count", "Retries of a connection failure that may pass."}, 0, 10);
  client.retry.step = Milliseconds(read.Integer(
      {"retry-sleep-step-ms", "retry_sleep_step_ms", "How much longer each retry waits."}, 0,
      5000));
  client.metadata_ttl = Milliseconds(read.Integer(
      {"meta-cache-ttl-ms", "meta_cache_ttl_ms", "How long column types are cached."}, 0, 600'000));
  return client;
}

int64_t UsefulConnections(const ClientOptions& client, const Connection& connection,
                          const JobConfig& config) {
  return connection.is_local() ? std::min<int64_t>(client.pool.size, config.parallelism)
                               : client.pool.size;
}

void CheckComplete(const ClientOptions& client, const std::string& table) {
  const Login& login = client.login;
  const auto has = [&](const char* name) {
    return login.parameters.contains(name) && !login.parameters.at(name).empty();
  };
  Require(login.uri || (login.endpoint && has("dbname") && has("user")),
          "endpoint, db_name ('dbname') and username are required.");
  login.Validate();
  if (table.find("${") == std::string::npos) ReadingsOfTableName(table, std::nullopt);
}

}  // namespace tailrace::postgres
