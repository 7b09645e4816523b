#include "hologres/codec/conformer.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "postgres/codec/spelling.h"

namespace tailrace::hologres {
namespace {

using postgres::Metadata;

/// True if Arrow's checked cast either gives the right values or fails.
bool CanCast(const DataType& from, const DataType& to) {
  if (FamilyOf(from) == TypeFamily::kExactNumber) return FamilyOf(to) == TypeFamily::kExactNumber;
  if (from.id() == DataType::Id::kFloat32) return to.id() == DataType::Id::kFloat64;
  const bool is_temporal =
      FamilyOf(from) == TypeFamily::kTime || FamilyOf(from) == TypeFamily::kTimestamp;
  return is_temporal && from.id() == to.id() && to.precision() % 3 == 0;
}

}  // namespace

Conformer::Conformer(const Read& read, const Table& table, const Columns& columns)
    : label_(table.label()),
      database_(table.database),
      zone_(read.context.config.time_zone),
      requested_(columns.requested),
      schema_(ToArrow(read.request.columns)) {}

template <typename TextOf>
Conformer::Array Conformer::DecodeText(WireColumn column, int64_t rows, TextOf text_of) const {
  column.format = postgres::Format::kText;
  postgres::RowDecoder decoder(label_, {std::move(column)}, zone_, std::nullopt);
  std::vector<std::optional<std::string>> texts(rows);
  for (int64_t row = 0; row < rows; ++row) {
    const auto& text = texts[row] = text_of(row);
    decoder.StageRow().front() = text ? postgres::Cell::Of(*text) : postgres::Cell{};
  }
  return ChangeBatch::Concatenate(decoder.Finish()).rows()->column(0);
}

Conformer::Array Conformer::Convert(const Array& values, const WireColumn& column) const {
  const DataType inferred = InferType(column.source);
  const DataType& declared = column.declared.type;
  if (declared.nullable() || values->null_count() == 0) {
    if (declared.Nullable() == inferred) return values;
    if (CanCast(inferred, declared)) {
      if (auto cast = arrow::compute::Cast(*values, ToArrow(declared)); cast.ok()) return *cast;
    }
  }
  return DecodeText(column, values->length(), [&](int64_t row) -> std::optional<std::string> {
    if (values->IsNull(row)) return std::nullopt;
    return postgres::Spell(ValueAt(*values, row), inferred);
  });
}

ChangeBatch Conformer::Apply(const ChangeBatch& stored, const ShardSplit& split) const {
  const int64_t rows = stored.num_rows();
  arrow::ArrayVector columns;
  for (const BoundColumn& column : requested_) {
    const bool is_constant =
        column.metadata == Metadata::kDatabase || column.metadata == Metadata::kTable;
    if (const Array values =
            is_constant ? nullptr : stored.rows()->GetColumnByName(column.name())) {
      columns.push_back(Convert(values, column.wire));
      continue;
    }
    const Table names{.database = database_, .name = split.root};
    const postgres::Origin origin{static_cast<postgres::Lsn>(split.position.lsn),
                                  split.position.complete_until};
    const std::string text =
        column.metadata == Metadata::kShard
            ? std::to_string(split.shard)
            : MetadataText(column.metadata.value(), names, origin, RowKind::kInsert);
    const Array one = DecodeText(column.wire, 1, [&](int64_t) { return std::optional(text); });
    columns.push_back(Unwrap(arrow::MakeArrayFromScalar(*Unwrap(one->GetScalar(0)), rows)));
  }
  return ChangeBatch(arrow::RecordBatch::Make(schema_, rows, std::move(columns)), stored.kinds());
}

}  // namespace tailrace::hologres
