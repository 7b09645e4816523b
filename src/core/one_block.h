#pragma once

#include <arrow/type_fwd.h>

namespace tailrace {

/// Copies all their buffers into one allocation of exactly their size.
void MoveToOneBlock(const arrow::ArrayDataVector& arrays);

}  // namespace tailrace
