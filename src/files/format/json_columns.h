#pragma once

#include <span>
#include <vector>

#include "files/format/cells.h"
#include "files/format/json_tree.h"

namespace tailrace::files {

/// A value, or null where there is none, and where its line starts.
struct JsonItem {
  const Json* value;
  size_t line;
};

/// Turns trees into columns. The index of an `UnfitCell` that it throws is an item's `line`.
struct JsonColumns {
  /// One for each field. `prefix` goes before its name in messages.
  arrow::ArrayVector FieldsOf(std::span<const JsonItem> objects, const Schema& fields,
                              const std::string& prefix = "");

  ArrayPtr Convert(std::vector<JsonItem> items, const Field& column);
  ArrayPtr ConvertScalars(std::span<const JsonItem> items, const Field& column);
  arrow::ArrayVector ItemsOf(std::span<const JsonItem> containers, const Field& column);

  CellParser& cells;
  bool needs_all_fields = false;
};

}  // namespace tailrace::files
