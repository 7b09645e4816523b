#pragma once

#include <functional>
#include <memory>

#include "connector/write_lanes.h"
#include "postgres/write/dialect.h"
#include "postgres/write/partition_router.h"

namespace tailrace::postgres {

class ServerError;

/// Writes to a table of either kind of server.
class TableWriter final : public SinkWriter {
 public:
  using DialectFactory = std::function<std::unique_ptr<Dialect>(const Target&, const Client&)>;

  TableWriter(Target target, const DialectFactory& make_dialect, bool defers,
              const JobContext& context);

  SinkNeeds needs() const override { return target_.options.NeedsWith(target_.key); }
  void Write(const ChangeBatch& changes) override;
  void Flush() override { lanes_.Flush(); }
  Committable Prepare() override;

  /// Applies what a writer that defers has prepared.
  void Commit(const Committable& prepared);

 private:
  WriteLanes::Limits LaneLimits() const;
  void Apply(const ChangeBatch& changes);
  bool may_repeat() const { return dialect_->is_atomic() || target_.is_idempotent(); }
  void RunAcrossDroppedPartitions(const ChangeBatch& changes);
  void Run(const ChangeBatch& changes);
  Names FindCulprits(const ServerError& error, const arrow::RecordBatch& row) const;

  const Target target_;
  ChildStop stop_;
  const Client client_;
  const std::unique_ptr<Dialect> dialect_;
  PartitionRouter router_;
  Counter& rows_written_;
  Counter& rows_deleted_;
  const bool defers_;
  std::vector<ChangeBatch> deferred_;
  WriteLanes lanes_;
};

}  // namespace tailrace::postgres
