#include "state/operator_state.h"

#include <utility>

#include "core/fail.h"

namespace tailrace {
namespace {

Stamp SecondsAgo(std::chrono::milliseconds age) {
  const auto then = std::chrono::system_clock::now().time_since_epoch() - age;
  return static_cast<Stamp>(
      std::max<int64_t>(std::chrono::floor<std::chrono::seconds>(then).count(), 0));
}

double InMegabytes(int64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

}  // namespace

OperatorState::OperatorState(std::string name, bool expires, const JobContext& context)
    : name_(std::move(name)),
      ttl_(expires ? context.config.state_ttl : std::nullopt),
      limit_(context.config.state_limit),
      metrics_(context.metrics) {}

// The job's other operators may still need the room.
OperatorState::~OperatorState() {
  job_keys_ -= keys_;
  job_bytes_ -= bytes_;
  if (!parts_.empty()) Show(0, 0);
}

void OperatorState::Show(int64_t keys, int64_t bytes) const {
  (*metrics_)["operator.state_keys"] = keys;
  (*metrics_)["operator.state_bytes"] = bytes;
}

void OperatorState::ReadClock() {
  const Stamp now = SecondsAgo({});
  for (KeyedState& part : parts_) part.SetTime(now);
}

void OperatorState::Account() {
  if (parts_.empty()) return;
  int64_t keys = 0;
  int64_t bytes = 0;
  for (const KeyedState& part : parts_) {
    keys += part.CountKeys();
    bytes += part.CountBytes();
  }
  Show(keys, bytes);
  job_keys_ += keys - std::exchange(keys_, keys);
  const int64_t growth = bytes - std::exchange(bytes_, bytes);
  const int64_t total = job_bytes_ += growth;
  if (total <= limit_ || growth <= 0) return;
  Fail(ErrorKind::kSetup,
       "The job's state has passed its limit of {:.0f} MB, of which '{}' holds {:.0f} MB. Filter "
       "earlier or keep fewer columns, let old keys expire with table.exec.state.ttl, or raise "
       "tailrace.state.max-size. explain() shows what keeps state.",
       InMegabytes(limit_), name_, InMegabytes(bytes_));
}

void OperatorState::Sweep(const std::function<void(int group, Stamp cutoff)>& expire) {
  if (!ttl_ || parts_.empty()) return;
  // So a key outlives its time by a quarter at most, and no pause is long.
  const Duration turn = std::max<Duration>(*ttl_ / 4, std::chrono::seconds(1)) / kKeyGroups;
  const Deadline now = Clock::now();
  for (next_sweep_ = std::max(next_sweep_, now - (turn * kKeyGroups)); next_sweep_ < now;
       next_sweep_ += turn) {
    expire(next_group_, SecondsAgo(*ttl_));
    next_group_ = (next_group_ + 1) % kKeyGroups;
  }
}

}  // namespace tailrace
