#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "operator/accumulator.h"
#include "operator/row_per_key.h"

namespace tailrace {
namespace {

/// A group's value is the count of its live rows, and then each accumulator's slot.
class Aggregate final : public RowPerKey {
 public:
  Aggregate(const AggregateStep& step, const OperatorContext& context)
      : RowPerKey(context), groups_(context.state.Add()) {
    const Schema& input = context.input().schema;
    for (const Expression& key : step.keys) keys_.push_back(Compile(key, input));
    for (const Expression& aggregate : step.aggregates) {
      const Field& result = context.node.output.schema[keys_.size() + columns_.size()];
      const std::vector<Expression>& arguments = As<Call>(aggregate)->arguments;
      columns_.push_back({MakeAccumulator(aggregate, result.type, context), value_size_,
                          arguments.empty() ? Evaluator() : Compile(arguments.front(), input)});
      value_size_ += columns_.back().accumulator->slot_size();
    }
  }

  void Start(const Emit& emit) override {
    if (!keys_.empty()) return;
    const StateKey all_rows({});
    groups_.Edit(all_rows, value_size_);
    if (waits_for_end()) return;
    std::string row;
    Show(all_rows, row);
    ChangeWriter output(schema());
    output.Add(RowKind::kInsert, row);
    emit(output.Finish());
  }

  void Expire(int group, Stamp cutoff) override {
    if (!keys_.empty()) groups_.Expire(group, cutoff, [&](const StateKey& key) { Forget(key); });
  }

 protected:
  arrow::ArrayVector Begin(const ChangeBatch& batch) override {
    signs_ = SignsOf(batch);
    for (Column& column : columns_) {
      if (column.evaluate) column.values = Canonical(column.evaluate(*batch.rows()));
      column.has_nulls = column.values && column.values->null_count() > 0;
      column.accumulator->Begin(column.values, signs_);
    }
    arrow::ArrayVector keys;
    for (const Evaluator& evaluate : keys_) keys.push_back(Canonical(evaluate(*batch.rows())));
    return keys;
  }

  void Apply(const KeyRows& changes) override {
    const StateKey& key = changes.key;
    char* const value = groups_.Edit(key, value_size_);
    int64_t live = 0;
    std::memcpy(&live, value, sizeof(live));
    thread_local std::vector<int32_t> counted;
    const std::span<const int32_t> rows = CountRows(changes.rows, live, counted);
    if (live == 0) {
      Forget(key);
      groups_.Erase(key);
      if (keys_.empty()) groups_.Edit(key, value_size_);
      return;
    }
    std::memcpy(value, &live, sizeof(live));
    for (const Column& column : columns_) {
      thread_local std::vector<int32_t> valid;
      valid.clear();
      if (column.has_nulls) {
        std::ranges::copy_if(rows, std::back_inserter(valid),
                             [&](int32_t row) { return column.values->IsValid(row); });
      }
      const KeyRows applied{key, column.has_nulls ? valid : rows};
      if (!applied.rows.empty()) column.accumulator->Apply(applied, value + column.offset);
    }
  }

  bool Show(const StateKey& key, std::string& row) const override {
    const std::string_view value = groups_.Get(key);
    if (value.empty()) return false;
    row += key.bytes();
    for (const Column& column : columns_) {
      column.accumulator->Show(key, value.data() + column.offset, row);
    }
    return true;
  }

  const KeyedState& keys() const override { return groups_; }

 private:
  struct Column {
    std::unique_ptr<Accumulator> accumulator;
    size_t offset;
    /// Not set for a count of rows.
    Evaluator evaluate;
    ArrayPtr values = nullptr;
    bool has_nulls = false;
  };

  /// Gives the rows without the retractions that find the group empty, as after it has expired.
  std::span<const int32_t> CountRows(std::span<const int32_t> rows, int64_t& live,
                                     std::vector<int32_t>& counted) const {
    int64_t count = live;
    int64_t least = 0;
    for (const int32_t row : rows) least = std::min(least, count += signs_[row]);
    if (least == 0) {
      live = count;
      return rows;
    }
    counted.clear();
    for (const int32_t row : rows) {
      if (live + signs_[row] < 0) continue;
      live += signs_[row];
      counted.push_back(row);
    }
    return counted;
  }

  void Forget(const StateKey& key) {
    for (const Column& column : columns_) column.accumulator->Forget(key);
  }

  std::vector<Evaluator> keys_;
  std::vector<Column> columns_;
  size_t value_size_ = sizeof(int64_t);
  KeyedState& groups_;
  std::vector<int8_t> signs_;
};

}  // namespace

OperatorPtr MakeOperator(const AggregateStep& step, const OperatorContext& context) {
  return std::make_unique<Aggregate>(step, context);
}

}  // namespace tailrace
