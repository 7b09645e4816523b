#pragma once

#include "checkpoint/output_log.h"
#include "connector/sink.h"
#include "runtime/job.h"

// Taking one output's rows to its sink, on the calling thread.
namespace tailrace {

struct OpenSink {
  const Sink& sink;
  const WriteRequest& request;
  const JobContext& context;
  SinkWriter& writer;
};

/// As they come. A barrier completes only once the rows before it are durable in the sink.
void Deliver(Job& job, size_t output, const OpenSink& to);

/// From the last delivery that was stored. True if the sink has had its last row.
bool Deliver(OutputLog& log, const Claim& claim, const OpenSink& to);

/// The run that stored these changes may have had the columns in another order.
ChangeBatch InOrderOf(const Schema& schema, const ChangeBatch& stored);

}  // namespace tailrace
