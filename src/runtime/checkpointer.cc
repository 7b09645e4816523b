#include "runtime/checkpointer.h"

#include <algorithm>
#include <utility>

namespace tailrace {
namespace {

constexpr const char* kEndedNote = "ended";

int64_t MillisecondsSince(Deadline time) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - time).count();
}

}  // namespace

void Checkpointer::Seat::Give(std::optional<Notes>& place, Notes notes) {
  const std::scoped_lock lock(owner_.mutex_);
  place = std::move(notes);
  owner_.is_requested_ |= &place == &at_end_;
  owner_.changed_.notify_all();
}

Checkpointer::Checkpointer(JobFolder& folder, CheckpointStore& store, const Program& program,
                           JobContext context)
    : folder_(folder),
      store_(store),
      program_(program),
      context_(std::move(context)),
      resumes_(store.number() > 0),
      stored_at_(std::make_shared<std::atomic<Deadline>>(Clock::now())) {}

Checkpointer::Seat& Checkpointer::AddSeat() {
  const std::scoped_lock lock(mutex_);
  return seats_.emplace_back(*this);
}

void Checkpointer::Request() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(is_requested_, true)) changed_.notify_all();
}

bool Checkpointer::Run(Barriers& barriers, const std::stop_token& finish,
                       const std::function<void()>& on_stored) {
  const CheckpointConfig& config = context_.config.checkpoints.value();
  Metrics& metrics = *context_.metrics;
  const std::stop_callback request_last(finish, [this] { Request(); });
  for (CheckpointId checkpoint = 1;; ++checkpoint) {
    const Deadline began = Clock::now();
    const bool is_last = finish.stop_requested();
    store_.Begin(metrics["state.bytes"]);
    barriers.StartAfter(checkpoint - 1);
    const bool has_ended = Store();
    metrics["checkpoint.duration_ms"] = MillisecondsSince(began);
    barriers.OnDelivered(0, checkpoint);
    if (checkpoint == 1) {
      metrics.Watch("checkpoint.age_ms", [at = stored_at_] { return MillisecondsSince(*at); });
      on_stored();
    }
    if (has_ended || is_last) return has_ended;

    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, context_.stop, began + config.interval,
                        [&] { return is_requested_; });
    changed_.wait_until(lock, context_.stop, began + std::min(config.min_pause, config.interval),
                        [&] { return finish.stop_requested(); });
    is_requested_ = false;
  }
}

void Checkpointer::StoreEnd() { Store(); }

bool Checkpointer::HasEnded(const CheckpointStore& store) {
  return !store.Note(kEndedNote).empty();
}

bool Checkpointer::Store() {
  Notes notes;
  bool has_ended = true;
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, context_.stop, [&] {
      return std::ranges::all_of(seats_,
                                 [](const Seat& one) { return one.at_barrier_ || one.at_end_; });
    });
    ThrowIfStopped(context_.stop);
    for (Seat& seat : seats_) {
      has_ended &= !seat.at_barrier_;
      notes.merge(seat.at_barrier_ ? *seat.at_barrier_ : seat.at_end_.value());
      seat.at_barrier_.reset();
    }
  }
  if (has_ended) notes[kEndedNote] = "yes";
  if (store_.number() == 0) folder_.Bind(program_);
  store_.Commit(notes);
  *stored_at_ = Clock::now();
  (*context_.metrics)["checkpoint.number"] = store_.number();
  (*context_.metrics)["checkpoint.stored_bytes"] = store_.bytes();
  return has_ended;
}

}  // namespace tailrace
