#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace tailrace {

/// Counts bytes from the first that the log ever held.
using LogPosition = int64_t;

struct Label {
  enum class Kind : uint8_t { kRun = 1, kState, kOutput, kCheckpoint, kDelivery, kLastDelivery };

  Kind kind;
  uint32_t subject = 0;
  int64_t number = 0;
};

struct Record {
  Label label;
  std::string_view body;
  LogPosition position;
  LogPosition end;
};

/// Visits the whole records with which `bytes` begin, and gives their end.
LogPosition ParseRecords(std::string_view bytes, LogPosition start,
                         const std::function<void(const Record&)>& visit);

/// Checksummed records in a folder's files, added at the end and dropped from the front. A head
/// file tells how far they were synced, so that damage is never taken for a crash's torn tail.
/// Thread-safe. After a failure to write, every change throws it again.
class RecordLog {
 public:
  static void Create(const std::string& folder);

  /// Visits the records in order. Throws if one that was synced is damaged or missing.
  RecordLog(std::string folder, const std::function<void(const Record&)>& visit);

  LogPosition start() const;
  LogPosition end() const;

  /// Before the first `Append`: drops all from this record on. None of that was needed.
  void ContinueAt(LogPosition end);
  /// The record outlives the process at once, and a power cut after `Sync`.
  LogPosition Append(Label label, std::string_view body = {});
  void Sync();
  /// Frees files that hold only earlier records, until `enough_bytes` have gone. What replaces
  /// those has been synced.
  void DropBefore(LogPosition position, int64_t enough_bytes);

  /// The body of the record that starts there.
  std::string Read(LogPosition position) const;

 private:
  class File;

  std::string PathOf(LogPosition segment) const;
  void StartSegment();
  void WriteHead();
  void Change(const std::function<void()>& change);

  const std::string folder_;
  std::shared_ptr<File> head_;

  mutable std::mutex mutex_;  // Guards all that follows.
  /// Where each file starts.
  std::set<LogPosition> segments_;
  std::shared_ptr<File> last_segment_;
  LogPosition synced_ = 0;
  LogPosition end_ = 0;
  std::exception_ptr failure_;
};

[[noreturn]] void FailCheckpointIsDamaged(const std::string& path, std::string_view how);

}  // namespace tailrace
