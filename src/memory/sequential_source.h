#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "connector/source.h"

namespace tailrace::memory {

/// A source within the process, which one reader reads from its start. A position is a count of
/// rows, so resuming needs the same rows again.
class SequentialSource : public Source {
 public:
  /// Adds the next batches, with all columns, waiting until about the deadline. False at the end.
  using Cursor = std::function<bool(Deadline, std::vector<ChangeBatch>&)>;

  SequentialSource(std::string name, StreamProperties properties)
      : name_(std::move(name)), properties_(std::move(properties)) {}

  /// Called once for each job, on the thread that then uses the cursor.
  virtual Cursor Open(const JobContext& context) const = 0;

  const StreamProperties& properties() const final { return properties_; }
  bool caps_batches() const final { return false; }
  Names Describe(const ReadRequest& request) const final;
  ReadPreview Preview(const ReadRequest& request, const JobContext& context) const override;

  std::unique_ptr<SplitEnumerator> CreateEnumerator(const ReadRequest& request,
                                                    const JobContext& context) const final;
  std::unique_ptr<SplitEnumerator> RestoreEnumerator(const ReadRequest& request,
                                                     const JobContext& context,
                                                     const std::string& state) const final;
  std::unique_ptr<SourceReader> CreateReader(const ReadRequest& request,
                                             const JobContext& context) const final;

 protected:
  /// What a job with checkpoints should do instead, if another run may get other rows; else empty.
  virtual std::string_view remedy_for_one_shot() const { return {}; }

 private:
  std::string name_;
  StreamProperties properties_;
};

}  // namespace tailrace::memory
