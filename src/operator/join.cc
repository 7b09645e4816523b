#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>

#include <array>
#include <deque>
#include <optional>

#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "expression/resolve.h"
#include "operator/changes.h"
#include "operator/join_matcher.h"
#include "operator/operator.h"
#include "operator/row_index.h"
#include "plan/graph.h"

namespace tailrace {
namespace {

/// In one batch of the result, unless a single row has more.
constexpr int64_t kMostPairs = 1 << 17;

/// Changes to one input, with the columns that the join keeps and each row's key.
struct KeyedChanges {
  KeyedChanges Slice(int64_t offset, int64_t length) const {
    KeyedChanges slice{changes.Slice(offset, length), keys};
    for (ArrayPtr& key : slice.keys) key = key->Slice(offset, length);
    return slice;
  }

  ChangeBatch changes;
  arrow::ArrayVector keys;
};

/// A slice or a choice of columns keeps all of its original in memory, and this does not.
ChangeBatch CopyOf(const ChangeBatch& changes) {
  return ChangeBatch(Unwrap(arrow::ConcatenateRecordBatches({changes.rows()}, Pool())),
                     changes.kinds());
}

/// Keeps both inputs' rows, and answers a change to either with the net change to the result.
///
/// Once an input has ended, the other's rows need not be kept. A bounded outer or anti join only
/// keeps rows until then, so that it knows which have no match and takes nothing back. Where both
/// will end, batches are held back for a while, in the hope that one does and spares the other.
/// That one's batches then need only an index, if no row of either is ever taken back.
class TwoSidedJoin final : public Operator {
 public:
  TwoSidedJoin(const JoinStep& step, const OperatorContext& context)
      : inputs_{MakeInput(step, Side::kLeft, context), MakeInput(step, Side::kRight, context)},
        rules_(JoinRules::Of(step, context)),
        key_(context.node.output.key),
        threads_(context.job.config.parallelism),
        stop_(context.job.stop),
        room_to_hold_(RoomToHold(context)),
        most_indexed_rows_(room_to_hold_ / RowIndex::kBytesPerRow) {
    Schema key;
    for (const JoinStep::Key& part : step.keys) key.push_back({"", part.type});
    key_schema_ = ToArrow(key);
  }

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    Take(Side::kLeft, batch, emit);
  }

  void ProcessRight(const ChangeBatch& batch, const Emit& emit) override {
    Take(Side::kRight, batch, emit);
  }

  void OnEnd(Side side, const Emit& emit) override {
    index_.reset();
    if (MayIndex(side)) Index(side);
    Release(side, emit);
    End(side, emit);
    Release(Opposite(side), emit);
  }

  // An input that ends does not grow, and the other may need it for good.
  void Expire(int group, Stamp cutoff) override {
    for (Input& one : inputs_) {
      if (!one.is_bounded) one.table.rows.ExpireItems(group, cutoff);
    }
  }

 private:
  struct Input {
    std::vector<Evaluator> keys;
    Names columns;
    bool is_bounded;
    bool updates;
    JoinTable table;
    std::deque<KeyedChanges> held = {};
  };

  static Side Opposite(Side side) { return side == Side::kLeft ? Side::kRight : Side::kLeft; }

  static Input MakeInput(const JoinStep& step, Side side, const OperatorContext& context) {
    const bool is_left = side == Side::kLeft;
    const StreamProperties& stream = (is_left ? context.node.input : context.node.right)->output;
    std::vector<Evaluator> keys;
    for (const JoinStep::Key& key : step.keys) {
      Expression value = is_left ? key.left : key.right;
      if (ResultType(value, stream.schema).Nullable() != key.type.Nullable()) {
        value = Resolve(CastTo(value, key.type), stream.schema, context.job.config.time_zone);
      }
      keys.push_back(Compile(value, stream.schema));
    }
    const Names& columns = is_left ? step.left_columns : step.right_columns;
    Schema kept;
    for (const std::string& name : columns) kept.push_back(FieldOf(stream.schema, name));
    return {
        std::move(keys), columns, stream.bounded, stream.change_mode != ChangeMode::kInsertOnly,
        JoinTable{side, ToArrow(kept), Bags(context.state), is_left && step.type == JoinType::kSemi,
                  is_left ? step.keeps_unmatched_left() : step.keeps_unmatched_right()}};
  }

  /// In bytes. A checkpoint would not hold those rows, and a preview should not wait for them.
  static int64_t RoomToHold(const OperatorContext& context) {
    constexpr int64_t kMostBytes = 256 << 20;
    const JobConfig& config = context.job.config;
    const bool both_end = context.input().bounded && context.node.right->output.bounded;
    const auto is_peeked = [](const PlanNode* node) {
      const auto* const read = std::get_if<ReadStep>(&node->step);
      return read != nullptr && read->request.peek;
    };
    if (!both_end || config.checkpoints ||
        std::ranges::any_of(NodesOf({&context.node.input, 1}), is_peeked))
      return 0;
    return std::min(kMostBytes, config.state_limit / 4);
  }

  Input& input(Side side) { return inputs_.at(static_cast<size_t>(side)); }

  void Take(Side side, const ChangeBatch& given, const Emit& emit) {
    Input& own = input(side);
    arrow::ArrayVector keys;
    const ChangeBatch batch = rules_.bad_rows.Sift(
        room_to_hold_ > 0 ? CopyOf(given) : given, [&](const ChangeBatch& run) {
          keys.clear();
          for (const Evaluator& evaluate : own.keys)
            keys.push_back(Canonical(evaluate(*run.rows())));
        });
    if (batch.num_rows() == 0) return;
    auto kept = arrow::RecordBatch::Make(own.table.schema, batch.num_rows(),
                                         ColumnsNamed(*batch.rows(), own.columns));
    own.held.push_back({ChangeBatch(std::move(kept), batch.kinds()), std::move(keys)});
    if (room_to_hold_ > 0) room_to_hold_ -= batch.ByteSize();
    if (room_to_hold_ > 0) return;
    Release(Opposite(side), emit);
    Release(side, emit);
  }

  bool MayIndex(Side side) {
    int64_t rows = 0;
    for (const KeyedChanges& one : input(side).held) rows += one.changes.num_rows();
    return rows > 0 && rows <= most_indexed_rows_ && rules_.gives_pairs &&
           !input(side).table.counts_matches() && std::ranges::none_of(inputs_, &Input::updates);
  }

  void Index(Side side) {
    std::vector<ChangeBatch> batches;
    std::vector<arrow::ArrayVector> key_parts(key_schema_->num_fields());
    for (const KeyedChanges& one : std::exchange(input(side).held, {})) {
      batches.push_back(one.changes);
      for (size_t i = 0; i < key_parts.size(); ++i) key_parts[i].push_back(one.keys[i]);
    }
    arrow::ArrayVector keys;
    for (const auto& parts : key_parts) keys.push_back(Unwrap(arrow::Concatenate(parts, Pool())));
    index_.emplace(ChangeBatch::Concatenate(batches).rows(), keys);
  }

  void Release(Side side, const Emit& emit) {
    room_to_hold_ = 0;
    for (auto& held = input(side).held; !held.empty(); held.pop_front()) {
      ThrowIfStopped(stop_);
      Join(side, held.front(), emit);
    }
  }

  void End(Side side, const Emit& emit) {
    input(side).table.has_ended = true;
    const Side other = Opposite(side);
    JoinTable& table = input(other).table;
    // The ended input's counts of matches go by distinct rows, which only the table can tell.
    table.is_kept = input(other).updates && input(side).table.counts_matches();
    for (int group = 0; group < kKeyGroups && !table.is_kept; ++group) {
      if (rules_.gives_final_rows && !table.has_ended) {
        Replay(other, group, [&](const KeyedChanges& rows) { Join(other, rows, emit); });
      } else if (rules_.gives_final_rows && table.shows_unmatched) {
        Replay(other, group,
               [&](const KeyedChanges& rows) { emit(rules_.Alone(other, rows.changes)); });
      }
      table.rows.Clear(group);
    }
  }

  void Join(Side side, const KeyedChanges& given, const Emit& emit) {
    JoinTable& own = input(side).table;
    JoinTable& other = input(Opposite(side)).table;
    const int64_t rows = given.changes.num_rows();
    if (const auto& index = index_) {
      index->Probe(given.keys, rows, kMostPairs, [&](int32_t first, int32_t end, Pairs pairs) {
        emit(MatchIndexed(rules_, own, other, given.changes.Slice(first, end - first),
                          index->rows(), std::move(pairs)));
      });
      return;
    }
    const KeyedBatch keyed(given.keys, rows);
    if (const int64_t cut = EndOfUpdate(given.changes, (rows + 1) / 2);
        cut < rows && HasTooManyPairs(keyed, other)) {
      Join(side, given.Slice(0, cut), emit);
      Join(side, given.Slice(cut, rows - cut), emit);
      return;
    }
    const std::vector<ChangeBatch> parts = keyed.Share(threads_, [&](auto share) {
      return Match(rules_, own, other, given.changes, given.keys, share);
    });
    emit(NetChanges(ChangeBatch::Concatenate(parts), key_));
  }

  /// A few changes may each meet very many rows.
  bool HasTooManyPairs(const KeyedBatch& keyed, const JoinTable& other) const {
    if (!rules_.Probes(other) || (!rules_.gives_pairs && !rules_.condition)) return false;
    int64_t pairs = 0;
    ForEachKey(keyed.keys(), {&other.rows.keys()}, [&](const KeyRows& one) {
      pairs += std::ssize(one.rows) * std::max<int64_t>(other.rows.Size(one.key) - 1, 0);
    });
    return pairs > kMostPairs;
  }

  /// Gives back the rows of one key group that have no match yet.
  void Replay(Side side, int group, const std::function<void(const KeyedChanges&)>& consume) {
    constexpr size_t kBatchBytes = 2 << 20;
    const JoinTable& table = input(side).table;
    RowBuilder rows(table.schema);
    RowBuilder keys(key_schema_);
    size_t bytes = 0;
    const auto flush = [&] {
      if (std::exchange(bytes, 0) > 0)
        consume({ChangeBatch(rows.Finish()), keys.Finish()->columns()});
    };
    table.rows.keys().ForEach(group, [&](const StateKey& key, std::string_view) {
      table.rows.Scan(key, {}, [&](std::string_view row, const Tally& tally) {
        for (int64_t copy = 0; copy < tally.count && tally.note == 0; ++copy) {
          rows.Append(row);
          keys.Append(key.bytes());
          bytes += row.size() + sizeof(int64_t);
          if (bytes > kBatchBytes) flush();
        }
        return true;
      });
    });
    flush();
  }

  std::array<Input, 2> inputs_;
  JoinRules rules_;
  Names key_;
  int threads_;
  std::stop_token stop_;
  int64_t room_to_hold_;
  int64_t most_indexed_rows_;
  /// In place of the table of the input that ended first.
  std::optional<RowIndex> index_;
  std::shared_ptr<arrow::Schema> key_schema_;
};

}  // namespace

OperatorPtr MakeOperator(const JoinStep& step, const OperatorContext& context) {
  return std::make_unique<TwoSidedJoin>(step, context);
}

}  // namespace tailrace
