#pragma once

#include <memory>

#include "connector/sink.h"
#include "tailrace/options.h"

namespace tailrace::maxcompute {

/// Validates the options, and opens no connection.
std::shared_ptr<const Sink> MakeSink(const Options& options);

}  // namespace tailrace::maxcompute
