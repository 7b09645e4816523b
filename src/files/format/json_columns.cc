#include "files/format/json_columns.h"

#include <arrow/array/array_base.h>
#include <arrow/buffer_builder.h>
#include <fmt/format.h>

#include <deque>
#include <set>

#include "core/arrow_bridge.h"
#include "files/format/conform.h"

namespace tailrace::files {
namespace {

using Id = DataType::Id;
using Kind = Json::Kind;

ArrayPtr ParseAtLines(CellParser& parser, std::span<const Cell> cells,
                      std::span<const JsonItem> items, const Field& column) {
  try {
    return parser.Parse(cells, column);
  } catch (const UnfitCell& unfit) {
    throw UnfitCell(items[unfit.index()].line, unfit.what());
  }
}

Field ChildOf(const Field& column, size_t index) {
  const Field& child = column.type.children()[index];
  return {column.name + '.' + child.name, child.type};
}

}  // namespace

arrow::ArrayVector JsonColumns::FieldsOf(std::span<const JsonItem> objects, const Schema& fields,
                                         const std::string& prefix) {
  arrow::ArrayVector columns;
  for (const auto& [name, type] : fields) {
    std::vector<JsonItem> members;
    for (const auto& [object, line] : objects) {
      members.push_back({object ? object->Find(name) : nullptr, line});
      if (!needs_all_fields || !object || members.back().value) continue;
      throw UnfitCell(line, fmt::format("it has no field '{}{}', and fail_on_missing_field is set.",
                                        prefix, name));
    }
    columns.push_back(Convert(std::move(members), {prefix + name, type}));
  }
  return columns;
}

ArrayPtr JsonColumns::Convert(std::vector<JsonItem> items, const Field& column) {
  for (JsonItem& item : items) {
    if (item.value && item.value->kind == Kind::kNull) item.value = nullptr;
  }
  const Id id = column.type.id();
  if (id != Id::kList && id != Id::kMap && id != Id::kStruct) return ConvertScalars(items, column);

  arrow::TypedBufferBuilder<bool> validity(Pool());
  std::vector<int32_t> offsets{0};
  for (auto& [value, line] : items) {
    if (value && value->kind != (id == Id::kList ? Kind::kArray : Kind::kObject)) {
      std::string json;
      value->Spell(json);
      cells.Reject(line, json, column);
      value = nullptr;
    }
    Check(validity.Append(value != nullptr));
    offsets.push_back(offsets.back() + static_cast<int32_t>(value ? value->items.size() : 0));
  }
  return MakeNested(column.type, std::ssize(items), Unwrap(validity.Finish()),
                    arrow::Buffer::FromVector(std::move(offsets)),
                    id == Id::kStruct ? FieldsOf(items, column.type.children(), column.name + '.')
                                      : ItemsOf(items, column));
}

ArrayPtr JsonColumns::ConvertScalars(std::span<const JsonItem> items, const Field& column) {
  std::vector<Cell> texts;
  std::deque<std::string> spelled;
  for (const auto& [value, line] : items) {
    if (value == nullptr) {
      texts.emplace_back();
    } else if (value->kind == Kind::kBare || value->kind == Kind::kString) {
      texts.emplace_back(value->text);
    } else {
      value->Spell(spelled.emplace_back());
      texts.emplace_back(spelled.back());
    }
  }
  return ParseAtLines(cells, texts, items, column);
}

arrow::ArrayVector JsonColumns::ItemsOf(std::span<const JsonItem> containers, const Field& column) {
  std::vector<JsonItem> items;
  std::vector<Cell> keys;
  for (const auto& [container, line] : containers) {
    if (container == nullptr) continue;
    std::set<std::string_view> seen;
    for (const Json& item : container->items) {
      if (container->kind == Kind::kObject && !seen.insert(item.key).second) {
        throw UnfitCell(line, fmt::format("the map '{}' has the key {} twice.", column.name,
                                          Excerpt(item.key)));
      }
      items.push_back({&item, line});
      keys.emplace_back(item.key);
    }
  }
  if (column.type.id() == Id::kList) return {Convert(std::move(items), ChildOf(column, 0))};

  // A key cannot be NULL, whatever errors are ignored.
  CellParser strict{cells.zone};
  const ArrayPtr parsed = ParseAtLines(strict, keys, items, ChildOf(column, 0));
  for (int64_t i = 0; i < parsed->length(); ++i) {
    if (parsed->IsNull(i)) strict.Reject(items[i].line, "", ChildOf(column, 0));
  }
  return {parsed, Convert(std::move(items), ChildOf(column, 1))};
}

}  // namespace tailrace::files
