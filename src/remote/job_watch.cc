#include "remote/job_watch.h"

#include "core/fail.h"
#include "remote/failure.h"
#include "remote/job_metrics.h"

namespace tailrace::remote {
namespace {

/// So many failures with no checkpoint between them will not pass by themselves.
constexpr size_t kFailuresOfLoop = 3;

bool HasEnded(std::string_view state) {
  return state == "FINISHED" || state == "CANCELED" || state == "FAILED";
}

Error ErrorOf(const Json& failure) {
  return ErrorFromTrace(failure.at("stacktrace").get<std::string>());
}

/// After a task's failure, each of the connectors' sources fails too, to restart as a whole.
bool IsEcho(const Json& failure) {
  return std::string_view(ErrorOf(failure).what()).find("goes back to the last checkpoint") !=
         std::string_view::npos;
}

bool MayPass(const Error& error) {
  return error.kind() == ErrorKind::kConnectionFailed || error.kind() == ErrorKind::kTimedOut;
}

}  // namespace

void JobWatch::WaitUntilStarted() {
  for (; !HasEnded(State()); Pause()) {
    if (HasStarted()) return;
    const Json failures = Failures();
    if (failures.empty()) continue;
    // An error of no known kind may be the loss of a machine, which a restart mends.
    const Error error = ErrorOf(failures.front());
    if (error.kind() == ErrorKind::kOther && failures.size() < kFailuresOfLoop) continue;
    Cancel();
    throw Error(error);
  }
  Wait(Clock::now());
}

bool JobWatch::Wait(Deadline deadline) {
  while (true) {
    const std::string state = State();
    if (state == "FAILED") {
      // Flink caches all but the status for some seconds.
      while (client_.Get(path_).at("state") != state) Pause();
      const Json failures = Failures();
      throw failures.empty()
          ? Error(ErrorKind::kOther, "The job has failed, and Flink gives no cause.")
          : ErrorOf(failures.front());
    }
    if (HasEnded(state)) return true;
    ThrowIfStuck();
    if (Clock::now() >= deadline) return false;
    Pause(deadline);
  }
}

std::optional<std::string> JobWatch::Stop(const std::optional<std::string>& folder,
                                          Deadline deadline) {
  if (Wait(Clock::now())) return std::nullopt;
  if (!TakesCheckpoints()) {
    Cancel();
    return std::nullopt;
  }
  Json request{{"drain", false}};
  if (folder) request["targetDirectory"] = *folder;
  std::string trigger;
  try {
    trigger = client_.Post(path_ + "/stop", request).at("request-id");
  } catch (const Error& error) {
    if (folder ||
        std::string_view(error.what()).find("[targetDirectory]") == std::string_view::npos)
      throw;
    Fail(ErrorKind::kInvalidArgument,
         "The savepoint needs a folder. Give one as a URI, or set "
         "execution.checkpointing.savepoint-dir on the cluster.");
  }
  Json progress;
  while (!(progress = client_.Get(path_ + "/savepoints/" + trigger)).at("operation").is_object()) {
    if (Clock::now() >= deadline) return std::nullopt;
    Pause(deadline);
  }
  const Json& outcome = progress.at("operation");
  if (!outcome.contains("location")) {
    const Error error =
        ErrorFromTrace(outcome.at("failure-cause").at("stack-trace").get<std::string>());
    Fail(error.kind(), "No savepoint was taken, so the job {} has not stopped. {}", id_,
         error.what());
  }
  Wait(Clock::now() + kForever);
  return outcome.at("location").get<std::string>();
}

void JobWatch::Cancel() {
  if (HasEnded(State())) return;
  try {
    client_.Send("PATCH", path_, {{"mode", "cancel"}});
  } catch (const Error&) {
    if (!HasEnded(State())) throw;
  }
  while (!HasEnded(State())) Pause();
}

std::map<std::string, int64_t> JobWatch::ReadMetrics() {
  const Json job = client_.Get(path_);
  std::map<std::string, int64_t> metrics = ReadTaskMetrics(client_, path_, job);
  if (const auto checkpoint = LastCheckpoint()) {
    const int64_t now = job.at("now");
    metrics["checkpoint.number"] = checkpoint->at("id");
    metrics["checkpoint.age_ms"] = now - checkpoint->at("latest_ack_timestamp").get<int64_t>();
    metrics["checkpoint.duration_ms"] = checkpoint->at("end_to_end_duration");
    metrics["checkpoint.stored_bytes"] = checkpoint->at("state_size");
  }
  return metrics;
}

Json JobWatch::Failures() {
  const std::string most = fmt::to_string(2 * kFailuresOfLoop);
  const Json history =
      client_.Get(path_ + "/exceptions", {{"maxExceptions", most}}).at("exceptionHistory");
  Json failures = Json::array();
  for (const Json& failure : history.at("entries")) {
    if (failures.size() < kFailuresOfLoop && !IsEcho(failure)) failures.push_back(failure);
  }
  return failures;
}

std::optional<Json> JobWatch::LastCheckpoint() {
  const std::optional<Json> checkpoints = client_.Find(path_ + "/checkpoints");
  if (!checkpoints) return std::nullopt;
  const Json& last = checkpoints->at("latest").at("completed");
  return last.is_null() ? std::nullopt : std::optional(last);
}

bool JobWatch::TakesCheckpoints() {
  const std::optional<Json> config = client_.Find(path_ + "/checkpoints/config");
  return config && config->at("interval").get<int64_t>() != INT64_MAX;
}

bool JobWatch::HasStarted() {
  const Json job = client_.Get(path_);
  const Json& vertices = job.at("vertices");
  const auto runs = [](const Json& vertex) {
    const Json& tasks = vertex.at("tasks");
    return tasks.at("RUNNING").get<int>() + tasks.at("FINISHED").get<int>() ==
           vertex.at("parallelism");
  };
  if (job.at("state") != "RUNNING" || !std::ranges::all_of(vertices, runs)) return false;
  // A checkpoint is the quicker proof, but a snapshot may hold the first back for long.
  return LastCheckpoint().has_value() || HaveSourcesStarted(client_, path_, job);
}

void JobWatch::ThrowIfStuck() {
  const Json failures = Failures();
  if (failures.size() < kFailuresOfLoop) return;
  const std::optional<Json> checkpoint = LastCheckpoint();
  if (checkpoint && checkpoint->at("latest_ack_timestamp") > failures.back().at("timestamp"))
    return;
  const Error error = ErrorOf(failures.front());
  if (MayPass(error)) return;
  Fail(error.kind(), "{} Flink restarts the job {} until that is mended or it is cancelled.",
       error.what(), id_);
}

void JobWatch::Pause(Deadline deadline) {
  constexpr std::chrono::milliseconds kLongest(1000);
  Sleep(std::min<Duration>(pause_, deadline - Clock::now()), client_.stop());
  pause_ = std::min(pause_ * 5 / 4, kLongest);
}

}  // namespace tailrace::remote
