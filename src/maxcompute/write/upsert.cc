// Changes to a Delta table, sent in order to each key's bucket, which show together at the commit.

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "maxcompute/write/upload.h"

namespace tailrace::maxcompute {
namespace {

using nlohmann::json;

constexpr std::string_view kResource = "/upserts";

struct Route {
  std::string slot;
  std::string server;
};

/// By bucket.
std::map<size_t, Route> RoutesIn(const json& answer) {
  std::map<size_t, Route> routes;
  for (const json& slot : answer.at("slots")) {
    for (const json& bucket : slot.at("buckets")) {
      routes[bucket.get<size_t>()] = {TextOf(slot.at("slot_id")), slot.at("worker_addr")};
    }
  }
  if (routes.empty() || routes.rbegin()->first != routes.size() - 1) {
    Fail(ErrorKind::kOther, "MaxCompute opened an upsert session that lacks some of its buckets.");
  }
  return routes;
}

bool IsOpen(std::string_view status) { return status == "normal" || status == "committing"; }

class Upsert final : public Upload {
 public:
  explicit Upsert(UploadTarget target) : target_(std::move(target)) {
    try {
      Open();
    } catch (const Error& error) {
      if (ServiceError::RefusalIn(error).code != "NoSuchPartition") throw;
      CreatePartition();
      Open();
    }
    const WriteOptions& options = target_.options;
    if (options.buckets && std::cmp_not_equal(*options.buckets, bucketing_.count)) {
      Fail(ErrorKind::kSchema, "upsert_write_bucket_num is {}, and {} has {} buckets.",
           *options.buckets, target_.table.label, bucketing_.count);
    }
  }

  const Bucketing& bucketing() const override { return bucketing_; }

  std::function<void()> Sender(size_t bucket, std::shared_ptr<const Body> body) override {
    return [this, bucket, body = std::move(body)] {
      bool is_retry = false;
      target_.client.Retry(target_.options.upload_retries, [&] {
        if (std::exchange(is_retry, true)) Reload();  // The bucket may have moved.
        Send(bucket, *body);
      });
    };
  }

  void KeepAlive() override {
    if (keep_alive_.Due()) target_.client.Retry([&] { Reload(); });
  }

  std::vector<PreparedSession> Prepare() override { return {{target_.spec(), id_}}; }

 private:
  void Open() {
    const Request request = target_.client.Tunnel(
        "POST", kResource, target_.spec(), {{"slotnum", std::to_string(target_.options.slots)}});
    target_.client.CallForJson(request, "Opening an upsert of " + target_.label(),
                               [&](const json& answer) { ReadSession(answer); });
  }

  void ReadSession(const json& answer) {
    const json& columns = answer.at("schema").at("columns");
    target_.CheckColumns(ParseColumns(columns));
    id_ = answer.at("id");
    routes_ = RoutesIn(answer);
    bucketing_ = {routes_.size(), answer.at("hasher")};
    for (const json& name : answer.at("hash_key")) {
      const int index = FindNamed(target_.table.columns, name.get<std::string>());
      if (index < 0) target_.CheckColumns({});
      bucketing_.key.push_back(index);
    }
    if (!target_.options.updates_partially) return;
    if (!answer.value("enable_partial_update", false)) {
      Fail(ErrorKind::kSetup,
           "{} takes no partial updates. Set its property 'acid.partial.fields.update.enable'.",
           target_.table.label);
    }
    for (const json& column : columns) {
      bucketing_.column_ids.push_back(json::parse(TextOf(column.at("column_id"))));
    }
  }

  /// Only an append's session can ask for that. This one is sent nothing.
  void CreatePartition() const {
    target_.client.Call(
        target_.client.Tunnel("POST", "/streams", target_.spec(), {{"create_partition", ""}}),
        "Creating " + target_.label());
  }

  void Reload() {
    const std::string action = "Continuing an upsert of " + target_.label();
    const Request request =
        target_.client.Tunnel("GET", kResource, target_.spec(), {{"upsertid", id_}});
    ReadJson(target_.client.Attempt(request, action).body, action, [&](const json& answer) {
      auto routes = RoutesIn(answer);
      if (routes.size() != bucketing_.count) {
        Fail(ErrorKind::kContinuity, "{} failed. Its buckets have changed.", action);
      }
      const std::scoped_lock lock(mutex_);
      routes_ = std::move(routes);
    });
  }

  Route RouteOf(size_t bucket) {
    const std::scoped_lock lock(mutex_);
    return routes_.at(bucket);
  }

  void Send(size_t bucket, const Body& body) {
    const Route route = RouteOf(bucket);
    Request request = target_.Put(kResource,
                                  {{"upsertid", id_},
                                   {"bucketid", std::to_string(bucket)},
                                   {"slotid", route.slot},
                                   {"record_count", std::to_string(body.records)}},
                                  body);
    request.headers[kRoutedServer] = route.server;
    target_.client.Attempt(request, fmt::format("Writing {} rows to bucket {} of {}", body.records,
                                                bucket, target_.label()));
  }

  UploadTarget target_;
  std::string id_;
  Bucketing bucketing_;
  Periodic keep_alive_{std::chrono::seconds(30)};
  std::mutex mutex_;
  std::map<size_t, Route> routes_;
};

}  // namespace

std::unique_ptr<Upload> StartUpsert(UploadTarget target) {
  return std::make_unique<Upsert>(std::move(target));
}

void CommitUpsert(Client& client, const PreparedSession& session, const WriteOptions& options) {
  const std::string action = CommitAction(client, session);
  std::string status;
  std::string server;
  const auto send = [&](const char* method) {
    Request request =
        client.Tunnel(method, kResource, session.partition, {{"upsertid", session.id}});
    if (!server.empty()) request.headers[kRoutedServer] = server;
    ReadJson(client.Attempt(request, action).body, action, [&](const json& answer) {
      status = AsciiLower(answer.at("status").get<std::string>());
      if (IsOpen(status)) server = RoutesIn(answer).at(0).server;
    });
  };
  bool has_asked = false;
  const auto attempt = [&] {
    try {
      send("GET");
      if (!IsOpen(status)) return;
      has_asked = true;
      send("POST");
    } catch (const Error& error) {
      // The service forgets a session once it is committed. Before that, it is a loss.
      if (!has_asked || ServiceError::RefusalIn(error).code != "UpsertSessionNotFound") throw;
      status = "committed";
    }
  };
  const auto is_settled = [&] {
    client.Retry(options.commit_retries, attempt);
    return !IsOpen(status) || !options.awaits_commit;
  };
  Await(is_settled, options.commit_timeout, action, client.stop());
  if (status == "committed" || IsOpen(status)) return;
  Fail(ErrorKind::kContinuity, "{} failed, as its session is {}. Its changes were not applied.",
       action, status);
}

}  // namespace tailrace::maxcompute
