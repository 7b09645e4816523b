#pragma once

#include <memory>

#include "connector/sink.h"
#include "files/options.h"

namespace tailrace::files {

/// What it prepares is a `Publication`.
std::unique_ptr<SinkWriter> MakeWriter(const FileOptions& options, const WriteRequest& request,
                                       const JobContext& context);

}  // namespace tailrace::files
