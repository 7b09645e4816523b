#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "remote/rest_client.h"

namespace tailrace::remote {

/// One thread's dealings with a job on a cluster. `FlinkJob` says what each does.
class JobWatch {
 public:
  JobWatch(std::string url, const std::string& id, const std::stop_token& stop)
      : client_(std::move(url), stop), id_(id), path_("/jobs/" + id) {}

  void WaitUntilStarted();
  bool Wait(Deadline deadline);
  std::optional<std::string> Stop(const std::optional<std::string>& folder, Deadline deadline);
  void Cancel();
  std::map<std::string, int64_t> ReadMetrics();

 private:
  std::string State() { return client_.Get(path_ + "/status").at("status"); }
  /// The newest first.
  Json Failures();
  /// Nothing before the first, or if the job takes none.
  std::optional<Json> LastCheckpoint();
  bool TakesCheckpoints();
  bool HasStarted();
  void ThrowIfStuck();
  void Pause(Deadline deadline = Deadline::max());

  RestClient client_;
  std::string id_;
  std::string path_;
  std::chrono::milliseconds pause_{50};
};

}  // namespace tailrace::remote
