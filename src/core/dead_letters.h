#pragma once

#include <mutex>
#include <span>
#include <string>

#include "core/change_batch.h"
#include "core/metrics.h"

namespace tailrace {

/// A change that is passed over, and why.
struct DeadLetter {
  static DeadLetter Of(const ChangeBatch& changes, int64_t row, std::string error);

  RowKind kind;
  Struct row;
  std::string error;
};

/// The file that takes a job's bad rows, as JSON lines. Other jobs and processes may share it, and
/// it may be moved away at any time. Thread-safe.
class DeadLetters {
 public:
  /// Throws unless the file can be written.
  DeadLetters(std::string path, std::string job_name);

  /// On return they are on disk, and counted as those of `step`.
  void Add(std::span<const DeadLetter> letters, Metrics& step);

 private:
  void Append(std::string lines) const;

  const std::string path_;
  const std::string job_name_;

  std::mutex mutex_;
  int64_t count_ = 0;
  int64_t next_warning_ = 1;
};

}  // namespace tailrace
