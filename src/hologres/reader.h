#pragma once

#include <memory>

#include "hologres/read.h"

namespace tailrace::hologres {

/// Reads one scan or snapshot at a time, beside any number of binlogs.
std::unique_ptr<SourceReader> MakeReader(Read read);

}  // namespace tailrace::hologres
