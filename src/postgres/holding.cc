#include "postgres/holding.h"

#include "core/log.h"
#include "core/stored.h"
#include "postgres/stream/publication.h"
#include "postgres/stream/slot.h"
#include "postgres/write/progress.h"

namespace tailrace::postgres {
namespace {

constexpr int kFormatVersion = 1;

struct Recorded {
  std::string claim;
  /// Each is empty if the login has none.
  std::string uri;
  std::string endpoint;
  Parameters parameters;
  Holding holding;
};

}  // namespace

// The stored format: renaming a field here needs a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Holding, slot, publication, progress_table)

namespace {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recorded, claim, uri, endpoint, parameters, holding)

void DropSlotAndPublication(Connection& connection, const Holding& holding) {
  if (!holding.slot.empty()) DropSlot(connection, holding.slot);
  if (!holding.publication.empty()) DropPublication(connection, holding.publication);
}

}  // namespace

void Record(const Claim& claim, const Login& login, const Holding& holding) {
  const Login safe = login.WithoutSecrets();
  claim.record(Pack(kFormatVersion, "postgres",
                    Recorded{claim.name, safe.uri.value_or(""), safe.endpoint.value_or(""),
                             safe.parameters, holding}));
}

void Release(const std::string& holding, const std::optional<std::string>& password,
             const std::stop_token& stop) {
  const auto recorded = UnpackAs<Recorded>(kFormatVersion, "postgres", holding);
  Login login{recorded.uri, std::nullopt, recorded.parameters, {}};
  if (!recorded.endpoint.empty()) login.endpoint = recorded.endpoint;
  if (password) login.parameters["password"] = *password;
  std::optional<Connection> connection;
  try {
    connection.emplace(login.Resolve(), Patience{stop, std::chrono::minutes(1), "nothing"});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    LogWarning(fmt::format("{} What the job kept in that database went with it.", error.what()));
    return;
  }
  DropSlotAndPublication(*connection, recorded.holding);
  if (!recorded.holding.progress_table.empty())
    ForgetProgress(*connection, recorded.holding.progress_table, recorded.claim);
}

ProvisionalHolding::ProvisionalHolding(Client client, Connection& connection, Holding holding)
    : client_(std::move(client)), holding_(std::move(holding)) {
  DropSlotAndPublication(connection, holding_);
}

ProvisionalHolding::~ProvisionalHolding() {
  if (is_kept_) return;
  // The job has been told to stop, so this needs a patience of its own.
  const Client client(client_.options(), {{}, std::chrono::seconds(2), "nothing"});
  try {
    DropSlotAndPublication(*client.Acquire(), holding_);
  } catch (const std::exception&) {
    LogWarning(fmt::format(
        "Could not drop the replication slot or publication {}. A slot holds WAL until the job "
        "runs again or is retired.",
        holding_.slot));
  }
}

}  // namespace tailrace::postgres
