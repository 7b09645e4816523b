#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "connector/source.h"
#include "state/keyed_state.h"

namespace tailrace {

/// All that one operator remembers. It keeps that within the job's limit, and says when to expire.
class OperatorState {
 public:
  /// `name` is for errors. A plan that ends must forget nothing, so its state never `expires`.
  OperatorState(std::string name, bool expires, const JobContext& context);
  OperatorState(const OperatorState&) = delete;
  OperatorState& operator=(const OperatorState&) = delete;
  ~OperatorState();

  /// Lives as long as this.
  KeyedState& Add() { return parts_.emplace_back(); }
  std::deque<KeyedState>& parts() { return parts_; }
  bool expires() const { return ttl_.has_value(); }

  /// Before each change.
  void ReadClock();
  /// After each change. Throws if the job's state is past its limit.
  void Account();

  /// Calls `expire` for the key groups whose turn has come, with the time before which their
  /// entries are too old.
  void Sweep(const std::function<void(int group, Stamp cutoff)>& expire);

 private:
  void Show(int64_t keys, int64_t bytes) const;

  const std::string name_;
  const std::optional<std::chrono::milliseconds> ttl_;
  const int64_t limit_;
  const std::shared_ptr<Metrics> metrics_;
  Counter& job_keys_ = (*metrics_->Of({}))["state.keys"];
  Counter& job_bytes_ = (*metrics_->Of({}))["state.bytes"];

  std::deque<KeyedState> parts_;
  int64_t keys_ = 0;
  int64_t bytes_ = 0;
  Deadline next_sweep_ = Clock::now();
  int next_group_ = 0;
};

}  // namespace tailrace
