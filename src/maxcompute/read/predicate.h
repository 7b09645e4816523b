#pragma once

#include <string>

#include "connector/source.h"
#include "maxcompute/catalog.h"

namespace tailrace::maxcompute {

/// The Storage API's text for those filters that are sure to mean the same there; empty if none is.
std::string FilterPredicate(const ReadRequest& request, const Table& table);

}  // namespace tailrace::maxcompute
