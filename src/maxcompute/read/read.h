#pragma once

#include <memory>
#include <string>

#include "connector/removal.h"
#include "connector/source.h"
#include "maxcompute/options.h"

namespace tailrace::maxcompute {

/// One job's read of one table.
struct Read {
  Client NewClient() const {
    return {options.login, options.retries, context.stop, context.metrics};
  }

  /// Throws unless the job goes on without the partition, which has changed under it. `cause` says
  /// how that showed. Gives the removal that the job ignores, for the enumerator to note; or else
  /// warns.
  Removal OnModified(Client& client, const Table& table, const Names& partition,
                     const std::string& cause) const;

  ReadOptions options;
  ReadRequest request;
  JobContext context;
};

std::unique_ptr<SplitEnumerator> MakeEnumerator(Read read);
std::unique_ptr<SplitEnumerator> RestoreEnumerator(Read read, const std::string& state);
std::unique_ptr<SourceReader> MakeReader(Read read);

}  // namespace tailrace::maxcompute
