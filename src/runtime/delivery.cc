#include "runtime/delivery.h"

#include <arrow/record_batch.h>

#include <utility>

#include "core/arrays.h"
#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "runtime/monitor.h"

namespace tailrace {
namespace {

constexpr std::chrono::milliseconds kTick(100);

/// Feeds a writer, and says when to commit.
class Pump {
 public:
  explicit Pump(const OpenSink& to)
      : to_(to),
        interval_(to.writer.needs().commit_interval),
        commit_time_(interval_.value_or(kLongestWithoutCommit)) {}

  /// How long to wait for more rows.
  Deadline deadline() const { return is_idle_ ? Clock::now() + kTick : Deadline(); }
  bool has_uncommitted() const { return has_uncommitted_; }
  /// True if only the last commit may show rows.
  bool waits_for_end() const { return to_.request.bounded && interval_; }

  void Write(const ChangeBatch& changes) {
    received_.Count(changes);
    to_.writer.Write(changes);
    has_uncommitted_ = true;
    is_idle_ = false;
  }

  void Flush() {
    to_.writer.Flush();
    is_idle_ = true;
  }

  bool IsTimeToCommit() { return (is_idle_ && !interval_) || commit_time_.Due(); }

  Committable Prepare() {
    has_uncommitted_ = false;
    return to_.writer.Prepare();
  }

  void Commit(const Committable& prepared) const {
    if (!prepared.empty()) to_.sink.Commit(prepared, to_.request, to_.context);
  }

 private:
  /// Committing drains the writer, so a backlog is interrupted only this often.
  static constexpr std::chrono::seconds kLongestWithoutCommit{1};

  const OpenSink& to_;
  const std::optional<Duration> interval_;
  Periodic commit_time_;
  const Meter received_ = Meter::Before(*to_.context.metrics);
  bool has_uncommitted_ = false;
  bool is_idle_ = false;
};

}  // namespace

void Deliver(Job& job, size_t output, const OpenSink& to) {
  Pump pump(to);
  CheckpointId pending = 0;  // A barrier that has come, and is not complete.
  while (true) {
    const auto element = job.Pop(output, ResultStream::kAnySize, pump.deadline());
    ThrowIfStopped(to.context.stop);
    if (!element) {
      pump.Flush();
    } else if (const auto* batch = std::get_if<ChangeBatch>(&*element)) {
      pump.Write(*batch);
    } else if (std::holds_alternative<EndOfRows>(*element)) {
      pump.Commit(pump.Prepare());
      job.barriers().Retire(output);
      return;
    } else {
      pending = std::get<Barrier>(*element).checkpoint;
    }
    if (pending == 0) continue;
    // No server is told how far a bounded plan has got, so that commits only at its end.
    if (pump.has_uncommitted() && !to.request.bounded) {
      if (!job.awaits_checkpoint() && !pump.IsTimeToCommit()) continue;
      pump.Commit(pump.Prepare());
    }
    job.barriers().OnDelivered(output, std::exchange(pending, 0));
  }
}

bool Deliver(OutputLog& log, const Claim& claim, const OpenSink& to) {
  Pump pump(to);
  const auto commit = [&](bool is_last) {
    if (const Committable prepared = pump.Prepare(); !prepared.empty()) {
      log.StoreDelivery(prepared, is_last);
      pump.Commit(prepared);
    }
    log.StoreDelivery({}, is_last);
  };
  const Delivery stored = log.Rewind();
  pump.Commit(stored.prepared);
  log.StoreDelivery({}, stored.is_last);
  if (stored.is_last) return true;

  to.writer.Resume(claim, stored.rows);
  while (true) {
    const auto batch = log.Next(ResultStream::kAnySize, pump.deadline());
    ThrowIfStopped(to.context.stop);
    if (batch) {
      pump.Write(InOrderOf(to.request.schema, *batch));
    } else if (const std::optional<bool> is_whole = log.is_whole()) {
      if (*is_whole || (pump.has_uncommitted() && !pump.waits_for_end())) commit(*is_whole);
      return *is_whole;
    } else {
      pump.Flush();
    }
    if (pump.has_uncommitted() && !pump.waits_for_end() && pump.IsTimeToCommit()) commit(false);
  }
}

ChangeBatch InOrderOf(const Schema& schema, const ChangeBatch& stored) {
  return ChangeBatch(arrow::RecordBatch::Make(ToArrow(schema), stored.num_rows(),
                                              ColumnsNamed(*stored.rows(), NamesOf(schema))),
                     stored.kinds());
}

}  // namespace tailrace
