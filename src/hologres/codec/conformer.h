#pragma once

#include <memory>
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

  Array Convert(const Array& values, const WireColumn& column) const;
  /// Decodes each row's text as PostgreSQL's would be, with the same checks and errors.
  template <typename TextOf>
  Array DecodeText(WireColumn column, int64_t rows, TextOf text_of) const;

  std::string label_;
  std::string database_;
  TimeZone zone_;
  std::vector<BoundColumn> requested_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace tailrace::hologres
