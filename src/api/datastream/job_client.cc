#include <future>
#include <mutex>

#include "runtime/sink_driver.h"
#include "tailrace/datastream.h"

namespace tailrace {
namespace {

using std::chrono::milliseconds;
using Drivers = std::vector<std::unique_ptr<SinkDriver>>;

Deadline After(milliseconds timeout) { return Clock::now() + Milliseconds(timeout.count()); }

}  // namespace

/// A thread watches each write, so that a failure stops the others even while no caller waits.
class JobClient::Writes {
 public:
  explicit Writes(Drivers jobs) : jobs_(std::move(jobs)) {
    for (const auto& job : jobs_) {
      watchers_.push_back(std::async(std::launch::async, [this, &job] { Watch(*job); }).share());
    }
  }
  Writes(const Writes&) = delete;
  Writes& operator=(const Writes&) = delete;
  ~Writes() { Cancel(); }

  bool WaitUntilStarted(Deadline deadline) {
    // A write that another's failure has cancelled counts as started, and that other one throws.
    return std::ranges::all_of(jobs_,
                               [&](const auto& job) { return job->WaitUntilStarted(deadline); });
  }

  bool Wait(Deadline deadline) {
    if (!runs_in_this_process()) return jobs_.front()->Wait(deadline);  // It says why it cannot.
    for (const auto& watcher : watchers_) {
      if (watcher.wait_until(deadline) == std::future_status::timeout) return false;
    }
    if (failure_) std::rethrow_exception(failure_);
    return true;
  }

  void Cancel() {
    for (const auto& job : jobs_) job->RequestCancel();
    for (const auto& job : jobs_) job->Cancel();
  }

  const Drivers& jobs() const { return jobs_; }
  bool runs_in_this_process() const { return jobs_.front()->runs_in_this_process(); }

 private:
  void Watch(const SinkDriver& job) {
    try {
      job.Wait(Clock::now() + kForever);
    } catch (...) {
      std::call_once(failed_, [this] { failure_ = std::current_exception(); });
      Cancel();
    }
  }

  Drivers jobs_;
  std::once_flag failed_;
  std::exception_ptr failure_;
  std::vector<std::shared_future<void>> watchers_;
};

JobClient::JobClient(Drivers writes) : writes_(std::make_unique<Writes>(std::move(writes))) {}

JobClient::JobClient(JobClient&& other) noexcept = default;

JobClient& JobClient::operator=(JobClient&& other) noexcept = default;

JobClient::~JobClient() {
  // A forked child has no threads to wait for.
  if (writes_ && !writes_->runs_in_this_process()) std::ignore = writes_.release();
}

bool JobClient::WaitUntilStarted(milliseconds timeout) {
  return writes_->WaitUntilStarted(After(timeout));
}

bool JobClient::Wait(milliseconds timeout) { return writes_->Wait(After(timeout)); }

void JobClient::Cancel() { writes_->Cancel(); }

std::map<std::string, int64_t> JobClient::metrics() const {
  std::map<std::string, int64_t> sums;
  for (const auto& job : writes_->jobs()) {
    for (const auto& [name, count] : job->metrics().Read()) sums[name] += count;
  }
  return sums;
}

}  // namespace tailrace
