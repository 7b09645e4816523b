#include <arrow/record_batch.h>

#include "core/arrays.h"
#include "core/row_bytes.h"
#include "operator/keyed_state.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

/// Gives upserts their before-images, by keeping each key's row.
class Normalize final : public Operator {
 public:
  Normalize(Names key, Metrics& metrics) : key_(std::move(key)), rows_(metrics) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    RowEncoder key_of(ColumnsNamed(*batch.rows(), key_));
    RowEncoder encode(batch.rows()->columns());
    RowBuilder output(batch.rows()->schema());
    std::vector<RowKind> kinds;
    const auto add = [&](RowKind kind, std::string_view row) {
      kinds.push_back(kind);
      output.Append(row);
    };
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      rows_.Update(key_of(row), [&](std::string& stored) {
        if (IsRetraction(batch.kind(row))) {
          // A stream that starts mid-history deletes rows that it never added, and a sink may have.
          add(RowKind::kDelete, stored.empty() ? encode(row) : stored);
          stored.clear();
          return;
        }
        const bool is_update = !stored.empty();
        if (is_update) add(RowKind::kUpdateBefore, stored);
        stored = encode(row);
        add(is_update ? RowKind::kUpdateAfter : RowKind::kInsert, stored);
      });
    }
    emit(ChangeBatch(output.Finish(), std::move(kinds)));
  }

 private:
  Names key_;
  KeyedState rows_;
};

}  // namespace

OperatorPtr MakeOperator(const NormalizeStep& /*step*/, const PlanNode& node,
                         const JobContext& context) {
  return std::make_unique<Normalize>(node.output.key, *context.metrics);
}

}  // namespace tailrace
