#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "connector/bad_rows.h"
#include "connector/write_lanes.h"
#include "postgres/write/dialect.h"
#include "postgres/write/partition_router.h"
#include "postgres/write/progress.h"

namespace tailrace::postgres {

class ServerError;

/// Writes to a table of either kind of server.
class TableWriter final : public SinkWriter {
 public:
  using DialectFactory = std::function<std::unique_ptr<Dialect>(const Target&, const Client&)>;

  TableWriter(Target target, const DialectFactory& make_dialect, const JobContext& context);

  SinkNeeds needs() const override;
  std::string storage() const override;
  void CheckHasKeptRows(const JobContext& context) const override;
  void Resume(const Claim& claim, int64_t rows_before) override;
  void Write(const ChangeBatch& changes) override;
  void Flush() override { lanes_.Flush(); }
  Committable Prepare() override;
  void CheckSpares(const SinkWriter& other) const override;
  void CheckTakesReinsertion() const override;

 private:
  bool needs_one_order() const {
    return !target_.rows_are_independent || !target_.keys_have_one_spelling;
  }
  WriteLanes::Limits LaneLimits() const;
  ChangeBatch Fit(const ChangeBatch& changes);
  /// `end` is how many rows the lanes have been given, up to the last of these.
  void Apply(const ChangeBatch& changes, int64_t end);
  void PassOver(const ChangeBatch& change, int64_t end, const ServerError& error);
  bool may_repeat() const { return dialect_->is_atomic() || target_.is_idempotent(); }
  void RunAcrossDroppedPartitions(const ChangeBatch& changes, int64_t end);
  void Run(const ChangeBatch& changes, int64_t end);
  Names FindCulprits(const ServerError& error, const arrow::RecordBatch& row) const;

  const Target target_;
  ChildStop stop_;
  const Client client_;
  const std::unique_ptr<Dialect> dialect_;
  PartitionRouter router_;
  const BadRows bad_rows_;
  Counter& rows_written_;
  Counter& rows_deleted_;
  /// Then there is only one lane.
  const bool needs_progress_;
  std::optional<Progress> progress_;
  std::atomic<int64_t> rows_taken_ = 0;
  WriteLanes lanes_;
};

}  // namespace tailrace::postgres
