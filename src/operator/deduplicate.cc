#include <arrow/record_batch.h>

#include <optional>

#include "core/hash.h"
#include "expression/resolve.h"
#include "operator/row_per_key.h"
#include "state/bags.h"
#include "state/sort_key.h"

namespace tailrace {
namespace {

/// What the ways of choosing a key's row share.
class Deduplicate : public RowPerKey {
 protected:
  Deduplicate(const DeduplicateStep& step, const OperatorContext& context)
      : RowPerKey(context), key_(step.key), prefers_later_(step.prefers_later) {
    const Schema& input = context.input().schema;
    for (const auto& [value, descending, nulls_first] : step.order) {
      order_.push_back({Compile(value, input), SortKeyCodec(ResultType(value, input), descending,
                                                            nulls_first.value_or(!descending))});
    }
  }

  arrow::ArrayVector Begin(const ChangeBatch& batch) override {
    encoder_ = std::make_unique<RowEncoder>(batch.rows()->columns());
    for (Criterion& criterion : order_) {
      criterion.encoder = std::make_unique<RowEncoder>(
          arrow::ArrayVector{Canonical(criterion.evaluate(*batch.rows()))});
    }
    arrow::ArrayVector keys = ColumnsNamed(*batch.rows(), key_);
    std::ranges::transform(keys, keys.begin(), Canonical);
    return keys;
  }

  /// Bytes that are lower for the row that is preferred.
  std::string RankOf(int32_t row) const {
    std::string rank;
    std::string value;
    for (const Criterion& criterion : order_) {
      value.clear();
      criterion.encoder->Append(row, value);
      criterion.codec.AppendKey(value, rank);
    }
    return rank;
  }

  void AppendRow(int32_t row, std::string& bytes) const { encoder_->Append(row, bytes); }
  bool prefers_later() const { return prefers_later_; }

 private:
  struct Criterion {
    Evaluator evaluate;
    SortKeyCodec codec;
    std::unique_ptr<RowEncoder> encoder = nullptr;
  };

  Names key_;
  bool prefers_later_;
  std::vector<Criterion> order_;
  std::unique_ptr<RowEncoder> encoder_;
};

/// For inserts, where a row that has lost never wins again. A key's value is its best row's rank,
/// after its length, and that row.
class KeepBest final : public Deduplicate {
 public:
  KeepBest(const DeduplicateStep& step, const OperatorContext& context)
      : Deduplicate(step, context), best_(context.state.Add()) {}

  void Expire(int group, Stamp cutoff) override { best_.Expire(group, cutoff); }

 protected:
  void Apply(const KeyRows& changes) override {
    std::optional<std::string> best;
    if (const std::string_view known = best_.Get(changes.key); !known.empty()) {
      best = ByteReader(known).ReadSized();
    }
    int32_t winner = kNoRow;
    for (const int32_t row : changes.rows) {
      std::string rank = RankOf(row);
      if (best && (prefers_later() ? rank > *best : rank >= *best)) continue;
      best = std::move(rank);
      winner = row;
    }
    if (winner == kNoRow) return;
    std::string value;
    AppendSized(value, best.value_or(""));
    AppendRow(winner, value);
    best_.Put(changes.key, value);
  }

  bool Show(const StateKey& key, std::string& row) const override {
    ByteReader value(best_.Get(key));
    if (value.rest().empty()) return false;
    value.ReadSized();
    row += value.rest();
    return true;
  }

  const KeyedState& keys() const override { return best_; }

 private:
  KeyedState& best_;
};

/// For changes, where any live row may come to be shown.
///
/// A key's bag has two items for each distinct row. One is `kRanked`, its rank, its arrival and the
/// row, whose start the note gives. The other is `kKnown` and its fingerprint, with its arrival as
/// the note, by which a retraction finds the first.
class KeepRanked final : public Deduplicate {
 public:
  KeepRanked(const DeduplicateStep& step, bool passes_strays, const OperatorContext& context)
      : Deduplicate(step, context),
        passes_strays_(passes_strays),
        identity_(RowIdentity(context.input())),
        rows_(context.state) {}

  void Expire(int group, Stamp cutoff) override { rows_.ExpireKeys(group, cutoff); }

 protected:
  arrow::ArrayVector Begin(const ChangeBatch& batch) override {
    // From the clock, so that rows of a later run come after those of an earlier one.
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    first_arrival_ =
        std::max(first_arrival_ + std::ssize(signs_), std::chrono::nanoseconds(now).count());
    signs_ = SignsOf(batch);
    identities_ = std::make_unique<RowEncoder>(ColumnsNamed(*batch.rows(), identity_));
    return Deduplicate::Begin(batch);
  }

  void Apply(const KeyRows& changes) override {
    const StateKey& key = changes.key;
    std::string identity;
    for (const int32_t row : changes.rows) {
      identity.clear();
      identities_->Append(row, identity);
      Tally before;
      Tally after;
      rows_.Update(key, kKnown + Fingerprint(identity), [&](Tally& tally) {
        before = tally;
        tally.count = std::max<int64_t>(tally.count + signs_[row], 0);
        if (signs_[row] > 0 && (before.count == 0 || prefers_later())) {
          tally.note = first_arrival_ + row;
        }
        after = tally;
      });
      const bool has_moved = before.note != after.note;
      if (before.count > 0 && (after.count == 0 || has_moved)) {
        const std::string ranked(rows_.First(key, PlaceOf(row, before.note)));  // Add moves it.
        rows_.Add(key, ranked, -1);
      }
      if (!has_moved) continue;
      std::string item = PlaceOf(row, after.note);
      const Tally placed{1, std::ssize(item)};
      AppendRow(row, item);
      rows_.Update(key, item, [&](Tally& tally) { tally = placed; });
    }
  }

  bool Show(const StateKey& key, std::string& row) const override {
    bool has_row = false;
    rows_.Scan(key, {}, [&](std::string_view item, const Tally& tally) {
      row += item.substr(tally.note);
      has_row = true;
      return false;
    });
    return has_row;
  }

  // A stream that starts mid-history deletes rows that it never added, and a sink may have.
  void OnStray(const KeyRows& changes, ChangeWriter& output) const override {
    if (!passes_strays_) return;
    std::string row;
    AppendRow(changes.rows.back(), row);
    output.Add(RowKind::kDelete, row, changes.rows.back());
  }

  const KeyedState& keys() const override { return rows_.keys(); }

 private:
  static constexpr char kRanked = 0;
  static constexpr char kKnown = 1;

  std::string PlaceOf(int32_t row, int64_t arrival) const {
    std::string place = kRanked + RankOf(row);
    AppendBigEndian(place, prefers_later() ? ~arrival : arrival);
    return place;
  }

  bool passes_strays_;
  Names identity_;
  Bags rows_;
  int64_t first_arrival_ = 0;
  std::vector<int8_t> signs_;
  std::unique_ptr<RowEncoder> identities_;
};

/// For inserts of which each key's first stays, so that only the key need be kept.
class KeepFirst final : public Operator {
 public:
  KeepFirst(Names key, const OperatorContext& context)
      : key_(std::move(key)),
        threads_(context.job.config.parallelism),
        seen_(context.state.Add()) {}

  void Process(const ChangeBatch& batch, const Emit& emit) override {
    arrow::ArrayVector keys = ColumnsNamed(*batch.rows(), key_);
    std::ranges::transform(keys, keys.begin(), Canonical);
    const auto find_firsts = [&](std::span<const KeyRows> share) {
      std::vector<int32_t> firsts;
      ForEachKey(share, {&seen_}, [&](const KeyRows& one) {
        if (!seen_.Get(one.key).empty()) return;
        seen_.Edit(one.key, 1);
        firsts.push_back(one.rows.front());
      });
      return firsts;
    };
    std::vector<int32_t> kept;
    for (const auto& firsts : KeyedBatch(keys, batch.num_rows()).Share(threads_, find_firsts)) {
      const auto middle = kept.insert(kept.end(), firsts.begin(), firsts.end());
      std::ranges::inplace_merge(kept, middle);
    }
    emit(batch.Take(kept));
  }

  void Expire(int group, Stamp cutoff) override { seen_.Expire(group, cutoff); }

 private:
  Names key_;
  int threads_;
  KeyedState& seen_;
};

}  // namespace

OperatorPtr MakeOperator(const DeduplicateStep& step, const OperatorContext& context) {
  if (context.input().change_mode != ChangeMode::kInsertOnly) {
    return std::make_unique<KeepRanked>(step, /*passes_strays=*/false, context);
  }
  if (step.order.empty() && !step.prefers_later)
    return std::make_unique<KeepFirst>(step.key, context);
  return std::make_unique<KeepBest>(step, context);
}

OperatorPtr MakeOperator(const RekeyStep& step, const OperatorContext& context) {
  return std::make_unique<KeepRanked>(DeduplicateStep{step.key, {}, /*prefers_later=*/true},
                                      /*passes_strays=*/true, context);
}

}  // namespace tailrace
