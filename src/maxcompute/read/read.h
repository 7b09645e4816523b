#pragma once

#include <memory>
#include <string>

#include "connector/source.h"
#include "maxcompute/options.h"

namespace tailrace::maxcompute {

/// One job's read of one table.
struct Read {
  Client NewClient() const { return {options.login, options.retries, context.stop}; }

  /// Throws or, if such partitions are to be skipped, warns. `cause` says how the change showed.
  void OnModified(const std::string& label, const std::string& cause) const;

  ReadOptions options;
  ReadRequest request;
  JobContext context;
};

std::unique_ptr<SplitEnumerator> MakeEnumerator(Read read);
std::unique_ptr<SplitEnumerator> RestoreEnumerator(Read read, const std::string& state);
std::unique_ptr<SourceReader> MakeReader(Read read);

ReadPreview Preview(const Read& read);

}  // namespace tailrace::maxcompute
