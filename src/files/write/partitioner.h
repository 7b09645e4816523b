#pragma once

#include <string>
#include <vector>

#include "core/arrays.h"
#include "files/options.h"

namespace tailrace::files {

struct PartitionRows {
  /// Such as "/day=1/hour=2"; empty if there are no partitions.
  std::string folder;
  /// Without the columns that the folder gives.
  RecordBatchPtr rows;
};

std::vector<PartitionRows> SplitByPartition(const RecordBatchPtr& rows, const FileOptions& options);

}  // namespace tailrace::files
