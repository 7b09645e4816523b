#pragma once

#include <memory>
#include <optional>
#include <string>

#include "connector/sink.h"
#include "core/arrays.h"
#include "plan/plan.h"
#include "tailrace/hosting.h"

// Drives the connectors for a host, as runtime/ does for a job in this process. A context has
// `may_rewind` set if the host takes checkpoints.
namespace tailrace::hosting {

/// Each takes an optimised plan: a read, and then steps that keep no state.
std::unique_ptr<Coordinator> MakeCoordinator(Plan plan, JobContext context, int readers,
                                             std::string name,
                                             const std::optional<std::string>& saved);
std::unique_ptr<Reader> MakeReader(Plan plan, JobContext context);

std::unique_ptr<Lookup> MakeLookup(DimensionView view, JobContext context);

/// How a host's changes reach a writer.
struct Feed {
  /// An update may come as a delete and an insert.
  bool reinserts = false;
  int writers = 1;
};

std::unique_ptr<Writer> MakeWriter(std::shared_ptr<const Sink> sink, WriteRequest request,
                                   Feed feed, JobContext context);

/// A split, and the name of its source's claim. That is empty if the read cannot be resumed.
struct Assignment {
  static Assignment Parse(const std::string& bytes);
  std::string Serialize() const;

  std::string claim;
  Split split;
};

/// The context of a source that keeps things on its server under this name, unless it is empty.
JobContext Claiming(const std::string& name, JobContext context);

/// Takes over a struct array, and checks it.
RecordBatchPtr ImportChecked(ArrowArray* rows, const Schema& schema);

/// What all tasks have.
template <typename Interface>
class TaskWith : public Interface {
 public:
  std::map<std::string, int64_t> metrics() const final { return context_.metrics->Read(); }

 protected:
  explicit TaskWith(JobContext context) : context_(std::move(context)) {}

  const JobContext& context() const { return context_; }

 private:
  JobContext context_;
};

}  // namespace tailrace::hosting
