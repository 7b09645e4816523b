#pragma once

#include <memory>
#include <string>

#include "postgres/database_read.h"

namespace tailrace::postgres {

/// Hands out the scans of all tables and then, once their rows have been delivered, the one stream.
std::unique_ptr<SplitEnumerator> MakeEnumerator(const DatabaseRead& read);
std::unique_ptr<SplitEnumerator> RestoreEnumerator(const DatabaseRead& read,
                                                   const std::string& state);

}  // namespace tailrace::postgres
