#pragma once

#include <memory>

#include "connector/source.h"
#include "tailrace/readers.h"

namespace tailrace::memory {

std::shared_ptr<const Source> MakeArrowSource(ArrowArrayStream* stream, ArrowInput input,
                                              const Names& names);

}  // namespace tailrace::memory
