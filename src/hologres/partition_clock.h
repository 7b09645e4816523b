#pragma once

#include <string>

#include "core/calendar.h"
#include "hologres/catalog.h"
#include "hologres/split.h"

namespace tailrace::hologres {

/// Says when each partition of an automatically partitioned table is open.
class PartitionClock {
 public:
  /// `unit` is HOUR, DAY, MONTH, QUARTER or YEAR.
  PartitionClock(std::string unit, TimeZone zone, Duration lateness)
      : unit_(std::move(unit)), zone_(zone), lateness_(lateness) {}

  /// Throws if the table is not partitioned automatically.
  static PartitionClock Of(Connection& connection, const Table& table, Duration lateness);

  /// A partition whose value names no time unit is always open.
  Window WindowOf(std::string_view value) const;

 private:
  std::string unit_;
  TimeZone zone_;
  Duration lateness_;
};

}  // namespace tailrace::hologres
