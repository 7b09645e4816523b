#pragma once

#include "plan/plan.h"

// What becomes of a plan's updates on Flink.
namespace tailrace::flink_sql {

/// True if Flink may update the plan's rows. Unlike the engine, it does so for a part of an endless
/// job that ends.
bool UpdatesOnFlink(const Plan& plan, bool is_batch);

/// True if, for a reader that needs only a retraction's key, each update comes as one change.
bool UpdatesInPlace(const Plan& plan);

/// True if the stream has a key, and each key's changes reach one subtask in order.
bool KeepsKeyOrder(const Plan& plan);

/// The same by the key of the step that the rows come from, which a later projection may hide.
bool IsOrderedByKey(const Plan& plan);

/// True if an update may leave the result by its new values, which then only its first half tells.
bool MayDropUpdates(const Plan& plan);

}  // namespace tailrace::flink_sql
