#pragma once

#include <memory>

#include "postgres/database_read.h"

namespace tailrace::postgres {

/// Reads the splits that it is given, of either kind, in order.
std::unique_ptr<SourceReader> MakeReader(DatabaseRead read);

}  // namespace tailrace::postgres
