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

/// True if Flink may update the plan's rows. Unlike the engine, it does so for a part of an endless
/// job that ends.
bool UpdatesOnFlink(const Plan& plan, bool is_batch);

/// True if, for a reader that needs only `kByKey`, each update comes as one change.
bool UpdatesInPlace(const Plan& plan);

/// True if the stream has a key, and each key's changes reach one subtask in order.
bool KeepsKeyOrder(const Plan& plan);

}  // namespace tailrace::flink_sql
