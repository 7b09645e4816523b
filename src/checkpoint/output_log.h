#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <stop_token>

#include "checkpoint/record_log.h"
#include "connector/sink.h"

namespace tailrace {

/// How far a consumer has got.
struct Delivery {
  int64_t rows = 0;
  /// If not empty, the rows show only once this is committed.
  Committable prepared = {};
  /// True if the consumer has nothing left to do, but for that.
  bool is_last = false;
};

/// One plan's output, on its way through the log. Its consumer gets only rows that a checkpoint
/// covers, so after a failure it gets the very same ones again. Thread-safe.
class OutputLog {
 public:
  explicit OutputLog(uint32_t number) : number_(number) {}

  // For the store.
  void Recover(const Record& record);
  void Attach(RecordLog& log) { log_ = &log; }
  /// A checkpoint has come to cover this many rows.
  void Release(int64_t rows);
  /// The job goes back to its last checkpoint.
  void DropUnreleased();
  /// So that its older record can go.
  void RepeatDelivery();
  /// Nothing if all rows have been delivered.
  std::optional<LogPosition> first_needed() const;

  // For the job.
  /// Waits while the consumer is far behind the last checkpoint.
  void Append(const ChangeBatch& changes, const std::stop_token& stop);
  int64_t rows() const;
  /// No more rows will be released.
  void End(bool is_whole, std::exception_ptr failure = nullptr);

  // For the consumer.
  /// Goes back to the last delivery that was stored.
  Delivery Rewind();
  /// Nothing at the deadline or the end. Throws the job's failure after the rows before it.
  std::optional<ChangeBatch> Next(int64_t max_rows, Deadline deadline);
  /// Set once all rows have been read: false if the job was stopped before its end.
  std::optional<bool> is_whole() const;
  /// Of the rows read so far. It is synced if there is something to commit.
  void StoreDelivery(Committable prepared = {}, bool is_last = false);

 private:
  /// One record's rows.
  struct Part {
    int64_t first_row;
    LogPosition position;
    /// In all parts before it.
    int64_t bytes_before;
  };

  void AddPart(int64_t first_row, LogPosition position, size_t bytes);
  void DropPartsFrom(int64_t row);
  void DropDeliveredParts();
  std::deque<Part>::const_iterator PartWith(int64_t row) const;
  int64_t BytesBefore(int64_t row) const;
  void AppendDelivery();

  const uint32_t number_;
  RecordLog* log_ = nullptr;
  /// The consumer's: what is left of the part that it is in.
  std::optional<ChangeBatch> rest_of_part_;

  mutable std::mutex mutex_;  // Guards all that follows.
  std::condition_variable_any changed_;
  std::deque<Part> parts_;
  int64_t bytes_ = 0;
  // Counts of rows, each no less than the next.
  int64_t appended_ = 0;
  int64_t released_ = 0;
  int64_t read_ = 0;
  Delivery delivery_;
  std::optional<bool> is_whole_;
  std::exception_ptr failure_;
};

}  // namespace tailrace
