// Bodies that show as soon as the service has taken them. One that is sent twice may show twice.

#include <mutex>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "maxcompute/write/upload.h"

namespace tailrace::maxcompute {
namespace {

using nlohmann::json;

constexpr const char* kSlotCount = "odps-tunnel-slot-num";

class StreamUpload final : public Upload {
 public:
  explicit StreamUpload(UploadTarget target) : target_(std::move(target)) {}

  std::function<void()> Sender(size_t /*bucket*/, std::shared_ptr<const Body> body) override {
    return [this, body = std::move(body)] { target_.client.Retry([&] { Send(*body); }); };
  }

  std::vector<PreparedSession> Prepare() override { return {}; }

 private:
  struct Slot {
    std::string id;
    std::string server;
  };

  void Send(const Body& body) {
    Request request = NextRequest(body);
    try {
      const Answer answer = target_.client.Attempt(
          request, fmt::format("Writing {} rows to {}", body.records, target_.label()));
      Reroute(request, answer);
    } catch (const Error& error) {
      const Refusal& refusal = ServiceError::RefusalIn(error);
      const bool needs_session = refusal.has_lost_session() || refusal.code == "SchemaModified";
      const std::scoped_lock lock(mutex_);
      if (!refusal.is_throttled()) slots_.clear();  // They may have moved.
      if (!needs_session) throw;
      if (session_ == request.query["uploadid"]) session_.clear();
      throw Error(ErrorKind::kConnectionFailed, error.what());
    }
  }

  Request NextRequest(const Body& body) {
    const std::scoped_lock lock(mutex_);
    if (slots_.empty() || session_.empty()) Load();
    const Slot& slot = slots_[turn_++ % slots_.size()];
    HttpFields query{{"uploadid", session_},
                     {"slotid", slot.id},
                     {"record_count", std::to_string(body.records)},
                     {"check_latest_schema", "false"}};
    if (!schema_version_.empty()) query["schema_version"] = schema_version_;
    Request request = target_.Put("/streams", std::move(query), body);
    request.headers[kRoutedServer] = slot.server;
    request.headers[kSlotCount] = std::to_string(slots_.size());
    return request;
  }

  void Reroute(const Request& request, const Answer& answer) {
    const std::scoped_lock lock(mutex_);
    if (answer.headers.at(kSlotCount) != std::to_string(slots_.size())) slots_.clear();
    const auto slot = std::ranges::find(slots_, request.query.at("slotid"), &Slot::id);
    const std::string& server = answer.headers.at(kRoutedServer);
    if (slot != slots_.end() && !server.empty()) slot->server = server;
  }

  Request SessionRequest() const {
    Client& client = target_.client;
    if (!session_.empty()) {
      return client.Tunnel("GET", "/streams", target_.spec(), {{"uploadid", session_}});
    }
    Request request =
        client.Tunnel("POST", "/streams", target_.spec(), {{"check_latest_schema", "false"}});
    if (!target_.partition.empty()) request.query["create_partition"] = "";
    if (const int64_t slots = target_.options.slots)
      request.headers[kSlotCount] = std::to_string(slots);
    return request;
  }

  /// Opens the session, or asks where its slots are now.
  void Load() {
    const std::string action = "Opening a stream upload to " + target_.label();
    const auto read = [&](const json& answer) {
      if (session_.empty()) {
        target_.CheckColumns(ParseColumns(answer.at("schema").at("columns")));
        schema_version_ = TextOf(answer.value("schema_version", json("")));
        session_ = answer.at("session_name");
      }
      if (answer.value("status", "") == "init") return;
      for (const json& slot : answer.at("slots"))
        slots_.push_back({TextOf(slot.at(0)), slot.at(1)});
    };
    const auto is_ready = [&] {
      try {
        ReadJson(target_.client.Attempt(SessionRequest(), action).body, action, read);
      } catch (const Error& error) {
        if (!ServiceError::RefusalIn(error).has_lost_session()) throw;
        session_.clear();
      }
      return !slots_.empty();
    };
    slots_.clear();
    Await(is_ready, kSessionPatience, action, target_.client.stop());
  }

  UploadTarget target_;
  std::mutex mutex_;
  std::string session_;
  std::string schema_version_;
  std::vector<Slot> slots_;
  size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Upload> StartStreamUpload(UploadTarget target) {
  return std::make_unique<StreamUpload>(std::move(target));
}

}  // namespace tailrace::maxcompute
