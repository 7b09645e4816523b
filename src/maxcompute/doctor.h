#pragma once

#include "core/text.h"
#include "tailrace/doctor.h"

namespace tailrace::maxcompute {

/// The service cannot be asked for a privilege, so it is tried, and only that of reading.
std::vector<Finding> Diagnose(const Options& options, TableUse use, const Names& columns,
                              const std::stop_token& stop);

}  // namespace tailrace::maxcompute
