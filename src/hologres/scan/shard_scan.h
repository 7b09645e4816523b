#pragma once

#include <memory>
#include <vector>

#include "hologres/codec/copy_decoder.h"
#include "hologres/session.h"
#include "postgres/client/copy_channel.h"

namespace tailrace::hologres {

/// One COPY of a split's shards, giving batches of the stored columns.
class ShardScan {
 public:
  ShardScan(Session& session, const BoundPart& part, const ShardSplit& split);

  std::vector<ChangeBatch> Poll(Deadline deadline);
  bool finished() const { return channel_->finished(); }

 private:
  postgres::Lease connection_;
  std::unique_ptr<CopyDecoder> decoder_;
  std::unique_ptr<postgres::CopyChannel> channel_;
};

}  // namespace tailrace::hologres
