#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace tailrace {

using Counter = std::atomic<int64_t>;

/// One job's counters. Thread-safe.
class Metrics {
 public:
  /// Starts at zero, and lives as long as this.
  Counter& operator[](const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return counters_[name];
  }

  std::map<std::string, int64_t> Read() const {
    const std::scoped_lock lock(mutex_);
    return {counters_.begin(), counters_.end()};
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Counter> counters_;
};

}  // namespace tailrace
