#pragma once

#include <string_view>

#include "connector/sink.h"
#include "core/fail.h"

namespace tailrace {

/// For a sink that cannot tell a replayed row from a new one. Throws if rows may be replayed, and
/// the user has not accepted that. `cause` and `remedy` are clauses that start a sentence.
inline void RequireDuplicatesAllowed(const WriteRequest& request, const JobConfig& config,
                                     std::string_view cause, std::string_view remedy) {
  if (!request.replays || (config.checkpoints && config.checkpoints->allows_duplicates)) return;
  Fail(ErrorKind::kUnsupported,
       "{}, so a job that resumes from a checkpoint may write rows twice. {}, or accept that with "
       "execution.checkpointing.mode='AT_LEAST_ONCE'.",
       cause, remedy);
}

}  // namespace tailrace
