#include "core/retry.h"

#include <fmt/format.h>

#include "core/log.h"

namespace tailrace {
namespace {

struct RetriesUsedUp : Error {
  using Error::Error;
};

}  // namespace

bool Backoff::MayPass(const Error& error) {
  return error.kind() == ErrorKind::kConnectionFailed &&
         dynamic_cast<const RetriesUsedUp*>(&error) == nullptr;
}

Duration Backoff::DelayAfter(const Error& failure) {
  if (policy_.count == 0) throw RetriesUsedUp(failure.kind(), failure.what());
  if (retries_ >= policy_.count) {
    throw RetriesUsedUp(failure.kind(), fmt::format("{} Gave up after {} retries ({}).",
                                                    failure.what(), retries_, policy_.option));
  }
  ++retries_;
  CountRetry();
  const Duration delay = std::exchange(progressed_, false) ? Duration() : policy_.step * retries_;
  LogWarning(fmt::format("{} Retry {} of {} in {:g} s.", failure.what(), retries_, policy_.count,
                         InSeconds(delay)));
  return delay;
}

void Backoff::CountRetry() const {
  if (policy_.metrics) ++(*policy_.metrics)["retries"];
}

}  // namespace tailrace
