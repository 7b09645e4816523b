#pragma once

#include <atomic>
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
#include "operator/operator.h"

namespace tailrace {

/// Separates the rows that belong to a checkpoint from those after it.
struct Barrier {
  CheckpointId checkpoint;
};

struct EndOfRows {
  /// False if a failure or a cancellation cut them short.
  bool is_whole = true;
};

struct ChannelOptions {
  int64_t capacity_bytes = 16 << 20;
  /// Small batches that have piled up come out as one.
  bool merges = true;
  /// Rows behind a barrier wait for it, as a position that is stored with it needs.
  bool aligns = false;
  /// A join or a union has two, each of which ends by itself.
  int sides = 1;
};

/// Carries batches from several threads to one, in each producer's order. A barrier comes out
/// once, after every producer's earlier rows.
class Channel {
 public:
  using Element = std::variant<ChangeBatch, Barrier, EndOfRows>;

  /// One producer's end. Barriers stop waiting for it when it is destroyed.
  class Input {
   public:
    explicit Input(Channel& channel, Side side = Side::kLeft);
    Input(const Input&) = delete;
    Input& operator=(const Input&) = delete;
    ~Input();

    /// False if the channel is still full at the deadline, or on a stop request.
    bool WaitForRoom(Deadline deadline, const std::stop_token& stop) const;
    /// Never waits, so that a barrier can always be passed on.
    void Push(Element element) const;
    bool is_abandoned() const { return channel_.is_abandoned_; }

   private:
    Channel& channel_;
    size_t lane_;
  };

  explicit Channel(const ChannelOptions& options) : options_(options), ends_(options.sides) {}

  /// Nothing if the deadline passes first. Each side's end comes once, and the last for ever.
  std::optional<Element> Pop(int64_t max_rows, Deadline deadline);
  /// Of the rows or the end that `Pop` gave last.
  Side side() const { return side_; }

  /// No input of this side remains, and none will be added. Only the first call counts.
  void Close(EndOfRows end = {}, Side side = Side::kLeft);
  /// The consumer needs no more, so rows are dropped from now on.
  void Abandon();

 private:
  struct Queued {
    Element element;
    int64_t bytes;
    int64_t rows_taken = 0;
  };

  struct Lane {
    Side side;
    std::deque<Queued> queue = {};
    bool is_open = true;
    bool has_passed_barrier = false;

    bool StartsWithRows() const;
  };

  struct End {
    std::optional<EndOfRows> end;
    bool was_taken = false;
  };

  std::optional<Barrier> TakeBarrier();
  std::optional<EndOfRows> TakeEnd();
  std::vector<ChangeBatch> TakeRows(int64_t max_rows);

  const ChannelOptions options_;
  Side side_ = Side::kLeft;
  std::atomic<bool> is_abandoned_ = false;

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable pushed_;
  std::condition_variable_any popped_;
  std::deque<Lane> lanes_;
  size_t next_lane_ = 0;
  int64_t bytes_ = 0;
  /// Some lanes have passed it.
  std::optional<Barrier> barrier_;
  std::vector<End> ends_;
};

}  // namespace tailrace
