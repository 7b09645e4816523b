#pragma once

#include <vector>

#include "maxcompute/catalog.h"
#include "maxcompute/read/read.h"
#include "tailrace/read_preview.h"

// Which columns and partitions a read covers.
namespace tailrace::maxcompute {

/// With only the data columns that the read asks the service for.
Table DescribeForRead(Client& client, const Read& read);

/// Those of a bounded read.
std::vector<Partition> SelectPartitions(Client& client, const Read& read, const Table& table);
/// Those of an incremental read.
std::vector<Partition> PartitionsSinceStart(Client& client, const Read& read, const Table& table);

ReadPreview Preview(const Read& read);

}  // namespace tailrace::maxcompute
