#pragma once

#include <memory>

#include "postgres/holding.h"
#include "postgres/scan/scan_plan.h"
#include "postgres/stream/publication.h"
#include "postgres/stream/slot.h"

namespace tailrace::postgres {

/// What a stream holds on the server, and where it starts. Released from the bottom up.
struct StreamPlan {
  /// Set in the first run of a job with a claim, which has none of the next three.
  std::unique_ptr<ProvisionalHolding> holding;
  /// Null if the publication is the user's.
  std::unique_ptr<TemporaryPublication> publication;
  /// Null if the slot is the user's.
  std::unique_ptr<HeldSlot> anchor;
  /// Holds the slot that the reader will stream from, until the snapshot is over.
  std::unique_ptr<HeldSlot> stand_in;
  /// Has splits only in the INITIAL mode. They show the tables exactly where `changes` begins.
  ScanPlan snapshot;
  Split changes;
  /// Watches a permanent slot until a reader does.
  std::unique_ptr<RetainedWal> retained_wal;
};

/// `server` is what `IdentifyServer` says, if the job has a claim.
StreamPlan PlanStream(const DatabaseRead& read, const std::string& server);

/// Goes on from an earlier run, with a new snapshot for the ranges that it left unread.
StreamPlan ResumeStream(const DatabaseRead& read, const EnumeratorState& saved);

}  // namespace tailrace::postgres
