#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "maxcompute/types.h"

namespace arrow {
class Array;
}

namespace tailrace::maxcompute {

/// For each row, the number whose remainder is its bucket in a Delta table. The arrays are those
/// that `Records` takes, `key` holds positions among them, and `hasher` is a session's.
std::vector<uint32_t> HashKeys(const std::vector<Column>& columns,
                               const std::vector<std::shared_ptr<arrow::Array>>& arrays,
                               const std::vector<int>& key, std::string_view hasher);

}  // namespace tailrace::maxcompute
