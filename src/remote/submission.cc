#include "remote/submission.h"

#include <absl/cleanup/cleanup.h>

#include "core/log.h"
#include "core/option_reader.h"
#include "remote/job_watch.h"
#include "remote/rest_client.h"

namespace tailrace::remote {
namespace {

using namespace std::string_view_literals;

/// Flink runs only what was uploaded, but then also finds the class in its lib/. So this is a ZIP
/// file with nothing in it.
constexpr std::string_view kEmptyJar = "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv;

void Remove(const std::string& jar, RestClient& client) {
  try {
    client.Send("DELETE", jar);
  } catch (const std::exception& error) {
    LogInfo(error.what());
  }
}

/// Nothing may throw here, or nobody would know the new job's id.
void WarnOfNamesakes(const std::string& id, RestClient& client) {
  try {
    const Json name = client.Get("/jobs/" + id).at("name");
    const Json overview = client.Get("/jobs/overview");
    for (const Json& job : overview.at("jobs")) {
      if (job.at("name") != name || job.at("jid") == id || job.at("end-time") > 0) continue;
      LogWarning(
          fmt::format("The job {} has the same name and is still running, so the new one, {}, may "
                      "write the same "
                      "tables beside it. If so, cancel one of them.",
                      job.at("jid").get<std::string>(), id));
    }
  } catch (const std::exception& error) {
    LogInfo(error.what());
  }
}

}  // namespace

std::string Submit(const flink_sql::Script& script, const std::string& url,
                   const std::stop_token& stop) {
  Require(script.secrets.empty(),
          "Flink shows a job's options to whoever can see it, so {} cannot be given as plain text. "
          "Write ${{secret_values.NAME}}, and set TAILRACE_SECRET_NAME on the cluster's machines.",
          Join(script.secrets));
  RestClient interruptible(url, stop);
  const std::string file =
      interruptible.Upload("/jars/upload", "tailrace.jar", kEmptyJar).at("filename");

  // A request that was given up would still start its job, and nobody would know its id.
  RestClient patient(url, {});
  const std::string jar = "/jars/" + file.substr(file.find_last_of("/\\") + 1);
  const absl::Cleanup removal = [&] { Remove(jar, patient); };
  const std::string id = patient
                             .Post(jar + "/run", {{"entryClass", "tailrace.flink.runner.SqlRunner"},
                                                  {"programArgsList", script.statements},
                                                  {"flinkConfiguration", script.settings}})
                             .at("jobid");
  WarnOfNamesakes(id, interruptible);
  if (stop.stop_requested()) JobWatch(url, id, {}).Cancel();
  ThrowIfStopped(stop);
  return id;
}

}  // namespace tailrace::remote
