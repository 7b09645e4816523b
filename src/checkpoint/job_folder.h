#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "connector/source.h"
#include "plan/program.h"

namespace tailrace {

/// What a job's folder says of it, beside its log.
struct JobFile {
  /// Random, and part of each claim's name.
  std::string name;
  /// Both are empty until its first checkpoint.
  std::string fingerprint = {};
  Names steps = {};
  /// By the claims' names.
  std::map<std::string, std::string> holdings = {};
  bool is_finished = false;
};

JobFile ParseJobFile(std::string_view bytes);

/// One job's part of the user's checkpoint folder, which one process at a time may use.
/// Thread-safe.
class JobFolder {
 public:
  /// Finds the job that this program left there, or makes one. Throws if that would leave behind
  /// an unfinished job that this process is not running, as the program may be an edit of it.
  JobFolder(const std::string& folder, const Program& program);
  JobFolder(const JobFolder&) = delete;
  JobFolder& operator=(const JobFolder&) = delete;
  ~JobFolder();

  const std::string& path() const { return path_; }
  bool was_finished() const { return was_finished_; }

  /// `part` is a short name for one source or sink. The claim must not outlive this.
  Claim ClaimFor(const std::string& part);
  /// Before the first checkpoint.
  void Bind(const Program& program);
  /// All rows have been delivered, so the log can go.
  void Finish();

 private:
  void Edit(const std::function<void(JobFile&)>& edit);

  std::string folder_;
  std::string path_;
  bool was_finished_ = false;
  std::mutex mutex_;
  JobFile file_;
};

/// True if a job in the folder has checkpoints of this program.
bool HasCheckpointsOf(const std::string& folder, const Program& program);

/// Removes each job in the folder, after `release` has removed what it holds on servers.
void RetireJobs(const std::string& folder, const std::function<void(const std::string&)>& release);

}  // namespace tailrace
