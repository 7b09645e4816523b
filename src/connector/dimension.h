#pragma once

#include <memory>
#include <vector>

#include "connector/bad_rows.h"
#include "connector/key_set.h"
#include "connector/lookup.h"
#include "expression/evaluator.h"

namespace tailrace {

/// A view and its cache, for one job. Used by one thread at a time.
class Dimension {
 public:
  virtual ~Dimension() = default;

  /// The matches of each row of `keys`, which have the types of the request's key. They may repeat;
  /// one that holds a NULL matches nothing.
  virtual Matches Find(const RecordBatchPtr& keys) = 0;
};

/// Checks the server, and loads the table if its cache is `kAll`.
std::unique_ptr<Dimension> OpenDimension(const DimensionView& view, const JobContext& context);

std::unique_ptr<Dimension> MakeLruCache(std::unique_ptr<Dimension> uncached,
                                        const DimensionView& view, const JobContext& context);
std::unique_ptr<Dimension> MakeWholeTableCache(const DimensionView& view,
                                               const JobContext& context);

/// Makes a view's rows out of its table's.
class ViewBuilder {
 public:
  ViewBuilder(const DimensionView& view, const JobContext& context);

  struct Rows {
    arrow::ArrayVector keys;
    RecordBatchPtr columns;
  };

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  ChangeBatch Filter(const ChangeBatch& rows) const;
  /// From batches that have passed `Filter`, if there are any.
  Rows Finish(std::vector<ChangeBatch> batches) const;

 private:
  Names key_;
  std::shared_ptr<arrow::Schema> table_schema_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Evaluator> filters_;
  std::vector<Evaluator> columns_;
  BadRows bad_rows_;
};

}  // namespace tailrace
