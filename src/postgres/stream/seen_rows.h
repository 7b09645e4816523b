#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "postgres/client/client.h"
#include "postgres/scan/key_ranges.h"

namespace tailrace::postgres {

/// Tells which rows of a stream the snapshot has already accounted for. One that was resumed read
/// some ranges later than others, and each range has the changes from before its own position.
class SeenRows {
 public:
  /// Keys come in `format`.
  SeenRows(Client client, KeyRanges ranges, Format format);

  const std::vector<KeyColumn>& key() const { return ranges_.key; }
  bool AllRangesSaw(Lsn commit) const { return commit < oldest_; }
  bool AnyRangeSaw(Lsn commit) const { return commit < newest_; }

  /// Notes a staged row that only some ranges saw.
  void Ask(int64_t staged_row, Lsn commit, std::span<const Cell> key);
  bool should_take() const { return keys_.parameters.size() >= kValuesPerQuery; }
  /// Those of the noted rows that their own range saw.
  std::vector<int64_t> TakeSeen();

 private:
  static constexpr size_t kValuesPerQuery = 4096;

  struct Asked {
    int64_t staged_row;
    Lsn commit;
  };

  Client client_;
  KeyRanges ranges_;
  Format format_;
  Lsn oldest_;
  Lsn newest_;
  std::vector<Asked> asked_;
  Statement keys_;
  Names values_;
};

}  // namespace tailrace::postgres
