#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "tailrace/export.h"

namespace tailrace {

class Sink;
class SinkDriver;

/// A table and the options for writing it. Immutable.
class Destination {
 public:
  explicit Destination(std::shared_ptr<const Sink> sink) : sink_(std::move(sink)) {}

  /// Opaque outside the library.
  const std::shared_ptr<const Sink>& sink() const { return sink_; }

 private:
  std::shared_ptr<const Sink> sink_;
};

/// A running write, which is cancelled when this is destroyed. Thread-safe.
class TAILRACE_EXPORT WriteJob {
 public:
  explicit WriteJob(std::unique_ptr<SinkDriver> driver);
  WriteJob(WriteJob&& other) noexcept;
  WriteJob& operator=(WriteJob&& other) noexcept;
  ~WriteJob();

  /// Waits until the tables are checked and the source has fixed where it starts. Throws the
  /// failure to get there. False if the time ran out first.
  bool WaitUntilStarted(std::chrono::milliseconds timeout = std::chrono::milliseconds::max());

  /// Waits until all rows are written or the job is cancelled. Throws the job's failure. False if
  /// the time ran out first.
  bool Wait(std::chrono::milliseconds timeout = std::chrono::milliseconds::max());

  /// Asks it to end once it has taken one more checkpoint and written the rows before that. `Wait`
  /// tells when it has. A job without checkpoints stops at once.
  void RequestStop();

  /// Stops at once, and waits for the job to clean up. What was written stays.
  void Cancel();

  /// Counts since the start, such as "sink.rows_written".
  std::map<std::string, int64_t> metrics() const;

 private:
  std::unique_ptr<SinkDriver> driver_;
};

/// Removes the jobs in a checkpoint folder for good, with their slots and publications. None may be
/// running. A checkpoint holds no password, so give it unless libpq or a secret's reference does.
TAILRACE_EXPORT void Retire(const std::string& folder,
                            const std::optional<std::string>& password = std::nullopt);

}  // namespace tailrace
