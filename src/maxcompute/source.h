#pragma once

#include <memory>
#include <stop_token>

#include "connector/source.h"
#include "tailrace/readers.h"

namespace tailrace::maxcompute {

/// Validates the arguments. It connects only if the schema is to be inferred.
std::shared_ptr<const Source> MakeSource(const Options& options, TableDefinition definition,
                                         const std::stop_token& stop);

}  // namespace tailrace::maxcompute
