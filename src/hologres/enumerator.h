#pragma once

#include <memory>
#include <string>

#include "hologres/read.h"

namespace tailrace::hologres {

/// Hands out scans and snapshots and then, once their rows have all been delivered, binlogs. While
/// a stream runs, it watches the table and opens and closes its partitions.
std::unique_ptr<SplitEnumerator> MakeEnumerator(const Read& read);
std::unique_ptr<SplitEnumerator> RestoreEnumerator(const Read& read, const std::string& state);

}  // namespace tailrace::hologres
