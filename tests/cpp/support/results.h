#pragma once

#include "support/changes.h"
#include "support/checks.h"
#include "tailrace/result_stream.h"

namespace tailrace::test {

/// The next `count` rows; fewer if the job ends or falls silent.
inline Changes Take(ResultStream& stream, int64_t count) {
  Changes changes;
  while (std::ssize(changes) < count) {
    const auto batch = stream.NextWithin(kPatience, count - std::ssize(changes));
    if (!batch) break;
    Append(changes, ChangesOf(*batch));
  }
  return changes;
}

/// All rows of a job that has to end.
inline Changes Collect(ResultStream stream) {
  Changes changes = Take(stream, ResultStream::kAnySize);
  EXPECT_TRUE(stream.finished());
  return changes;
}

}  // namespace tailrace::test
