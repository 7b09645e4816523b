#pragma once

#include <memory>

#include "connector/lookup.h"
#include "hologres/read.h"

namespace tailrace::hologres {

/// `read.request` holds the lookup's columns and filters.
std::unique_ptr<LookupReader> OpenLookup(const Read& read, const Names& key);

}  // namespace tailrace::hologres
