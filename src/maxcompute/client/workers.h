#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace tailrace::maxcompute {

/// Runs tasks that mostly wait for the service, on as many threads as they keep busy. After one
/// fails no other starts, and every call throws its failure. Used by one thread at a time.
class Workers {
 public:
  /// `Submit` waits while the unfinished tasks hold `max_bytes`, or well outnumber the threads.
  explicit Workers(int max_threads, size_t max_bytes = SIZE_MAX)
      : max_threads_(max_threads), max_bytes_(max_bytes) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  /// Waits for the tasks that have started.
  ~Workers();

  /// Tasks of the same `lane`, unless that is null, run one after the other in this order.
  void Submit(std::function<void()> work, size_t bytes = 0, const void* lane = nullptr);
  void WaitForAll();
  void ThrowIfFailed();

 private:
  struct Task {
    std::function<void()> work;
    size_t bytes;
    const void* lane;
  };

  void Serve();

  size_t max_threads_;
  size_t max_bytes_;

  std::mutex mutex_;
  std::condition_variable has_work_;
  std::condition_variable has_room_;
  std::deque<Task> waiting_;
  /// One for each running task.
  std::vector<const void*> busy_lanes_;
  size_t bytes_ = 0;
  bool is_closing_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace tailrace::maxcompute
