#include "checkpoint/job_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "checkpoint/record_log.h"
#include "core/disk.h"
#include "core/fail.h"
#include "core/hash.h"
#include "core/random_name.h"

namespace tailrace {

// The stored format: renaming a field here needs a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobFile, name, fingerprint, steps, holdings, is_finished)

namespace {

/// Of the whole folder: this file, the log and the bytes of each step's state.
constexpr int kFormatVersion = 1;
constexpr std::string_view kJobPrefix = "job-";

std::string ChecksumLine(std::string_view text) {
  return fmt::format("{:016x}\n", StableHash(text));
}

[[noreturn]] void FailDamaged() {
  Fail(ErrorKind::kContinuity,
       "the checkpoint is damaged. Restore the folder from a copy. Otherwise delete it, and drop "
       "the job's slots and publications, whose names start with tailrace_.");
}

void WriteJobFile(const std::string& job, const JobFile& file) {
  const nlohmann::json stored{{"version", kFormatVersion}, {"job", file}};
  const std::string text = stored.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  const std::string path = job + "/job.new";
  if (std::ofstream out(path); !(out << ChecksumLine(text) << text << std::flush)) {
    FailTo("write", path, errno);
  }
  Sync(path);
  Move(path, job + "/job");
  Sync(job);
}

JobFile ReadJobFile(const std::string& job) {
  const std::string path = job + "/job";
  if (!StatusOf(path)) FailCheckpointIsDamaged(path, "is missing");
  CheckReadable(path);
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return NamingFile("read", path, [&] { return ParseJobFile(bytes.view()); });
}

Names JobsIn(const std::string& folder) {
  Names jobs;
  for (const std::string& name : VisibleNames(folder)) {
    const bool is_job =
        name.starts_with(kJobPrefix) && name.size() > kJobPrefix.size() &&
        name.find_first_not_of("0123456789", kJobPrefix.size()) == std::string::npos;
    if (is_job) jobs.push_back(fmt::format("{}/{}", folder, name));
  }
  return jobs;
}

/// It appears whole or not at all.
std::string MakeJob(const std::string& folder) {
  const std::string staged = folder + "/.new";
  RemoveFolder(staged);
  if (mkdir(staged.c_str(), 0700) != 0) FailTo("make the folder", staged, errno);
  RecordLog::Create(staged);
  WriteJobFile(staged, {RandomName()});
  for (int number = 1;; ++number) {
    std::string path = fmt::format("{}/{}{}", folder, kJobPrefix, number);
    if (StatusOf(path)) continue;
    Move(staged, path);
    Sync(folder);
    return path;
  }
}

/// What this process does in one folder.
class Use {
 public:
  /// Holds `mutex()` while it is used.
  static Use& Of(const std::string& folder) {
    static auto* const uses = new std::map<std::string, Use>;  // Jobs may outlive `main`.
    return (*uses)[folder];
  }

  static std::mutex& mutex() {
    static std::mutex mutex;
    return mutex;
  }

  /// Unlike `flock`'s, this lock does not live on in a forked child.
  void Lock(const std::string& folder) {
    const std::string path = folder + "/lock";
    if (lock_ < 0) lock_ = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (lock_ < 0) FailTo("write", path, errno);
    struct flock lock{.l_type = F_WRLCK};
    if (fcntl(lock_, F_SETLK, &lock) == 0) return;
    if (errno != EACCES && errno != EAGAIN) FailTo("lock", path, errno);
    fcntl(lock_, F_GETLK, &lock);
    Fail(ErrorKind::kSetup,
         "Process {} is using the checkpoint folder {}. Stop it first, or give each program a "
         "folder of its own.",
         lock.l_pid, Printable(folder));
  }

  void UnlockIfIdle() {
    if (running.empty() && lock_ >= 0) close(std::exchange(lock_, -1));
  }

  std::set<std::string> running;
  /// The names of finished jobs, each of which stands for one start of its program.
  std::set<std::string> spent;

 private:
  int lock_ = -1;
};

/// Runs `work` with the folder to itself.
void WithFolder(const std::string& folder, const std::function<void(Use&)>& work) {
  const std::scoped_lock lock(Use::mutex());
  Use& use = Use::Of(folder);
  try {
    use.Lock(folder);
    work(use);
  } catch (...) {
    use.UnlockIfIdle();
    throw;
  }
  use.UnlockIfIdle();
}

[[noreturn]] void FailProgramDiffers(const std::string& job, const Names& saved, const Names& now) {
  const auto first_only_in = [](const Names& these, const Names& those) {
    const auto step =
        std::ranges::find_if(these, [&](const auto& one) { return !Contains(those, one); });
    return step == these.end() ? "" : fmt::format(" has '{}'", *step);
  };
  const std::string added = first_only_in(now, saved);
  const std::string removed = first_only_in(saved, now);
  Fail(ErrorKind::kContinuity,
       "The program has changed since it wrote the checkpoints in {}, so they do not fit it.{}{}{} "
       "Undo the change to go on from them. If this is a further job, start it after the others.",
       Printable(job), added.empty() ? "" : " Only this one" + added + ".",
       removed.empty() ? "" : " Only that one" + removed + ".",
       added.empty() && removed.empty() ? " A column, its type, a key or an option differs." : "");
}

}  // namespace

JobFile ParseJobFile(std::string_view bytes) {
  const std::string_view text = bytes.substr(std::min(ChecksumLine("").size(), bytes.size()));
  const auto stored = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!bytes.starts_with(ChecksumLine(text)) || !stored.contains("version")) FailDamaged();
  if (stored["version"] != kFormatVersion) {
    Fail(ErrorKind::kUnsupported,
         "it has format version {}, and this tailrace reads version {}. Upgrade tailrace.",
         stored["version"].dump(), kFormatVersion);
  }
  try {
    return stored.at("job");
  } catch (const nlohmann::json::exception&) {
    FailDamaged();
  }
}

JobFolder::JobFolder(const std::string& folder, const Program& program) {
  MakeFolders(folder);
  folder_ = std::filesystem::canonical(folder);
  WithFolder(folder_, [&](Use& use) {
    std::map<std::string, JobFile> idle;
    for (const std::string& job : JobsIn(folder_)) {
      if (use.running.contains(job)) continue;
      if (JobFile file = ReadJobFile(job); !use.spent.contains(file.name)) idle[job] = file;
    }
    const auto find = [&](const auto& test) {
      return std::ranges::find_if(idle, [&](const auto& job) { return test(job.second); });
    };
    // Finished jobs first, as they started before one of the same program that is not.
    auto found = find([&](const JobFile& file) {
      return file.is_finished && file.fingerprint == program.fingerprint;
    });
    std::erase_if(idle, [&](const auto& job) {
      return job.second.is_finished && (found == idle.end() || job.first != found->first);
    });
    if (found == idle.end()) {
      found = find([&](const JobFile& file) { return file.fingerprint == program.fingerprint; });
    }
    if (found == idle.end()) {
      const auto other = find([](const JobFile& file) { return !file.fingerprint.empty(); });
      if (other != idle.end()) FailProgramDiffers(other->first, other->second.steps, program.steps);
      found = idle.begin();
    }
    path_ = found == idle.end() ? MakeJob(folder_) : found->first;
    file_ = ReadJobFile(path_);
    was_finished_ = file_.is_finished;
    if (was_finished_) use.spent.insert(file_.name);
    use.running.insert(path_);
  });
}

JobFolder::~JobFolder() {
  const std::scoped_lock lock(Use::mutex());
  Use& use = Use::Of(folder_);
  if (file_.is_finished) use.spent.insert(file_.name);
  use.running.erase(path_);
  use.UnlockIfIdle();
}

Claim JobFolder::ClaimFor(const std::string& part) {
  const std::scoped_lock lock(mutex_);
  const std::string name = fmt::format("tailrace_{}_{}", file_.name, part);
  return {name, [this, name](const std::string& holding) {
            Edit([&](JobFile& file) { file.holdings[name] = holding; });
          }};
}

void JobFolder::Bind(const Program& program) {
  Edit([&](JobFile& file) {
    file.fingerprint = program.fingerprint;
    file.steps = program.steps;
  });
}

void JobFolder::Finish() {
  Edit([](JobFile& file) { file.is_finished = true; });
  for (const std::string& name : VisibleNames(path_)) {
    if (name != "job") RemoveFolder(fmt::format("{}/{}", path_, name));
  }
}

void JobFolder::Edit(const std::function<void(JobFile&)>& edit) {
  const std::scoped_lock lock(mutex_);
  JobFile edited = file_;
  edit(edited);
  if (nlohmann::json(edited) != nlohmann::json(file_)) WriteJobFile(path_, edited);
  file_ = std::move(edited);
}

bool HasCheckpointsOf(const std::string& folder, const Program& program) {
  return std::ranges::any_of(JobsIn(folder), [&](const std::string& job) {
    return ReadJobFile(job).fingerprint == program.fingerprint;
  });
}

void RetireJobs(const std::string& folder, const std::function<void(const std::string&)>& release) {
  if (!StatusOf(folder)) Fail(ErrorKind::kNotFound, "There is no folder {}.", Printable(folder));
  const std::string path = std::filesystem::canonical(folder);
  if (JobsIn(path).empty()) return;
  WithFolder(path, [&](const Use& use) {
    if (!use.running.empty()) {
      Fail(ErrorKind::kSetup, "The job in {} is still running. Stop it first.",
           Printable(*use.running.begin()));
    }
    for (const std::string& job : JobsIn(path)) {
      for (const auto& [claim, holding] : ReadJobFile(job).holdings) release(holding);
      // Half a job would look damaged.
      RemoveFolder(path + "/.old");
      Move(job, path + "/.old");
      RemoveFolder(path + "/.old");
    }
    Sync(path);
  });
}

}  // namespace tailrace
