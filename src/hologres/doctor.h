#pragma once

#include "core/text.h"
#include "tailrace/doctor.h"

namespace tailrace::hologres {

/// On a server of either kind.
std::vector<Finding> Diagnose(const Options& options, TableUse use, const Names& columns,
                              const std::stop_token& stop);

}  // namespace tailrace::hologres
