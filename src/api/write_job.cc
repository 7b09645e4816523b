#include "tailrace/write_job.h"

#include "checkpoint/job_folder.h"
#include "core/disk.h"
#include "postgres/holding.h"
#include "runtime/sink_driver.h"

namespace tailrace {

WriteJob::WriteJob(std::unique_ptr<SinkDriver> driver) : driver_(std::move(driver)) {}

WriteJob::WriteJob(WriteJob&& other) noexcept = default;

WriteJob& WriteJob::operator=(WriteJob&& other) noexcept = default;

WriteJob::~WriteJob() {
  // In a forked child, the job's connections are still the parent's and must not be closed.
  if (driver_ && !driver_->runs_in_this_process()) std::ignore = driver_.release();
}

bool WriteJob::WaitUntilStarted(std::chrono::milliseconds timeout) {
  return driver_->WaitUntilStarted(Clock::now() + Milliseconds(timeout.count()));
}

bool WriteJob::Wait(std::chrono::milliseconds timeout) {
  return driver_->Wait(Clock::now() + Milliseconds(timeout.count()));
}

void WriteJob::RequestStop() { driver_->RequestFinish(); }

void WriteJob::Cancel() { driver_->Cancel(); }

std::map<std::string, int64_t> WriteJob::metrics() const { return driver_->metrics().Read(); }

void Retire(const std::string& folder, const std::optional<std::string>& password) {
  RetireJobs(AbsoluteLocalPath(folder),
             [&](const std::string& holding) { postgres::Release(holding, password, {}); });
}

}  // namespace tailrace
