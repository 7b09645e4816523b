#pragma once

#include <string_view>

#include "core/option_reader.h"

namespace tailrace {

/// Tells apart the two connectors that have tables on a server, and throws for any other.
inline bool IsMaxCompute(std::string_view connector) {
  Require(connector == "hologres" || connector == "odps",
          "A connector cannot be '{}'. It takes: hologres, odps.", connector);
  return connector == "odps";
}

}  // namespace tailrace
