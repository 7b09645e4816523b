#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stop_token>

#include "core/arrays.h"
#include "core/dead_letters.h"
#include "tailrace/error.h"

namespace tailrace {

struct JobContext;

/// What one step does with the rows on which it fails with an error of kind kData. It passes them
/// over if the job has dead letters, and otherwise fails. Thread-safe.
///
/// A retraction that repeats a bad row fails as the row did, so the two go together. An update that
/// replaces a row by its key has no such retraction, and so becomes the deletion of that key.
class BadRows {
 public:
  /// Each fails the job.
  BadRows() = default;
  /// `key` is set if updates replace rows by it. A deletion needs only those columns.
  explicit BadRows(const JobContext& context, Names key = {});

  bool are_passed_over() const { return dead_letters_ != nullptr; }
  const Names& key() const { return key_; }

  // These halve the changes until the bad ones are found. So an attempt that fails must leave
  // nothing behind.

  /// Attempts all other changes, in runs and in order. `first` is where a run starts.
  using Attempt = std::function<void(const ChangeBatch& run, int64_t first)>;
  void ForEachRun(const ChangeBatch& changes, const Attempt& attempt) const;

  /// What `compute` gives for all other changes, which is of `schema`.
  ChangeBatch Map(const ChangeBatch& changes, const std::shared_ptr<arrow::Schema>& schema,
                  const std::function<ChangeBatch(const ChangeBatch&)>& compute) const;

  /// All other changes. Unless there are none, the last call of `check` was with just those.
  ChangeBatch Sift(const ChangeBatch& changes,
                   const std::function<void(const ChangeBatch&)>& check) const;

  /// A Boolean for each change, which is NULL for the bad ones.
  ArrayPtr Judge(const ChangeBatch& changes,
                 const std::function<ArrayPtr(const arrow::RecordBatch&)>& condition) const;

  // For a step that finds them by itself.

  /// Call it while `error` is being handled. Rethrows that unless its row can be passed over.
  void Tolerate(const Error& error) const;
  /// Fails the job.
  [[noreturn]] void Reject(const Error& error) const;
  void Record(std::span<const DeadLetter> letters) const;

 private:
  void Bisect(const ChangeBatch& changes, int64_t first, const Attempt& attempt,
              std::vector<DeadLetter>& letters) const;
  void DeleteInstead(const ChangeBatch& change, int64_t position, const Attempt& attempt) const;

  std::shared_ptr<DeadLetters> dead_letters_;
  std::shared_ptr<Metrics> metrics_;
  std::stop_token stop_;
  /// The job would meet the row again in each run.
  bool resumes_ = false;
  Names key_;
};

}  // namespace tailrace
