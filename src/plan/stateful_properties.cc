#include "plan/stateful_properties.h"

#include <algorithm>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/node.h"
#include "expression/resolve.h"

namespace tailrace {
namespace {

// The job's time zone is not known yet, and does not bear on types.
DataType TypeIn(const Schema& schema, const Expression& expression) {
  return ResultType(Resolve(expression, schema, TimeZone()), schema);
}

bool OnlyInserts(const StreamProperties& stream) {
  return stream.change_mode == ChangeMode::kInsertOnly;
}

ChangeMode InsertOnlyIf(bool condition) {
  return condition ? ChangeMode::kInsertOnly : ChangeMode::kRetract;
}

void CheckHasOrder(const Expression& expression, const DataType& type) {
  if (FamilyOf(type) != TypeFamily::kNested) return;
  Fail(ErrorKind::kInvalidType, "{} is {}, whose values have no order.", expression.ToString(),
       type.Nullable().ToString());
}

/// As in Flink, a sum or an average of integers or floats keeps their type.
DataType AggregateType(const Expression& aggregate, const Schema& input) {
  constexpr int kLeastAverageScale = 6;
  const Call& call = *As<Call>(aggregate);
  const DataType value =
      call.arguments.empty() ? DataType::Null() : TypeIn(input, call.arguments.front());
  if (call.function == Function::kCount) return DataType::Int64().NotNull();
  if (call.function == Function::kMin || call.function == Function::kMax) {
    CheckHasOrder(call.arguments.front(), value);
    return value.Nullable();
  }
  if (FamilyOf(value) != TypeFamily::kExactNumber && FamilyOf(value) != TypeFamily::kFloat) {
    Fail(ErrorKind::kInvalidType, "{} needs numbers, and is given {}. Use cast() first.",
         aggregate.ToString(), value.Nullable().ToString());
  }
  const int least_scale = call.function == Function::kAvg ? kLeastAverageScale : 0;
  const DataType result =
      value.id() == DataType::Id::kDecimal
          ? DataType::Decimal(DataType::kMaxDecimalPrecision, std::max(value.scale(), least_scale))
          : value;
  return call.function == Function::kSum0 ? result.NotNull() : result.Nullable();
}

/// One input of a join.
struct JoinSide {
  /// The column that this side compares as it is, if it does.
  const ColumnRef* ColumnIn(const JoinStep::Key& key) const {
    const auto* const column = As<ColumnRef>(key.*operand);
    const bool is_exact = column != nullptr && FamilyOf(key.type) != TypeFamily::kFloat &&
                          FamilyOf(key.type) == FamilyOf(FieldOf(stream.schema, column->name).type);
    return is_exact && (FamilyOf(key.type) != TypeFamily::kTimestamp ||
                        key.type.id() == FieldOf(stream.schema, column->name).type.id())
               ? column
               : nullptr;
  }

  /// The part of its key in which the matches of one row differ.
  Names OpenKey(const JoinStep& join) const {
    Names open = stream.key;
    for (const JoinStep::Key& key : join.keys) {
      if (const ColumnRef* const column = ColumnIn(key)) std::erase(open, column->name);
    }
    return open;
  }

  bool IsUnique(const JoinStep& join) const { return !stream.key.empty() && OpenKey(join).empty(); }

  const StreamProperties& stream;
  Expression JoinStep::Key::* operand;
};

/// For a join in which every row of output has a row of `kept`.
Names JoinedKey(const JoinStep& join, const JoinSide& kept, const JoinSide& other) {
  if (kept.stream.key.empty() || other.stream.key.empty()) return {};
  Names key = kept.stream.key;
  std::ranges::copy(other.OpenKey(join), std::back_inserter(key));
  return key;
}

Names JoinedKey(const JoinStep& join, const StreamProperties& left_stream,
                const StreamProperties& right_stream) {
  const JoinSide left{left_stream, &JoinStep::Key::left};
  const JoinSide right{right_stream, &JoinStep::Key::right};
  if (!join.gives_pairs()) return left_stream.key;
  if (join.type == JoinType::kFull) return {};
  if (join.type == JoinType::kRight) return JoinedKey(join, right, left);
  if (join.type == JoinType::kLeft || right.IsUnique(join) || !left.IsUnique(join)) {
    return JoinedKey(join, left, right);
  }
  Names key = right_stream.key;
  for (const JoinStep::Key& pair : join.keys) {
    if (!pair.is_shared || left.ColumnIn(pair) == nullptr) continue;
    std::ranges::replace(key, As<ColumnRef>(pair.right)->name, As<ColumnRef>(pair.left)->name);
  }
  return key;
}

}  // namespace

StreamProperties Derive(const AggregateStep& aggregate, const StreamProperties& input) {
  StreamProperties output{.schema = {}, .bounded = input.bounded};
  for (const Expression& key : aggregate.keys) {
    output.key.push_back(key.node().alias.value_or(""));
    output.schema.push_back({output.key.back(), TypeIn(input.schema, key)});
  }
  for (const Expression& call : aggregate.aggregates) {
    output.schema.push_back({call.node().alias.value_or(""), AggregateType(call, input.schema)});
  }
  CheckNames(output.schema);
  if (input.bounded || (OnlyInserts(input) && aggregate.aggregates.empty())) return output;
  output.change_mode = aggregate.upserts ? ChangeMode::kUpsert : ChangeMode::kRetract;
  return output;
}

StreamProperties Derive(const DeduplicateStep& deduplicate, const StreamProperties& input) {
  for (const std::string& name : deduplicate.key) IndexOf(input.schema, name);
  for (const SortKey& key : deduplicate.order) {
    CheckHasOrder(key.value, TypeIn(input.schema, key.value));
  }
  const bool first_stays =
      OnlyInserts(input) && deduplicate.order.empty() && !deduplicate.prefers_later;
  return {input.schema, InsertOnlyIf(input.bounded || first_stays), input.bounded, deduplicate.key};
}

Schema PairSchema(const JoinStep& join, const Schema& left, const Schema& right) {
  Schema pair;
  const auto add = [&](const Field& field, bool is_padded) {
    pair.push_back({field.name, is_padded ? field.type.Nullable() : field.type});
  };
  for (const auto& name : join.left_columns) add(FieldOf(left, name), join.keeps_unmatched_right());
  for (const auto& name : join.right_columns)
    add(FieldOf(right, name), join.keeps_unmatched_left());
  return pair;
}

StreamProperties Derive(const JoinStep& join, const StreamProperties& left,
                        const StreamProperties& right) {
  StreamProperties output{.schema = PairSchema(join, left.schema, right.schema),
                          .bounded = left.bounded && right.bounded};
  if (join.condition) {
    CheckIsCondition(Resolve(*join.condition, output.schema, TimeZone()), output.schema);
  }
  if (!join.gives_pairs()) {
    std::erase_if(output.schema,
                  [&](const Field& field) { return Contains(join.right_columns, field.name); });
  }
  // A bounded join waits until it knows which rows have no match.
  const bool takes_back = (join.keeps_unmatched_left() || join.keeps_unmatched_right());
  output.change_mode =
      InsertOnlyIf(OnlyInserts(left) && OnlyInserts(right) && (output.bounded || !takes_back));
  output.key = JoinedKey(join, left, right);
  if (!ContainsAll(NamesOf(output.schema), output.key)) output.key.clear();
  return output;
}

StreamProperties Derive(const UnionStep& /*step*/, const StreamProperties& left,
                        const StreamProperties& right) {
  StreamProperties output = left;
  for (size_t i = 0; i < output.schema.size(); ++i) {
    DataType& type = output.schema[i].type;
    if (right.schema[i].type.nullable()) type = type.Nullable();
  }
  output.change_mode = InsertOnlyIf(OnlyInserts(left) && OnlyInserts(right));
  output.bounded &= right.bounded;
  output.key.clear();
  std::ranges::copy(right.event_columns, std::back_inserter(output.event_columns));
  std::ranges::copy(right.blank_columns, std::back_inserter(output.blank_columns));
  output.starts_mid_history |= right.starts_mid_history;
  return output;
}

}  // namespace tailrace
