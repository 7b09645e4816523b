#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>
#include <variant>
#include <vector>

#include "connector/source.h"
#include "core/change_batch.h"
#include "core/wait.h"

namespace tailrace {

/// Separates the rows that belong to a checkpoint from those after it.
struct Barrier {
  CheckpointId checkpoint;
};

struct EndOfRows {};

/// Carries batches from several threads to one, in each producer's order. A barrier comes out
/// once, after every producer's earlier rows and before any of their later ones.
class Channel {
 public:
  using Element = std::variant<ChangeBatch, Barrier, EndOfRows>;

  /// One producer's end. Barriers stop waiting for it when it is destroyed.
  class Input {
   public:
    explicit Input(Channel& channel);
    Input(const Input&) = delete;
    Input& operator=(const Input&) = delete;
    ~Input();

    /// False if the channel is still full at the deadline, or on a stop request.
    bool WaitForRoom(Deadline deadline, const std::stop_token& stop) const;
    /// Never waits, so that a barrier can always be passed on.
    void Push(Element element) const;

   private:
    Channel& channel_;
    size_t lane_;
  };

  /// With `merges`, small batches that have piled up come out as one.
  Channel(int64_t capacity_bytes, bool merges) : capacity_(capacity_bytes), merges_(merges) {}

  /// Nothing if the deadline passes first.
  std::optional<Element> Pop(int64_t max_rows, Deadline deadline);

  /// No input remains, and none will be added.
  void Close();

 private:
  struct Queued {
    Element element;
    int64_t bytes;
    int64_t rows_taken = 0;
  };

  struct Lane {
    std::deque<Queued> queue;
    bool open = true;

    bool StartsWithRows() const;
  };

  std::vector<ChangeBatch> TakeRows(int64_t max_rows);
  std::optional<Barrier> TakeAlignedBarrier();

  const int64_t capacity_;
  const bool merges_;

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable pushed_;
  std::condition_variable_any popped_;
  std::deque<Lane> lanes_;
  size_t next_lane_ = 0;
  int64_t bytes_ = 0;
  bool closed_ = false;
};

}  // namespace tailrace
