#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_primitive.h>

#include "core/fail.h"
#include "core/schema.h"
#include "expression/builtins/kernel.h"
#include "expression/resolve.h"
#include "tailrace/functions.h"

namespace tailrace {
namespace {

using Id = DataType::Id;

/// Takes one of `values` for each list. `choose` gives its position among them, or `kNoRow`.
ArrayPtr TakeFromEach(const arrow::ListArray& lists, const ArrayPtr& values,
                      const arrow::Array& keys, const std::function<int32_t(int64_t)>& choose) {
  arrow::Int32Builder positions(Pool());
  Check(positions.Reserve(lists.length()));
  for (int64_t row = 0; row < lists.length(); ++row) {
    const int32_t position = lists.IsValid(row) && keys.IsValid(row) ? choose(row) : kNoRow;
    position == kNoRow ? positions.UnsafeAppendNull() : positions.UnsafeAppend(position);
  }
  return CallKernel("array_take", {values, Unwrap(positions.Finish())}).make_array();
}

ArrayPtr ElementsAt(const arrow::ArrayVector& operands) {
  const auto& lists = static_cast<const arrow::ListArray&>(*operands[0]);
  const auto& indexes = static_cast<const arrow::Int64Array&>(*operands[1]);
  return TakeFromEach(lists, lists.values(), indexes, [&](int64_t row) {
    const int64_t index = indexes.Value(row);
    if (index < 1 || index > lists.value_length(row)) return kNoRow;
    return lists.value_offset(row) + static_cast<int32_t>(index) - 1;
  });
}

ArrayPtr ValuesAt(const arrow::ArrayVector& operands) {
  const auto& maps = static_cast<const arrow::MapArray&>(*operands[0]);
  const auto& entries = static_cast<const arrow::StructArray&>(*maps.values());
  const ArrayPtr keys = ArrowCast(entries.field(0), operands[1]->type()).make_array();
  return TakeFromEach(maps, entries.field(1), *operands[1], [&](int64_t row) {
    for (int32_t at = maps.value_offset(row); at < maps.value_offset(row + 1); ++at) {
      if (keys->RangeEquals(at, at + 1, row, *operands[1])) return at;
    }
    return kNoRow;
  });
}

Implementation BindField(Binder& call) {
  const std::vector<Field>& fields = call.type(0).children();
  const auto* name = std::get_if<std::string>(call.Constant(1));
  if (call.type(0).id() != Id::kStruct) {
    // A front end that reads unknown names as fields says what else may have been meant.
    Fail(ErrorKind::kInvalidType, "{} is {}, which has no field {}.{}", call.Spelling(0),
         call.type(0).ToString(), call.Spelling(1),
         call.size() > 2 ? " " + call.ConstantText(2) : "");
  }
  const int64_t index = name != nullptr
                            ? std::ranges::find(fields, *name, &Field::name) - fields.begin()
                            : call.ConstantInteger(1);
  if (index < 0 || index >= std::ssize(fields)) {
    Fail(ErrorKind::kInvalidArgument, "{} has no field {} among ({}).{}", call.Spelling(0),
         call.Spelling(1), Join(NamesOf(fields)),
         name != nullptr ? SuggestNearest(*name, NamesOf(fields)) : "");
  }
  const Kernel get = OnArrays([index](const arrow::ArrayVector& operands) {
    const auto& structs = static_cast<const arrow::StructArray&>(*operands[0]);
    return Unwrap(structs.GetFlattenedField(static_cast<int>(index), Pool()));
  });
  return {fields[index].type, [get](const Operands& operands) { return get({operands[0]}); }};
}

Implementation BindAt(Binder& call) {
  const DataType collection = call.type(0);
  if (collection.id() == Id::kStruct && std::get_if<std::string>(call.Constant(1)) != nullptr)
    return BindField(call);
  if (collection.id() == Id::kList) {
    call.Integer(1);
    if (const auto* index = std::get_if<int64_t>(call.Constant(1)); index && *index < 1)
      Fail(ErrorKind::kInvalidArgument, "A list's elements are counted from 1, not {}.", *index);
    call.Convert(1, DataType::Int64());
    return {collection.children()[0].type, OnArrays(ElementsAt)};
  }
  if (collection.id() != Id::kMap) call.Refuse(0, "a list or map");
  const DataType key = collection.children()[0].type.Nullable();
  const auto common = CommonType(key, call.type(1));
  if (!common) call.Refuse(1, "a key of " + key.ToString());
  call.Convert(1, *common);
  return {collection.children()[1].type, OnArrays(ValuesAt)};
}

Implementation BindCardinality(Binder& call) {
  if (call.type(0).id() != Id::kList && call.type(0).id() != Id::kMap)
    call.Refuse(0, "a list or map");
  return {DataType::Int32(), OnArrays([](const arrow::ArrayVector& operands) {
            // A map is laid out as a list of its entries, but this kernel takes only lists.
            const auto lists = operands[0]->data()->Copy();
            lists->type = arrow::list(lists->child_data[0]->type);
            return CallKernel("list_value_length", {lists}).make_array();
          })};
}

Implementation RefuseFlatten(Binder& call) {
  if (call.type(0).id() != Id::kStruct) call.Refuse(0, "a struct");
  Fail(ErrorKind::kInvalidArgument,
       "Flattening {} gives several columns, so it can only stand by itself in select().",
       call.Spelling(0));
}

std::string SpellField(const Call& call, const Names& arguments) {
  const auto* field = As<Literal>(call.arguments[1]);
  const auto* name = field != nullptr ? std::get_if<std::string>(&field->value) : nullptr;
  return arguments[0] + '.' + (name != nullptr ? *name : arguments[1]);
}

}  // namespace

std::vector<Expression> ExpandFlattened(const std::vector<Expression>& columns,
                                        const Schema& schema) {
  std::vector<Expression> expanded;
  for (const Expression& column : columns) {
    const auto* call = As<Call>(column);
    const bool flattens = call != nullptr && call->builtin != nullptr &&
                          call->builtin->name == "FLATTEN" && !column.node().alias;
    const DataType type = flattens ? ResultType(call->arguments[0], schema) : DataType::Null();
    if (type.id() != Id::kStruct) {
      expanded.push_back(column);
      continue;
    }
    const Expression& row = call->arguments[0];
    for (const Field& field : type.children()) {
      expanded.push_back(
          fn::Get(row, field.name).Alias(ReplaceAll(row.ToString(), ".", "$") + '$' + field.name));
    }
  }
  return expanded;
}

std::vector<Builtin> NestedBuiltins() {
  return {
      {"AT", 2, 2, BindAt,
       [](const Call&, const Names& arguments) { return arguments[0] + '[' + arguments[1] + ']'; }},
      {"GET", 2, 3, BindField, SpellField},
      {"CARDINALITY", 1, 1, BindCardinality},
      {"FLATTEN", 1, 1, RefuseFlatten},
  };
}

}  // namespace tailrace
