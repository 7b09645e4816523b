#include "connector/dimension.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "core/arrow_bridge.h"

namespace tailrace {
namespace {

/// Asks the table for every key, in as many calls at once as it allows.
class UncachedDimension final : public Dimension {
 public:
  UncachedDimension(const DimensionView& view, const JobContext& context)
      : options_(view.table->options()),
        builder_(view, context),
        queries_((*context.metrics)["lookup.queries"]),
        keys_fetched_((*context.metrics)["lookup.keys_fetched"]),
        stop_(context.stop),
        reader_(view.table->Open(view.request, context.StoppedBy(stop_.token()))) {}

  Matches Find(const RecordBatchPtr& keys) override {
    const KeySet distinct(keys->columns());
    const ChangeBatch wanted(TakeRows(keys, distinct.first_rows()));
    // In order, each call asks for neighbours, which halves an index's work.
    const std::vector<int32_t> order =
        SortedPositions(*wanted.rows(), keys->schema()->field_names());
    std::vector<int32_t> places(order.size());
    for (int32_t place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
    return Matches::Concatenate(builder_.schema(), FetchAll(wanted.Take(order)))
        .Select(places)
        .Select(distinct.numbers());
  }

 private:
  /// A row counts only in the call that asked for its very key.
  Matches Fetch(const ChangeBatch& keys) {
    const ViewBuilder::Rows rows = builder_.Finish({builder_.Filter(reader_->Fetch(keys))});
    const KeySet asked(keys.rows()->columns());
    return Matches::Group(rows.columns, asked.Find(rows.keys), asked.size());
  }

  int64_t KeysPerCall(int64_t keys) const {
    constexpr int64_t kWorthItsOwnCall = 256;
    constexpr int64_t kMost = 16'384;
    const int64_t share = (keys + options_.concurrency - 1) / options_.concurrency;
    return std::min(std::max(share, kWorthItsOwnCall), options_.max_keys.value_or(kMost));
  }

  std::vector<Matches> FetchAll(const ChangeBatch& keys) {
    if (keys.num_rows() == 0) return {};
    const std::vector<ChangeBatch> calls = keys.Chop(KeysPerCall(keys.num_rows()));
    std::vector<Matches> answers(calls.size());
    queries_ += std::ssize(calls);
    keys_fetched_ += keys.num_rows();
    std::atomic<size_t> next = 0;
    std::exception_ptr failure;
    const auto work = [&] {
      try {
        for (size_t call = next++; call < calls.size(); call = next++) {
          answers[call] = Fetch(calls[call]);
        }
      } catch (...) {
        if (stop_.Request()) failure = std::current_exception();
      }
    };
    {
      std::vector<std::jthread> others(std::min<size_t>(options_.concurrency, calls.size()) - 1);
      for (std::jthread& thread : others) thread = std::jthread(work);
      work();
    }
    if (failure) std::rethrow_exception(failure);
    ThrowIfStopped(stop_.token());
    return answers;
  }

  LookupOptions options_;
  ViewBuilder builder_;
  Counter& queries_;
  Counter& keys_fetched_;
  /// Stops with the job, and when one of the calls fails.
  ChildStop stop_;
  std::unique_ptr<LookupReader> reader_;
};

}  // namespace

std::unique_ptr<Dimension> OpenDimension(const DimensionView& view, const JobContext& context) {
  const CacheOptions::Policy policy = view.table->options().cache.policy;
  if (policy == CacheOptions::Policy::kAll) return MakeWholeTableCache(view, context);
  auto uncached = std::make_unique<UncachedDimension>(view, context);
  if (policy == CacheOptions::Policy::kNone) return uncached;
  return MakeLruCache(std::move(uncached), view, context);
}

ViewBuilder::ViewBuilder(const DimensionView& view, const JobContext& context)
    : key_(view.request.key),
      table_schema_(ToArrow(view.request.columns)),
      schema_(ToArrow(view.schema)),
      bad_rows_(context) {
  for (const Expression& filter : view.request.filters) {
    filters_.push_back(CompileCondition(filter, view.request.columns));
  }
  for (const Expression& column : view.columns) {
    columns_.push_back(Compile(column, view.request.columns));
  }
}

ChangeBatch ViewBuilder::Filter(const ChangeBatch& rows) const {
  return bad_rows_.Map(rows, table_schema_, [this](ChangeBatch run) {
    for (const Evaluator& passes : filters_) run = run.Filter(passes(*run.rows()));
    return run;
  });
}

ViewBuilder::Rows ViewBuilder::Finish(std::vector<ChangeBatch> batches) const {
  if (batches.empty()) batches.emplace_back(Unwrap(arrow::RecordBatch::MakeEmpty(table_schema_)));
  arrow::ArrayVector columns;
  const auto compute = [&](const ChangeBatch& run) {
    columns.clear();
    for (const Evaluator& evaluate : columns_) columns.push_back(evaluate(*run.rows()));
  };
  const RecordBatchPtr rows = bad_rows_.Sift(ChangeBatch::Concatenate(batches), compute).rows();
  if (rows->num_rows() == 0) columns = Unwrap(arrow::RecordBatch::MakeEmpty(schema_))->columns();
  return {ColumnsNamed(*rows, key_),
          arrow::RecordBatch::Make(schema_, rows->num_rows(), std::move(columns))};
}

}  // namespace tailrace
