#include <arrow/record_batch.h>

#include "core/hash.h"
#include "operator/changes.h"
#include "operator/keyed_batch.h"
#include "operator/operator.h"
#include "state/count.h"

namespace tailrace {
namespace {

/// Changes keep their order and are not merged, which a table's other unique keys may depend on.
class Normalize final : public Operator {
 public:
  Normalize(const NormalizeStep& step, const OperatorContext& context)
      : key_(context.node.output.key),
        drops_strays_(step.drops_strays),
        repeats_unchanged_rows_(!drops_strays_ || context.state.expires()),
        threads_(context.job.config.parallelism),
        rows_(context.state.Add()) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    const RowEncoder encoder(batch.rows()->columns());
    const KeyedBatch keyed(ColumnsNamed(*batch.rows(), key_), batch.num_rows());
    auto outputs = keyed.Share(threads_, [&](std::span<const KeyRows> share) {
      ChangeWriter output(batch.rows()->schema());
      ForEachKey(share, {&rows_}, [&](const KeyRows& one) { Apply(one, batch, encoder, output); });
      return output;
    });
    emit(ChangeWriter::Interleave(outputs));
  }

  void Expire(int group, Stamp cutoff) override { rows_.Expire(group, cutoff); }

 private:
  void Apply(const KeyRows& changes, const ChangeBatch& batch, const RowEncoder& encoder,
             ChangeWriter& output) {
    thread_local std::string given;
    for (const int32_t& row : changes.rows) {
      const RowKind kind = batch.kind(row);
      // The +U that follows will do as an upsert.
      if (kind == RowKind::kUpdateBefore && &row != &changes.rows.back()) continue;
      const std::string_view stored = rows_.Get(changes.key);
      given.clear();
      encoder.Append(row, given);
      if (IsRetraction(kind)) {
        if (!stored.empty() || !drops_strays_) {
          output.Add(RowKind::kDelete, stored.empty() ? given : stored, row);
        }
        given.clear();
      } else if (stored.empty()) {
        output.Add(RowKind::kInsert, given, row);
      } else if (stored != given || repeats_unchanged_rows_) {
        output.Add(RowKind::kUpdateBefore, stored, row);
        output.Add(RowKind::kUpdateAfter, given, row);
      }
      rows_.Put(changes.key, given);
    }
  }

  Names key_;
  bool drops_strays_;
  bool repeats_unchanged_rows_;
  int threads_;
  KeyedState& rows_;
};

/// Counts the live rows by their fingerprints.
class DropStrays final : public Operator {
 public:
  explicit DropStrays(const OperatorContext& context)
      : identity_(RowIdentity(context.input())), counts_(context.state.Add()) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    RowEncoder identity_of(ColumnsNamed(*batch.rows(), identity_));
    std::vector<int32_t> kept;
    for (int32_t row = 0; row < batch.num_rows(); ++row) {
      const std::string fingerprint = Fingerprint(identity_of(row));
      const StateKey key(fingerprint);
      const int64_t count =
          AddToCount(counts_.Edit(key, sizeof(int64_t)), IsRetraction(batch.kind(row)) ? -1 : 1);
      if (count >= 0) kept.push_back(row);
      if (count <= 0) counts_.Erase(key);
    }
    emit(batch.Take(kept));
  }

  void Expire(int group, Stamp cutoff) override { counts_.Expire(group, cutoff); }

 private:
  Names identity_;
  KeyedState& counts_;
};

}  // namespace

OperatorPtr MakeOperator(const NormalizeStep& step, const OperatorContext& context) {
  return std::make_unique<Normalize>(step, context);
}

OperatorPtr MakeOperator(const DropStraysStep& /*step*/, const OperatorContext& context) {
  return std::make_unique<DropStrays>(context);
}

}  // namespace tailrace
