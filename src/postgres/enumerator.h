#pragma once

#include <memory>
#include <string>

#include "postgres/table_read.h"

namespace tailrace::postgres {

/// Hands out a scan's splits and then, once their rows have all been delivered, the stream's.
std::unique_ptr<SplitEnumerator> MakeEnumerator(const TableRead& read);
std::unique_ptr<SplitEnumerator> RestoreEnumerator(const std::string& state);

}  // namespace tailrace::postgres
