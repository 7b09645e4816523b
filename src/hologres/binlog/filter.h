#pragma once

#include <string>
#include <vector>

#include "hologres/columns.h"

namespace tailrace::hologres {

/// The conditions on `columns` that the binlog can evaluate, as the protocol buffer that it takes
/// them in. Empty if there are none.
std::string EncodeBinlogFilters(const std::vector<Expression>& filters,
                                const std::vector<BoundColumn>& columns);

}  // namespace tailrace::hologres
