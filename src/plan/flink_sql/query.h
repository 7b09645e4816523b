#pragma once

#include <string>

#include "plan/flink_sql/catalog.h"
#include "plan/plan.h"

namespace tailrace::flink_sql {

/// What the reader of a stream needs of its retractions. Each asks more than the one before.
enum class Retractions : uint8_t {
  kByKey,  ///< Only the stream's key, on which Flink keeps the changes in order.
  kWhole,  ///< All that the row was given.
  kExact,  ///< Also its description of a change, and none for a row that was never added.
};

struct QueryContext {
  Catalog& catalog;
  TimeZone zone;
  /// Flink's batch mode, in which no step revises its rows.
  bool is_batch;
};

/// The plan is one that has not been optimised: Flink does that. `sink_key` is that of the table
/// that takes the rows, if there is one.
std::string WriteQuery(const Plan& plan, Retractions needed, const Names& sink_key,
                       const QueryContext& context);

}  // namespace tailrace::flink_sql
