#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/export.h"
#include "tailrace/result_stream.h"
#include "tailrace/value.h"

// How user code reads and writes the rows of a DataStream.
namespace tailrace {

class RowData;

/// One row's values, in the order of its columns.
using Values = std::vector<Value>;

/// Immutable rows in columns, as a range of `RowData`. Copies are cheap, and may outlive the job.
class TAILRACE_EXPORT RowBatch {
 public:
  struct Columns;
  class Iterator;

  explicit RowBatch(std::shared_ptr<const Columns> columns) : columns_(std::move(columns)) {}

  int64_t size() const;
  RowData operator[](int64_t row) const;
  Iterator begin() const;
  Iterator end() const;

  /// The same rows, to take a column at a time or to export to Arrow.
  const Batch& batch() const;

 private:
  std::shared_ptr<const Columns> columns_;
};

/// A view of one row, which copies nothing. It is valid as long as its `RowBatch`.
class TAILRACE_EXPORT RowData {
 public:
  /// A column's position, or its name, which is slower.
  struct Column {
    // NOLINTBEGIN(*-explicit-constructor)
    Column(int index) : position(index) {}
    Column(const char* text) : name(text) {}
    // NOLINTEND(*-explicit-constructor)

    int position = 0;
    const char* name = nullptr;
  };

  RowData(const RowBatch::Columns& columns, int64_t row) : columns_(&columns), row_(row) {}

  RowKind kind() const;
  int arity() const;

  bool IsNull(Column column) const;
  /// A copy of a value of any type, or NULL.
  Value Get(Column column) const;

  // These throw on a NULL, and on a column of another kind. Numbers may be of any width.
  bool GetBool(Column column) const;
  int64_t GetInt(Column column) const;
  double GetDouble(Column column) const;
  std::string_view GetString(Column column) const;

 private:
  const RowBatch::Columns* columns_;
  int64_t row_;
};

class RowBatch::Iterator {
 public:
  using value_type = RowData;
  using difference_type = int64_t;

  Iterator() = default;
  Iterator(const Columns* columns, int64_t row) : columns_(columns), row_(row) {}

  RowData operator*() const { return {*columns_, row_}; }
  Iterator& operator++() { return *this = {columns_, row_ + 1}; }
  Iterator operator++(int) { return {columns_, row_++}; }
  bool operator==(const Iterator&) const = default;

 private:
  const Columns* columns_ = nullptr;
  int64_t row_ = 0;
};

/// Takes the rows that user code makes. One that does not fit the declared columns stops the job.
class Collector {
 public:
  virtual ~Collector() = default;

  virtual void Collect(std::span<const Value> row, RowKind kind) = 0;
  void Collect(std::span<const Value> row) { Collect(row, RowKind::kInsert); }
  void Collect(std::initializer_list<Value> row, RowKind kind = RowKind::kInsert) {
    Collect(std::span(row), kind);
  }

  /// Takes over an Arrow record batch of inserts, in any layout, whose columns go by position.
  virtual void CollectArrow(ArrowArray* array, ArrowSchema* schema) = 0;
};

}  // namespace tailrace
