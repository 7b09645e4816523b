#pragma once

#include <stop_token>
#include <utility>

#include "hologres/read.h"

namespace tailrace::hologres {

/// A read of no columns that belongs to no job, and is not yet identified.
inline Read BareRead(const Options& options, const std::stop_token& stop) {
  ConnectorOptions parsed = ConnectorOptions::Parse(options, /*has_primary_key=*/true);
  return {{std::move(parsed.common), {}, {}, JobContext().StoppedBy(stop)},
          std::move(parsed.hologres)};
}

}  // namespace tailrace::hologres
