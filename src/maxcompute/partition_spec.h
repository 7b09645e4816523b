#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "maxcompute/catalog.h"

namespace tailrace::maxcompute {

/// A user's choice of partitions: "ds=2026*,hh=08", "max_pt()", or for a writer "ds=1,hh".
struct PartitionSpec {
  enum class Pick : uint8_t { kAll, kGreatest, kGreatestTwo, kGreatestDone };

  struct Level {
    std::string name;
    /// Left out where a writer takes it from each row.
    std::optional<std::string> value;
    /// Known once it is bound.
    bool is_integer = false;
  };

  /// `option` names the argument in messages.
  static PartitionSpec Parse(std::string_view option, std::string_view text);

  bool empty() const { return levels.empty() && pick == Pick::kAll; }
  bool has_bare_names() const;
  /// True if it has no wildcard and no function.
  bool is_literal() const;

  /// The same with the table's levels in the table's order, where one that was left out before a
  /// given one is "*". Throws for a name that is no partition column.
  PartitionSpec Bind(const Table& table) const;

  // These need a bound one.

  /// The leading values that have no wildcard.
  Names Prefix() const;
  /// From partitions in order. `max_pt()` passes over those that are empty, unless all are.
  std::vector<Partition> Select(std::vector<Partition> partitions,
                                const std::function<bool(const Partition&)>& is_empty) const;
  /// True if a read that starts here includes the partition: if that is not earlier as text, or
  /// not earlier with digits compared as numbers. An integer level is only ever a number.
  bool StartsBy(const Names& values) const;

  std::string option;
  std::string text;
  std::vector<Level> levels = {};
  Pick pick = Pick::kAll;
  /// True if `pick` stands for the last of `levels`, and not for whole partitions.
  bool picks_level = false;
};

/// False for what MaxCompute's spellings of a partition cannot carry.
bool IsPartitionValue(std::string_view value);

}  // namespace tailrace::maxcompute
