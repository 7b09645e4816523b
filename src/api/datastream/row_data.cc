#include "tailrace/row_data.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "api/datastream/rows.h"
#include "core/arrow_bridge.h"
#include "core/batch_data.h"
#include "core/fail.h"
#include "core/schema.h"

namespace tailrace {

struct RowBatch::Columns {
  int PositionOf(RowData::Column column) const {
    if (column.name != nullptr) return IndexOf(schema, column.name);
    CheckIndex(column.position, std::ssize(schema), "column");
    return column.position;
  }

  ChangeBatch changes;
  Schema schema;
  arrow::ArrayVector arrays = changes.rows()->columns();
  Batch batch = Publish(changes);
};

namespace {

/// A value that is not NULL.
class Cell {
 public:
  Cell(const RowBatch::Columns& columns, int position, int64_t row)
      : field_(columns.schema[position]), array_(*columns.arrays[position]), row_(row) {
    if (array_.IsNull(row)) {
      Fail(ErrorKind::kData, "The column '{}' is NULL. Ask IsNull first, or use Get.", field_.name);
    }
  }

  /// From whichever of these array types it has.
  template <typename Result, typename Array, typename... Others>
  Result As(std::string_view getter) const {
    if (array_.type_id() == Array::TypeClass::type_id) {
      return static_cast<const Array&>(array_).GetView(row_);
    }
    if constexpr (sizeof...(Others) > 0) {
      return As<Result, Others...>(getter);
    } else {
      Fail(ErrorKind::kInvalidType, "{} cannot read the column '{}', which is {}. Use Get.", getter,
           field_.name, field_.type.Nullable().ToString());
    }
  }

 private:
  const Field& field_;
  const arrow::Array& array_;
  int64_t row_;
};

}  // namespace

RowBatch datastream::ViewOf(ChangeBatch changes, Schema schema) {
  return RowBatch(std::make_shared<RowBatch::Columns>(
      RowBatch::Columns{std::move(changes), std::move(schema)}));
}

int64_t RowBatch::size() const { return columns_->changes.num_rows(); }

RowData RowBatch::operator[](int64_t row) const {
  CheckIndex(row, size(), "row");
  return {*columns_, row};
}

RowBatch::Iterator RowBatch::begin() const { return {columns_.get(), 0}; }

RowBatch::Iterator RowBatch::end() const { return {columns_.get(), size()}; }

const Batch& RowBatch::batch() const { return columns_->batch; }

RowKind RowData::kind() const { return columns_->changes.kind(row_); }

int RowData::arity() const { return static_cast<int>(columns_->schema.size()); }

bool RowData::IsNull(Column column) const {
  return columns_->arrays[columns_->PositionOf(column)]->IsNull(row_);
}

Value RowData::Get(Column column) const {
  return ValueAt(*columns_->arrays[columns_->PositionOf(column)], row_);
}

bool RowData::GetBool(Column column) const {
  return Cell(*columns_, columns_->PositionOf(column), row_)
      .As<bool, arrow::BooleanArray>("GetBool");
}

int64_t RowData::GetInt(Column column) const {
  return Cell(*columns_, columns_->PositionOf(column), row_)
      .As<int64_t, arrow::Int64Array, arrow::Int32Array, arrow::Int16Array, arrow::Int8Array>(
          "GetInt");
}

double RowData::GetDouble(Column column) const {
  return Cell(*columns_, columns_->PositionOf(column), row_)
      .As<double, arrow::DoubleArray, arrow::FloatArray>("GetDouble");
}

std::string_view RowData::GetString(Column column) const {
  return Cell(*columns_, columns_->PositionOf(column), row_)
      .As<std::string_view, arrow::StringArray>("GetString");
}

}  // namespace tailrace
