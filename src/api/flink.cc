#include "tailrace/flink.h"

#include <absl/strings/ascii.h>

#include "core/cluster_config.h"
#include "plan/flink_sql/script.h"
#include "remote/job_watch.h"
#include "remote/submission.h"

namespace tailrace {
namespace {

flink_sql::Script ScriptOf(const FlinkWrites& writes, const Options& config,
                           const flink_sql::FindNeeds& find_needs) {
  Require(!writes.empty(), "The statement set has no write to run.");
  std::vector<flink_sql::Insert> inserts;
  for (const auto& [frame, destination] : writes) {
    StatementSet().Add(frame, destination);  // It checks the two against each other.
    inserts.push_back({frame.plan(), destination.sink()});
  }
  return flink_sql::WriteScript(inserts, config, find_needs);
}

/// Flink must know a table's key to keep each key's changes in order.
SinkNeeds AskServer(const Sink& sink, const WriteRequest& request, const JobContext& context) {
  try {
    return sink.CreateWriter(request, context)->needs();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kAuthentication && error.kind() != ErrorKind::kConnectionFailed)
      throw;
    Fail(error.kind(), "{} With no primary_key, this process itself asks for the key of '{}'.",
         error.what(), sink.Describe().front());
  }
}

/// Any other answer than Flink's is the fault of the address.
template <typename Call>
auto OnCluster(const std::string& url, Call call) {
  try {
    return call();
  } catch (const remote::Json::exception& error) {
    Fail(ErrorKind::kSetup, "{} does not answer as Flink 1.20 or 2.x does: {}", url, error.what());
  }
}

}  // namespace

bool TargetsFlink(const Options& config) { return TargetsCluster(config); }

std::string ToFlinkSql(const DataFrame& frame, const Options& config) {
  return flink_sql::WriteScript(frame.plan(), config).ToString();
}

std::string ToFlinkSql(const FlinkWrites& writes, const Options& config) {
  const auto declared = [](const Sink& sink, const WriteRequest&) { return sink.declared_needs(); };
  return ScriptOf(writes, config, declared).ToString();
}

struct FlinkJob::Address {
  template <typename Method, typename... Arguments>
  auto Call(const std::stop_token& stop, Method method, const Arguments&... arguments) const {
    return OnCluster(url, [&] { return (remote::JobWatch(url, id, stop).*method)(arguments...); });
  }

  std::string url;
  std::string id;
  std::optional<std::string> savepoint_folder = std::nullopt;
};

FlinkJob FlinkJob::Submit(const FlinkWrites& writes, const Options& config,
                          const std::stop_token& stop) {
  const std::string url = remote::ClusterUrl(config);
  const JobContext context{JobConfig::Parse(config), stop};
  const flink_sql::Script script =
      ScriptOf(writes, config, [&](const Sink& sink, const WriteRequest& request) {
        return AskServer(sink, request, context);
      });
  return {OnCluster(url, [&] { return remote::Submit(script, url, stop); }), config};
}

FlinkJob::FlinkJob(const std::string& id, const Options& config) {
  constexpr size_t kDigits = 32;
  Require(id.size() == kDigits && std::ranges::all_of(id, absl::ascii_isxdigit),
          "A Flink job's id is {} hexadecimal digits, and '{}' is not.", kDigits, id);
  Address address{remote::ClusterUrl(config), id};
  for (const char* const key : {"execution.checkpointing.savepoint-dir", "state.savepoints.dir",
                                "execution.checkpointing.dir"}) {
    if (!address.savepoint_folder && config.contains(key))
      address.savepoint_folder = config.at(key);
  }
  address_ = std::make_shared<Address>(std::move(address));
}

const std::string& FlinkJob::id() const { return address_->id; }

void FlinkJob::WaitUntilStarted(const std::stop_token& stop) const {
  address_->Call(stop, &remote::JobWatch::WaitUntilStarted);
}

bool FlinkJob::Wait(std::chrono::milliseconds timeout, const std::stop_token& stop) const {
  return address_->Call(stop, &remote::JobWatch::Wait,
                        Clock::now() + Milliseconds(timeout.count()));
}

std::optional<std::string> FlinkJob::Stop(const std::optional<std::string>& folder,
                                          std::chrono::milliseconds timeout,
                                          const std::stop_token& stop) const {
  return address_->Call(stop, &remote::JobWatch::Stop, folder ? folder : address_->savepoint_folder,
                        Clock::now() + Milliseconds(timeout.count()));
}

void FlinkJob::Cancel(const std::stop_token& stop) const {
  address_->Call(stop, &remote::JobWatch::Cancel);
}

std::map<std::string, int64_t> FlinkJob::metrics(const std::stop_token& stop) const {
  return address_->Call(stop, &remote::JobWatch::ReadMetrics);
}

}  // namespace tailrace
