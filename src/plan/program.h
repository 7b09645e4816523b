#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "plan/plan.h"

namespace tailrace {

/// What a job computes, in a form that outlives the process. Two programs have one fingerprint if
/// they differ only in the names of columns between the sources and the consumers, in how their
/// filters and formulas are cut into steps, or in the order of their writes.
struct Program {
  /// `consumers` has an identity for each of the optimised plans.
  static Program Of(std::span<const Plan> plans, const Names& consumers, const JobConfig& config);

  std::string fingerprint;
  /// Lines for telling a user what has changed.
  Names steps;

  // These are the same wherever the fingerprint is.
  /// For each node but filters and projections, from 1.
  std::map<const PlanNode*, int> step_numbers;
  /// For each plan, from 0.
  std::vector<size_t> output_numbers;
};

}  // namespace tailrace
