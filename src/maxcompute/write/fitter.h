#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/arrays.h"
#include "core/calendar.h"
#include "maxcompute/catalog.h"
#include "maxcompute/partition_spec.h"

namespace tailrace::maxcompute {

/// Matches a frame's columns with a table's by name, and gives them the table's types.
class Fitter {
 public:
  /// Throws unless each of the frame's columns has a place, and each partition column a value.
  Fitter(const Table& table, const PartitionSpec& spec, Schema frame, const TimeZone& zone);

  /// The data columns as `Records` takes them; NULL where the frame has none. Throws for a value
  /// that does not fit, and for a NULL in a column that is `required`.
  arrow::ArrayVector Fit(const arrow::RecordBatch& rows, const std::vector<bool>& required) const;

  /// The frame's name for a data column, if it has that.
  std::optional<std::string> SourceOf(int column) const;

  /// For each level, its value; empty where each row has its own.
  const Names& fixed_values() const { return fixed_values_; }
  /// The frame's columns that hold the others.
  Names DynamicColumns() const;
  /// For each level, each row's value as text; null where it is fixed.
  arrow::ArrayVector LevelsOf(const arrow::RecordBatch& rows) const;

 private:
  void Match(const Column& column);
  ArrayPtr ConvertTo(const DataType& type, size_t index, const arrow::RecordBatch& rows) const;

  std::string label_;
  Schema frame_;
  TimeZone zone_;
  /// The data columns, and then the partition columns.
  std::vector<Column> columns_;
  /// For each, its position in the frame or -1, and the type in which it is sent.
  std::vector<int> sources_;
  std::vector<DataType> types_;
  Names fixed_values_;
};

}  // namespace tailrace::maxcompute
