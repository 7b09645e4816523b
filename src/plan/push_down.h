#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace tailrace {

/// What the steps after a node need of it, in the names of its output.
struct Demand {
  /// Makes this satisfy `other` too. True if it did not before.
  bool Include(const Demand& other);

  Names columns;
  /// Rows that fail one of these may be left out.
  std::vector<Expression> filters = {};
  /// Counts the rows that pass all of `filters`, so it cannot go on without one of them.
  std::optional<int64_t> limit = std::nullopt;
  bool peek = false;
  bool whole_updates = false;
  bool feeds_queries = false;
  /// Upserts will not do.
  bool before_images = false;
  /// If set, only these columns of a retraction are read, and one of a row that was never added
  /// does no harm.
  std::optional<Names> retracted_by = std::nullopt;
  /// If set, the step of this name needs each retraction to repeat a row that was added.
  std::optional<std::string> exact_for = std::nullopt;
};

/// Resolves the plans' expressions, leaves each step the columns that are needed of it, offers
/// filters and limits to the sources, and adds the state that the demands make necessary. What the
/// plans share stays shared.
std::vector<Plan> PushDown(std::span<const Plan> plans, std::span<const Demand> demands,
                           const TimeZone& zone);

}  // namespace tailrace
