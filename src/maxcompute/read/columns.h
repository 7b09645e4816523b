#pragma once

#include <memory>
#include <vector>

#include "connector/bad_rows.h"
#include "maxcompute/catalog.h"
#include "maxcompute/codec/body_decoder.h"
#include "maxcompute/read/read.h"

namespace arrow {
class Schema;
}

namespace tailrace::maxcompute {

/// The table with only those of its data columns that are `declared`. Throws unless it has each
/// declared column, with a type that can be read as declared.
Table Narrow(Table table, const Schema& declared);

/// Makes batches of the declared columns.
class Assembler {
 public:
  Assembler(Table table, const Read& read);

  /// `rows` have the table's data columns, and then its partition columns unless all rows are of
  /// the partition that has these `values`.
  ChangeBatch Assemble(const WireRows& rows, const Names& values) const;

  /// Drops the partitions of which no row could pass the read's filters.
  void Prune(std::vector<Partition>& partitions) const;

 private:
  using Array = std::shared_ptr<arrow::Array>;

  ChangeBatch AsRequested(const WireRows& rows, const Names& values) const;
  ChangeBatch Legible(const WireRows& rows) const;
  Array AsDeclared(Array values, const Column& column, const Field& field,
                   const Names& partition) const;
  Array PartitionColumn(const Field& field, const Names& values) const;

  Table table_;
  ReadRequest request_;
  TimeZone zone_;
  /// Records must leave their workspace.
  bool copies_;
  std::shared_ptr<arrow::Schema> schema_;
  /// For each declared column, its place among the data columns and then the partition columns.
  std::vector<size_t> sources_;
  BadRows bad_rows_;
};

}  // namespace tailrace::maxcompute
