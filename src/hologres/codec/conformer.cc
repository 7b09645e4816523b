#include "hologres/codec/conformer.h"

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include <array>

#include "core/arrow_bridge.h"
#include "core/schema.h"
#include "postgres/codec/spelling.h"

namespace tailrace::hologres {
namespace {

using postgres::Cell;
using postgres::Metadata;

/// True if Arrow's checked cast either gives the right values or fails.
bool CanCast(const DataType& from, const DataType& to) {
  if (FamilyOf(from) == TypeFamily::kExactNumber) return FamilyOf(to) == TypeFamily::kExactNumber;
  if (from.id() == DataType::Id::kFloat32) return to.id() == DataType::Id::kFloat64;
  const bool is_temporal =
      FamilyOf(from) == TypeFamily::kTime || FamilyOf(from) == TypeFamily::kTimestamp;
  return is_temporal && from.id() == to.id() && to.precision() % 3 == 0;
}

/// What is left of an upsert that is bad, to delete its key by.
Names KeyAndMetadata(const Read& read, const Columns& columns) {
  Names names = read.UpsertKey();
  for (const BoundColumn& column : columns.requested) {
    if (column.metadata && !names.empty()) names.push_back(column.name());
  }
  return names;
}

}  // namespace

Conformer::Conformer(const Read& read, const Table& table, const Columns& columns)
    : label_(table.label()),
      database_(table.database),
      zone_(read.context.config.time_zone),
      requested_(columns.requested),
      schema_(ToArrow(read.request.columns)),
      bad_rows_(read.context, KeyAndMetadata(read, columns)) {}

Conformer::Array Conformer::DecodeText(WireColumn column, std::span<const Cell> cells) const {
  column.format = postgres::Format::kText;
  postgres::RowDecoder decoder(label_, {std::move(column)}, zone_, std::nullopt);
  for (const Cell& cell : cells) decoder.StageRow().front() = cell;
  return ChangeBatch::Concatenate(decoder.Finish()).rows()->column(0);
}

Conformer::Array Conformer::Convert(const ChangeBatch& stored, const Array& values,
                                    const WireColumn& column) const {
  const DataType inferred = InferType(column.source);
  const DataType& declared = column.declared.type;
  if (declared.nullable() || values->null_count() == 0) {
    if (declared.Nullable() == inferred) return values;
    if (CanCast(inferred, declared)) {
      if (auto cast = arrow::compute::Cast(*values, ToArrow(declared)); cast.ok()) return *cast;
    }
  }
  const Names& key = bad_rows_.key();
  const bool deletions_may_omit = !key.empty() && !Contains(key, column.declared.name);
  std::vector<std::string> texts(values->length());
  std::vector<Cell> cells(values->length());
  for (int64_t row = 0; row < values->length(); ++row) {
    if (values->IsValid(row)) {
      cells[row] = Cell::Of(texts[row] = postgres::Spell(ValueAt(*values, row), inferred));
    } else if (deletions_may_omit && stored.kind(row) == RowKind::kDelete) {
      cells[row].size = Cell::kAbsent;
    }
  }
  return DecodeText(column, cells);
}

ChangeBatch Conformer::Apply(const ChangeBatch& stored, const ShardSplit& split) const {
  return bad_rows_.Map(stored, schema_,
                       [&](const ChangeBatch& run) { return Conform(run, split); });
}

ChangeBatch Conformer::Conform(const ChangeBatch& stored, const ShardSplit& split) const {
  const int64_t rows = stored.num_rows();
  arrow::ArrayVector columns;
  for (const BoundColumn& column : requested_) {
    const bool is_constant =
        column.metadata == Metadata::kDatabase || column.metadata == Metadata::kTable;
    if (const Array values =
            is_constant ? nullptr : stored.rows()->GetColumnByName(column.name())) {
      columns.push_back(Convert(stored, values, column.wire));
      continue;
    }
    const Table names{.database = database_, .name = split.root};
    const postgres::Origin origin{static_cast<postgres::Lsn>(split.position.lsn),
                                  split.position.complete_until};
    const std::string text =
        column.metadata == Metadata::kShard
            ? std::to_string(split.shard)
            : MetadataText(column.metadata.value(), names, origin, RowKind::kInsert);
    const Array one = DecodeText(column.wire, std::array{Cell::Of(text)});
    columns.push_back(Unwrap(arrow::MakeArrayFromScalar(*Unwrap(one->GetScalar(0)), rows)));
  }
  return ChangeBatch(arrow::RecordBatch::Make(schema_, rows, std::move(columns)), stored.kinds());
}

}  // namespace tailrace::hologres
