#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "postgres/split.h"

namespace tailrace::postgres {

/// The splits of one snapshot that are still to be read, and which ranges are done.
class ScanQueue {
 public:
  /// Adds the unread ranges of the next table. Each is read as all of `pages`.
  void Add(ScanSplit whole, KeyRanges ranges, const std::vector<PageRange>& pages);

  std::optional<Split> Next();
  /// Before the first `Next`, these two get the splits that an earlier run's readers had saved.
  void Return(Split split);
  void Finish(const Split& split);

  bool is_finished() const { return unfinished_.empty(); }
  /// False while a range that takes several splits is under way, as pages cannot be resumed.
  bool can_save() const { return under_way_.empty(); }
  const std::vector<ScannedTable>& tables() const { return tables_; }

 private:
  /// A table's position, and that of one of its ranges.
  using RangeId = std::pair<int, size_t>;

  std::vector<ScanSplit> wholes_;
  std::vector<ScannedTable> tables_;
  std::deque<std::pair<RangeId, PageRange>> waiting_;
  std::vector<Split> returned_;
  std::map<RangeId, size_t> unfinished_;
  std::set<RangeId> under_way_;
  bool has_begun_ = false;
};

}  // namespace tailrace::postgres
