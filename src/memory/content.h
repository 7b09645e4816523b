#pragma once

#include <span>
#include <string>

#include "core/change_batch.h"

namespace tailrace::memory {

/// "3 rows with the fingerprint 0f…": the same for the same changes, however they are batched.
std::string DescribeContent(std::span<const ChangeBatch> batches);

}  // namespace tailrace::memory
