#include <arrow/record_batch.h>

#include "core/arrays.h"
#include "core/fail.h"
#include "core/hash.h"
#include "core/row_bytes.h"
#include "operator/keyed_state.h"
#include "operator/operator.h"

namespace tailrace {
namespace {

/// Shows one row for each key, where several may be live: the one that was added last. So a
/// retraction removes a key only with its last row.
///
/// A key's state lists its live rows, oldest first. Each is its identity's fingerprint and its
/// bytes, with their lengths.
class Rekey final : public Operator {
 public:
  Rekey(Names key, const StreamProperties& input, Metrics& metrics)
      : key_(std::move(key)), identity_(RowIdentity(input)), rows_(metrics) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    RowEncoder key_of(ColumnsNamed(*batch.rows(), key_));
    RowEncoder identity_of(ColumnsNamed(*batch.rows(), identity_));
    RowEncoder encode(batch.rows()->columns());
    RowBuilder output(batch.rows()->schema());
    std::vector<RowKind> kinds;
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      const std::string identity = Fingerprint(identity_of(row));
      rows_.Update(key_of(row), [&](std::string& live) {
        std::string_view shown = encode(row);
        RowKind kind = batch.kind(row);
        if (!IsRetraction(kind)) {
          Add(identity, shown, live);
        } else if (const bool was_shown = Remove(identity, live); !live.empty()) {
          if (!was_shown) return;
          shown = Parse(live).back().row;
          kind = RowKind::kUpdateAfter;
        }
        output.Append(shown);
        kinds.push_back(kind);
      });
    }
    emit(ChangeBatch(output.Finish(), std::move(kinds)));
  }

 private:
  /// Each change to a key costs time for all its rows.
  static constexpr size_t kMaxRowsPerKey = 1000;

  struct LiveRow {
    std::string_view identity;
    std::string_view row;
    size_t begin;
    size_t end;
  };

  static std::vector<LiveRow> Parse(std::string_view live) {
    std::vector<LiveRow> rows;
    for (ByteReader reader(live); !reader.rest().empty();) {
      const size_t begin = live.size() - reader.rest().size();
      rows.push_back(
          {reader.ReadSized(), reader.ReadSized(), begin, live.size() - reader.rest().size()});
    }
    return rows;
  }

  void Add(std::string_view identity, std::string_view row, std::string& live) const {
    if (Parse(live).size() == kMaxRowsPerKey) {
      Fail(ErrorKind::kData,
           "More than {} rows of the stream have the same ({}), which is the key of the table that "
           "it is written to. Give that table a key that tells the rows apart.",
           kMaxRowsPerKey, Join(key_));
    }
    AppendSized(live, identity);
    AppendSized(live, row);
  }

  /// True if the row was the last.
  static bool Remove(std::string_view identity, std::string& live) {
    const std::vector<LiveRow> rows = Parse(live);
    const auto found = std::ranges::find(rows, identity, &LiveRow::identity);
    if (found == rows.end()) return false;
    live.erase(found->begin, found->end - found->begin);
    return found + 1 == rows.end();
  }

  Names key_;
  Names identity_;
  KeyedState rows_;
};

}  // namespace

OperatorPtr MakeOperator(const RekeyStep& step, const PlanNode& node, const JobContext& context) {
  return std::make_unique<Rekey>(step.key, node.input->output, *context.metrics);
}

}  // namespace tailrace
