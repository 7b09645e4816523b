#include "remote/submission.h"

#include "core/log.h"
#include "core/option_reader.h"
#include "remote/rest_client.h"

namespace tailrace::remote {
namespace {

using namespace std::string_view_literals;

/// Flink runs only what was uploaded, but then also finds the class in its lib/. So this is a ZIP
/// file with nothing in it.
constexpr std::string_view kEmptyJar = "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv;

void WarnUnlessCheckpointsLast(const Options& settings, RestClient& client) {
  const auto is_folder = [](std::string_view key) {
    return key == "execution.checkpointing.dir" || key == "state.checkpoints.dir";
  };
  if (!settings.contains("execution.checkpointing.interval")) return;
  for (const auto& [key, value] : settings) {
    if (is_folder(key)) return;
  }
  for (const Json& setting : client.Get("/jobmanager/config")) {
    if (is_folder(setting.at("key").get<std::string>())) return;
  }
  LogWarning(
      "The job's checkpoints stay in the job manager's memory, which takes 5 MB of a task's state. "
      "Set execution.checkpointing.dir to a folder that all the cluster's machines share.");
}

class UploadedJar {
 public:
  explicit UploadedJar(RestClient& client) : client_(client) {
    const std::string file =
        client.Upload("/jars/upload", "tailrace.jar", kEmptyJar).at("filename");
    path_ = "/jars/" + file.substr(file.find_last_of("/\\") + 1);
  }
  UploadedJar(const UploadedJar&) = delete;
  UploadedJar& operator=(const UploadedJar&) = delete;

  ~UploadedJar() {
    try {
      client_.Send("DELETE", path_);
    } catch (const std::exception& error) {
      LogInfo(error.what());
    }
  }

  const std::string& path() const { return path_; }

 private:
  RestClient& client_;
  std::string path_;
};

}  // namespace

std::string Submit(const flink_sql::Script& script, const std::string& url,
                   const std::stop_token& stop) {
  Require(script.secrets.empty(),
          "Flink shows a job's options to whoever can see it, so {} cannot be given as plain text. "
          "Write ${{secret_values.NAME}}, and set TAILRACE_SECRET_NAME on the cluster's machines.",
          Join(script.secrets));
  RestClient interruptible(url, stop);
  UploadedJar jar(interruptible);
  WarnUnlessCheckpointsLast(script.settings, interruptible);

  // A request that was given up would still start its job, and nobody would know its id.
  RestClient patient(url, {});
  const std::string id =
      patient
          .Post(jar.path() + "/run", {{"entryClass", "tailrace.flink.runner.SqlRunner"},
                                      {"programArgsList", script.statements},
                                      {"flinkConfiguration", script.settings}})
          .at("jobid");
  if (stop.stop_requested()) patient.Send("PATCH", "/jobs/" + id, {{"mode", "cancel"}});
  ThrowIfStopped(stop);
  return id;
}

}  // namespace tailrace::remote
