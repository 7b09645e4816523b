#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hologres/columns.h"
#include "hologres/split.h"

namespace arrow {
class Array;
class Schema;
}  // namespace arrow

namespace tailrace::hologres {

/// Makes the requested columns, as they were declared, from a batch of the stored ones.
class Conformer {
 public:
  Conformer(const Read& read, const Table& table, const Columns& columns);

  /// Metadata that the batch lacks is that of a snapshot at the split's position.
  ChangeBatch Apply(const ChangeBatch& stored, const ShardSplit& split) const;

 private:
  using Array = std::shared_ptr<arrow::Array>;

  ChangeBatch Conform(const ChangeBatch& stored, const ShardSplit& split) const;
  Array Convert(const ChangeBatch& stored, const Array& values, const WireColumn& column) const;
  /// Decodes cells of text as PostgreSQL's would be, with the same checks and errors.
  Array DecodeText(WireColumn column, std::span<const postgres::Cell> cells) const;

  std::string label_;
  std::string database_;
  TimeZone zone_;
  std::vector<BoundColumn> requested_;
  std::shared_ptr<arrow::Schema> schema_;
  BadRows bad_rows_;
};

}  // namespace tailrace::hologres
