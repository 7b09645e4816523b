// Numbered blocks, which show together at the commit. A block that is sent twice replaces itself.

#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.h"
#include "maxcompute/write/upload.h"

namespace tailrace::maxcompute {
namespace {

using nlohmann::json;

constexpr int64_t kBlocksPerSession = 20'000;

class BlockUpload final : public Upload {
 public:
  BlockUpload(UploadTarget target, bool overwrites)
      : target_(std::move(target)), overwrites_(overwrites) {}

  std::function<void()> Sender(size_t /*bucket*/, std::shared_ptr<const Body> body) override {
    const int64_t first_row = std::exchange(rows_, rows_ + body->records);
    return [this, body = std::move(body), block = blocks_++, first_row] {
      const HttpFields query{{"uploadid", Session(block / kBlocksPerSession)},
                             {"blockid", std::to_string(block % kBlocksPerSession)}};
      target_.client.Call(target_.Put("", query, *body),
                          fmt::format("Writing rows {} to {} of {}", first_row,
                                      first_row + body->records - 1, target_.label()));
    };
  }

  std::vector<PreparedSession> Prepare() override {
    std::vector<PreparedSession> prepared;
    // With no blocks, the commit of an overwrite empties the partition.
    for (int64_t first = 0; first < blocks_ || (first == 0 && overwrites_);
         first += kBlocksPerSession) {
      prepared.push_back({target_.spec(), Session(first / kBlocksPerSession),
                          std::min(kBlocksPerSession, blocks_ - first)});
    }
    return prepared;
  }

 private:
  /// Opens it if need be.
  std::string Session(size_t number) {
    const std::scoped_lock lock(mutex_);
    while (sessions_.size() <= number) {
      HttpFields query{{"uploads", ""}};
      if (overwrites_ && sessions_.empty()) query["overwrite"] = "true";
      if (!target_.partition.empty()) query["create_partition"] = "true";
      target_.client.CallForJson(
          target_.client.Tunnel("POST", "", target_.spec(), query),
          "Opening an upload to " + target_.label(), [&](const json& answer) {
            target_.CheckColumns(ParseColumns(answer.at("Schema").at("columns")));
            sessions_.push_back(answer.at("UploadID"));
          });
    }
    return sessions_[number];
  }

  UploadTarget target_;
  bool overwrites_;
  int64_t blocks_ = 0;
  int64_t rows_ = 0;
  std::mutex mutex_;
  Names sessions_;
};

bool HasAllBlocks(const json& answer, int64_t count) {
  std::set<int64_t> ids;
  for (const json& block : answer.value("UploadedBlockList", json::array())) {
    ids.insert(block.at("BlockID").get<int64_t>());
  }
  return std::ssize(ids) == count && (ids.empty() || *ids.rbegin() == count - 1);
}

}  // namespace

std::unique_ptr<Upload> StartBlockUpload(UploadTarget target, bool overwrites) {
  return std::make_unique<BlockUpload>(std::move(target), overwrites);
}

void CommitBlocks(Client& client, const PreparedSession& session) {
  const std::string action = CommitAction(client, session);
  const auto request = [&](const char* method) {
    return client.Tunnel(method, "", session.partition, {{"uploadid", session.id}});
  };
  std::string status;
  const auto read_status = [&](const json& answer) {
    status = AsciiLower(answer.at("Status").get<std::string>());
    if (status != "normal" || HasAllBlocks(answer, session.blocks)) return;
    Fail(ErrorKind::kContinuity,
         "{} failed. The service does not have the {} blocks that it accepted. Run the job again.",
         action, session.blocks);
  };
  const auto ask = [&] {
    try {
      ReadJson(client.Attempt(request("GET"), action).body, action, read_status);
    } catch (const Error& error) {
      if (ServiceError::RefusalIn(error).code != "NoSuchUpload") throw;
      Fail(ErrorKind::kContinuity,
           "{} A session lasts 24 hours, and after that only the table can tell whether its rows "
           "were written.",
           error.what());
    }
  };
  // Each attempt asks first, since the one before may have committed and lost only its answer.
  const auto attempt = [&] {
    ask();
    if (status != "normal") return;
    try {
      client.Attempt(request("POST"), action);
      status = "closed";
    } catch (const Error& error) {
      // libcurl repeats a request by itself if a kept connection closes with no answer.
      if (!ServiceError::RefusalIn(error).has_lost_session()) throw;
      ask();
    }
  };
  const auto is_settled = [&] {
    client.Retry(attempt);
    return status != "committing" && status != "closing";
  };
  Await(is_settled, kSessionPatience, action, client.stop());
  if (status == "closed") return;
  Fail(ErrorKind::kContinuity,
       "{} failed, as its session is {}; one lasts 24 hours. Its rows were not written.", action,
       status);
}

}  // namespace tailrace::maxcompute
