#pragma once

#include <memory>

#include "postgres/scan/scan_plan.h"
#include "postgres/stream/publication.h"
#include "postgres/stream/slot.h"

namespace tailrace::postgres {

/// What a stream holds on the server, and where it starts. Released from the bottom up.
struct StreamPlan {
  /// Null if the publication is the user's.
  std::unique_ptr<TemporaryPublication> publication;
  /// Null if the slot is the user's.
  std::unique_ptr<HeldSlot> anchor;
  /// Holds the slot that the reader will stream from, until the snapshot is over.
  std::unique_ptr<HeldSlot> stand_in;
  /// Has splits only in the INITIAL mode. They show the tables exactly where `changes` begins.
  ScanPlan snapshot;
  Split changes;
};

StreamPlan PlanStream(const DatabaseRead& read);

}  // namespace tailrace::postgres
