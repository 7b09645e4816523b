#pragma once

#include <map>
#include <string>
#include <vector>

#include "tailrace/export.h"
#include "tailrace/result_stream.h"
#include "tailrace/tables.h"

namespace tailrace {

/// Spells one stream's changes as JSON lines in Debezium's envelope, with no schema. Values are as
/// in a JSON file.
class TAILRACE_EXPORT DebeziumEncoder {
 public:
  /// The batches have the columns of `table`, and may have `hg_binlog_lsn` and
  /// `hg_binlog_timestamp_us` besides. In the mode `kUpsert`, a delete shows only the key.
  DebeziumEncoder(TableDescription table, ChangeMode mode);

  /// The halves of an update make one line, even if they come in two batches.
  std::string Encode(const Batch& batch, bool is_snapshot = false);

 private:
  TableDescription table_;
  ChangeMode mode_;
  /// The fields of `source` that are the same in each line.
  std::string source_;
  /// By key, the old rows whose new ones have not come yet.
  std::multimap<std::string, std::string> old_rows_;
};

}  // namespace tailrace
