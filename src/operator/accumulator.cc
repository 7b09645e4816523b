#include "operator/accumulator.h"

#include <arrow/array.h>
#include <arrow/util/decimal.h>

#include <cmath>
#include <limits>
#include <optional>

#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "core/fail.h"
#include "core/row_bytes.h"
#include "core/schema.h"
#include "expression/resolve.h"
#include "operator/exact_sum.h"
#include "state/bags.h"
#include "state/sort_key.h"

namespace tailrace {
namespace {

using AccumulatorPtr = std::unique_ptr<Accumulator>;

template <typename T>
void Store(const T& value, char* bytes) {
  std::memcpy(bytes, &value, sizeof(T));
}

/// For values of a fixed width, and a slot that is one struct.
template <typename Value, typename Slot>
class OverNumbers : public Accumulator {
 public:
  size_t slot_size() const final { return sizeof(Slot); }

  void Begin(const ArrayPtr& values, std::span<const int8_t> signs) final {
    values_ = values->data()->GetValues<char>(1, values->offset() * int64_t{sizeof(Value)});
    signs_ = signs;
  }

 protected:
  Value value(int32_t row) const { return Load<Value>(values_ + (row * sizeof(Value))); }
  int sign(int32_t row) const { return signs_[row]; }

 private:
  const char* values_ = nullptr;
  std::span<const int8_t> signs_;
};

class Count final : public Accumulator {
 public:
  size_t slot_size() const override { return sizeof(int64_t); }

  void Begin(const ArrayPtr& /*values*/, std::span<const int8_t> signs) override { signs_ = signs; }

  void Apply(const KeyRows& changes, char* slot) override {
    auto count = Load<int64_t>(slot);
    for (const int32_t row : changes.rows) count += signs_[row];
    Store(count, slot);
  }

  void Show(const StateKey& /*key*/, const char* slot, std::string& row) const override {
    AppendEncoded(Load<int64_t>(slot), row);
  }

 private:
  std::span<const int8_t> signs_;
};

struct [[gnu::packed]] Total {
  Int128 sum;
  int64_t count;
};

/// Sums or averages integers, or decimals as their digits. Only a result has to fit its type.
template <typename Value>
class ExactTotal final : public OverNumbers<Value, Total> {
 public:
  ExactTotal(Expression aggregate, const DataType& value, DataType result)
      : aggregate_(std::move(aggregate)),
        function_(As<Call>(aggregate_)->function),
        added_digits_(result.scale() - value.scale()),
        result_(std::move(result)) {}

  void Apply(const KeyRows& changes, char* slot) override {
    auto total = Load<Total>(slot);
    Int128 sum = total.sum;
    for (const int32_t row : changes.rows) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse,cert-str34-c): an int8 is a number.
      const Int128 value = this->value(row);
      if (__builtin_add_overflow(sum, this->sign(row) < 0 ? -value : value, &sum)) Overflow();
      total.count += this->sign(row);
    }
    total.sum = sum;
    Store(total, slot);
  }

  void Show(const StateKey& /*key*/, const char* slot, std::string& row) const override {
    const auto total = Load<Total>(slot);
    if (total.count <= 0) {
      function_ == Function::kSum0 ? AppendEncoded(Value{0}, row) : AppendEncodedNull(row);
    } else if constexpr (std::is_same_v<Value, Int128>) {
      arrow::Decimal256 result(Load<arrow::Decimal128>(slot));
      if (function_ == Function::kAvg) {
        // One more digit tells which way to round.
        result = (result.IncreaseScaleBy(added_digits_ + 1) / total.count).ReduceScaleBy(1);
      }
      if (!result.FitsInPrecision(result_.precision())) Overflow();
      AppendEncoded(Load<Int128>(result.native_endian_bytes()), row);
    } else {
      const Int128 result = function_ == Function::kAvg ? total.sum / total.count : total.sum;
      if (static_cast<Value>(result) != result) Overflow();
      AppendEncoded(static_cast<Value>(result), row);
    }
  }

 private:
  [[noreturn]] void Overflow() const {
    Fail(ErrorKind::kData,
         "{} does not fit its type, {}. Cast the values to a type with more room first.",
         aggregate_.ToString(), result_.Nullable().ToString());
  }

  Expression aggregate_;
  Function function_;
  int added_digits_;
  DataType result_;
};

struct [[gnu::packed]] FloatSlot {
  NarrowSum sum;
  int64_t count;
  bool has_outliers;
};

/// Exact, and rounded only when shown, so that it depends on the live rows alone.
template <typename Value>
class FloatTotal final : public OverNumbers<Value, FloatSlot> {
 public:
  FloatTotal(Function function, OperatorState& state)
      : function_(function), outliers_(state.Add()) {}

  void Apply(const KeyRows& changes, char* slot) override {
    auto total = Load<FloatSlot>(slot);
    std::optional<WideSum> outliers;
    for (const int32_t row : changes.rows) {
      total.count += this->sign(row);
      if (total.sum.TryAdd(this->value(row), this->sign(row))) continue;
      if (!outliers) outliers = Load<WideSum>(outliers_.Edit(changes.key, sizeof(WideSum)));
      outliers->Add(this->value(row), this->sign(row));
    }
    if (outliers) {
      Store(*outliers, outliers_.Edit(changes.key, sizeof(WideSum)));
      total.has_outliers = !outliers->IsZero();
      if (!total.has_outliers) Forget(changes.key);
    }
    Store(total, slot);
  }

  void Show(const StateKey& key, const char* slot, std::string& row) const override {
    const auto total = Load<FloatSlot>(slot);
    if (total.count <= 0) {
      function_ == Function::kSum0 ? AppendEncoded(Value{0}, row) : AppendEncodedNull(row);
      return;
    }
    const double sum = total.has_outliers
                           ? Load<WideSum>(outliers_.Get(key).data()).RoundWith(total.sum)
                           : total.sum.Round();
    const double divisor = function_ == Function::kAvg ? static_cast<double>(total.count) : 1;
    AppendEncoded(static_cast<Value>(sum / divisor), row);
  }

  void Forget(const StateKey& key) override { outliers_.Erase(key); }

 private:
  Function function_;
  KeyedState& outliers_;
};

template <typename Value>
struct [[gnu::packed]] Best {
  Value value;
  bool is_set;
};

/// The least or greatest of numbers that are never retracted.
template <typename Value>
class NumberExtreme final : public OverNumbers<Value, Best<Value>> {
 public:
  explicit NumberExtreme(bool is_max) : is_max_(is_max) {}

  void Apply(const KeyRows& changes, char* slot) override {
    const auto known = Load<Best<Value>>(slot);
    Value best = known.is_set ? known.value : this->value(changes.rows.front());
    for (const int32_t row : changes.rows) {
      const Value value = this->value(row);
      if (is_max_ ? IsLess(best, value) : IsLess(value, best)) best = value;
    }
    Store(Best<Value>{best, true}, slot);
  }

  void Show(const StateKey& /*key*/, const char* slot, std::string& row) const override {
    const auto best = Load<Best<Value>>(slot);
    best.is_set ? AppendEncoded(Value{best.value}, row) : AppendEncodedNull(row);
  }

 private:
  static bool IsLess(Value one, Value other) {
    if constexpr (std::is_floating_point_v<Value>) {
      if (std::isnan(other)) return !std::isnan(one);
    }
    return one < other;
  }

  bool is_max_;
};

/// For any values, which it sees as bytes and keeps in a bag for each group.
class OverBags : public Accumulator {
 public:
  explicit OverBags(OperatorState& state) : bags_(state) {}

  void Begin(const ArrayPtr& values, std::span<const int8_t> signs) override {
    encoder_.emplace(arrow::ArrayVector{values});
    signs_ = signs;
  }

  void Forget(const StateKey& key) override { bags_.Erase(key); }

 protected:
  Bags& bags() { return bags_; }
  const Bags& bags() const { return bags_; }
  int sign(int32_t row) const { return signs_[row]; }

  std::string_view Encode(int32_t row, std::string& scratch) const {
    scratch.clear();
    encoder_->Append(row, scratch);  // NOLINT(*-unchecked-optional-access)
    return scratch;
  }

 private:
  Bags bags_;
  std::optional<RowEncoder> encoder_;
  std::span<const int8_t> signs_;
};

/// Under retractions it keeps each live value, as any may become the least or greatest.
class Extreme final : public OverBags {
 public:
  Extreme(bool is_max, const DataType& type, bool is_retracted, OperatorState& state)
      : OverBags(state), is_max_(is_max), is_retracted_(is_retracted), codec_(type) {}

  size_t slot_size() const override { return 0; }

  void Apply(const KeyRows& changes, char* /*slot*/) override {
    std::string value;
    std::string item;
    std::string best(is_retracted_ ? std::string_view() : BestOf(changes.key));
    bool is_beaten = false;
    for (const int32_t row : changes.rows) {
      item.clear();
      codec_.AppendKey(Encode(row, value), item);
      if (is_retracted_) {
        bags().Add(changes.key, item, sign(row));
      } else if (best.empty() || (is_max_ ? item > best : item < best)) {
        best = item;
        is_beaten = true;
      }
    }
    if (!is_beaten) return;
    bags().Erase(changes.key);
    bags().Add(changes.key, best, 1);
  }

  void Show(const StateKey& key, const char* /*slot*/, std::string& row) const override {
    const std::string_view best = BestOf(key);
    best.empty() ? AppendEncodedNull(row) : codec_.AppendValue(best, row);
  }

 private:
  std::string_view BestOf(const StateKey& key) const {
    return is_max_ ? bags().Last(key) : bags().First(key);
  }

  bool is_max_;
  bool is_retracted_;
  SortKeyCodec codec_;
};

/// Shows another accumulator each value's first addition and last retraction.
class Distinct final : public OverBags {
 public:
  Distinct(AccumulatorPtr inner, OperatorState& state)
      : OverBags(state), inner_(std::move(inner)) {}

  size_t slot_size() const override { return inner_->slot_size(); }

  void Begin(const ArrayPtr& values, std::span<const int8_t> signs) override {
    OverBags::Begin(values, signs);
    inner_->Begin(values, signs);
  }

  void Apply(const KeyRows& changes, char* slot) override {
    std::string value;
    std::vector<int32_t> shown;
    for (const int32_t row : changes.rows) {
      const int64_t before = bags().Add(changes.key, Encode(row, value), sign(row));
      if (before == (sign(row) > 0 ? 0 : 1)) shown.push_back(row);
    }
    if (!shown.empty()) inner_->Apply({changes.key, shown}, slot);
  }

  void Show(const StateKey& key, const char* slot, std::string& row) const override {
    inner_->Show(key, slot, row);
  }

  void Forget(const StateKey& key) override {
    OverBags::Forget(key);
    inner_->Forget(key);
  }

 private:
  AccumulatorPtr inner_;
};

/// The same where nothing is retracted or expires. No group then needs to list its values, so each
/// is a key of its own, which is found much sooner than in a bag.
class DistinctInserts final : public Accumulator {
 public:
  DistinctInserts(AccumulatorPtr inner, OperatorState& state)
      : inner_(std::move(inner)), seen_(state.Add()) {}

  size_t slot_size() const override { return inner_->slot_size(); }

  void Begin(const ArrayPtr& values, std::span<const int8_t> signs) override {
    offsets_ = RowEncoder({values}).EncodeAll(values->length(), values_);
    inner_->Begin(values, signs);
  }

  void Apply(const KeyRows& changes, char* slot) override {
    thread_local std::string bytes;
    thread_local std::vector<KeyRows> pairs;
    thread_local std::vector<int32_t> shown;
    const std::string_view key = changes.key.bytes();
    bytes.clear();
    pairs.clear();
    shown.clear();
    for (const int32_t row : changes.rows) bytes.append(key).append(ValueOf(row));
    ByteReader read(bytes);
    for (const int32_t& row : changes.rows) {
      pairs.push_back(
          {{read.Take(key.size() + ValueOf(row).size()), changes.key.group()}, {&row, 1}});
    }
    ForEachKey(pairs, {&seen_}, [&](const KeyRows& pair) {
      if (!seen_.Get(pair.key).empty()) return;
      seen_.Put(pair.key, "1");
      shown.push_back(pair.rows.front());
    });
    if (!shown.empty()) inner_->Apply({changes.key, shown}, slot);
  }

  void Show(const StateKey& key, const char* slot, std::string& row) const override {
    inner_->Show(key, slot, row);
  }

 private:
  std::string_view ValueOf(int32_t row) const {
    return {values_.data() + offsets_[row], offsets_[row + 1] - offsets_[row]};
  }

  AccumulatorPtr inner_;
  KeyedState& seen_;
  std::string values_;
  std::vector<size_t> offsets_;
};

/// Calls `make` with a value of the type in which Arrow holds these; null if that is no number.
template <typename Make>
AccumulatorPtr ForStorageOf(const DataType& type, Make make) {
  if (type.id() == DataType::Id::kFloat32) return make(float{});
  if (type.id() == DataType::Id::kFloat64) return make(double{});
  if (FamilyOf(type) == TypeFamily::kBinary) return nullptr;
  switch (ToArrow(type)->byte_width()) {
    case sizeof(int8_t):
      return make(int8_t{});
    case sizeof(int16_t):
      return make(int16_t{});
    case sizeof(int32_t):
      return make(int32_t{});
    case sizeof(int64_t):
      return make(int64_t{});
    case sizeof(Int128):
      return make(Int128{});
    default:
      return nullptr;
  }
}

AccumulatorPtr MakeExtreme(bool is_max, const DataType& type, const OperatorContext& context) {
  const bool is_retracted = context.input().change_mode != ChangeMode::kInsertOnly;
  AccumulatorPtr numbers = ForStorageOf(type, [&]<typename Value>(Value) -> AccumulatorPtr {
    return std::make_unique<NumberExtreme<Value>>(is_max);
  });
  if (numbers && !is_retracted) return numbers;
  return std::make_unique<Extreme>(is_max, type, is_retracted, context.state);
}

AccumulatorPtr MakeTotal(const Expression& aggregate, const DataType& result,
                         const OperatorContext& context) {
  const Call& call = *As<Call>(aggregate);
  const DataType type = ResultType(call.arguments.front(), context.input().schema);
  return ForStorageOf(type, [&]<typename Value>(Value) -> AccumulatorPtr {
    if constexpr (std::is_floating_point_v<Value>) {
      return std::make_unique<FloatTotal<Value>>(call.function, context.state);
    } else {
      return std::make_unique<ExactTotal<Value>>(aggregate, type, result);
    }
  });
}

}  // namespace

AccumulatorPtr MakeAccumulator(const Expression& aggregate, const DataType& result,
                               const OperatorContext& context) {
  const Call& call = *As<Call>(aggregate);
  if (call.function == Function::kMin || call.function == Function::kMax) {
    return MakeExtreme(call.function == Function::kMax, result, context);
  }
  AccumulatorPtr plain = call.function == Function::kCount ? std::make_unique<Count>()
                                                           : MakeTotal(aggregate, result, context);
  if (!call.distinct) return plain;
  // A checkpoint holds bags, whatever the input.
  if (context.input().change_mode == ChangeMode::kInsertOnly && !context.state.expires() &&
      !context.job.config.checkpoints)
    return std::make_unique<DistinctInserts>(std::move(plain), context.state);
  return std::make_unique<Distinct>(std::move(plain), context.state);
}

}  // namespace tailrace
