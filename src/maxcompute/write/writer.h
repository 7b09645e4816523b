#pragma once

#include <memory>

#include "connector/sink.h"
#include "maxcompute/options.h"

namespace tailrace::maxcompute {

std::unique_ptr<SinkWriter> MakeWriter(const WriteOptions& options, const WriteRequest& request,
                                       const JobContext& context);

/// Makes what a writer has prepared visible, partition by partition.
void Commit(const Committable& prepared, const WriteOptions& options, const JobContext& context);

}  // namespace tailrace::maxcompute
