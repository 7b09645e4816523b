#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "maxcompute/catalog.h"
#include "maxcompute/read/read.h"

namespace tailrace::maxcompute {

struct ReadSession {
  std::string id;
  /// The Tunnel's rows, or the Storage API's splits.
  int64_t size = 0;
};

/// Of one partition as it is now. Throws if `table`'s columns are no longer what they were.
ReadSession OpenDownload(Client& client, const Table& table, const Names& partition);

ReadSession OpenStorageRead(Client& client, const Read& read, const Table& table,
                            const std::vector<Partition>& partitions);

}  // namespace tailrace::maxcompute
