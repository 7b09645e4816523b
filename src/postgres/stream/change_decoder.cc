#include "postgres/stream/change_decoder.h"

#include "postgres/stream/preflight.h"

namespace tailrace::postgres {

using pgoutput::Change;

bool NeedsTextStream(const TableRead& read, const Table& table) {
  const auto needs_text = [](const BoundColumn& column) {
    return !column.metadata && column.wire.format == Format::kText;
  };
  // The server sends every column. It falls back to text for a type with no binary form, but fails
  // on an array or a composite that holds one.
  const auto may_lack_binary = [](const Column& column) {
    constexpr Oid kFirstUserOid = 16'384;
    return column.type.scalar == Scalar::kOther &&
           (column.type.dimensions > 0 || column.base_type_oid >= kFirstUserOid);
  };
  return std::ranges::any_of(read.Bind(table), needs_text) ||
         std::ranges::any_of(table.columns, may_lack_binary);
}

ChangeDecoder::ChangeDecoder(const TableRead& read, const FollowedTable& followed, Format format)
    : read_(read),
      table_(followed.table),
      former_partitions_(followed.former_partitions),
      mode_(read.options.stream.value().mode),
      columns_(read.Bind(table_)),
      unchanged_(read, table_, columns_),
      seen_(read.options.StreamClient(read.context.stop), followed.snapshot, format) {
  for (BoundColumn& column : columns_) {
    if (!column.metadata) column.wire.format = format;
  }
  rows_ = read.MakeDecoder(table_, columns_, read.options.stream.value().batch_rows);
}

bool ChangeDecoder::Define(const pgoutput::Relation& relation) {
  const Member* member = table_.FindMember(relation.oid);
  const auto former = std::ranges::find(former_partitions_, relation.oid,
                                        [](const auto& one) { return one.member.oid; });
  const bool has_left = member == nullptr && former != former_partitions_.end();
  if (has_left) member = &former->member;
  if (member == nullptr) {
    if (relation.schema != table_.schema || relation.name != table_.name) return false;
    Fail(ErrorKind::kSchema,
         "The slot holds changes of an earlier table named {}. Start from a new snapshot.",
         table_.label());
  }
  const auto position_of = [&](const std::string& name) {
    const auto& sent = relation.columns;
    return static_cast<size_t>(std::ranges::find(sent, name, &pgoutput::Relation::Column::name) -
                               sent.begin());
  };
  Layout layout{member->name, relation.columns.size(), {}, {}, true};
  for (const BoundColumn& column : columns_) {
    const size_t position = layout.columns.emplace_back(position_of(column.name()));
    if (column.metadata) continue;
    if (position == layout.width ||
        relation.columns[position].type != table_.FindColumn(column.name())->type_oid) {
      Fail(
          ErrorKind::kSchema,
          "At this point of the stream, the column '{}' of {} is missing or of another type. Start "
          "from a new snapshot, or leave the column out.",
          column.name(), table_.label());
    }
  }
  const UniqueKey* const primary = table_.primary_key();
  const bool uses_primary = read_.declared_key.empty() && primary != nullptr;
  for (const std::string& name : uses_primary ? primary->columns : read_.declared_key) {
    const size_t position = position_of(name);
    if (position < layout.width) layout.key.push_back(position);
    layout.carries_old_key &= position < layout.width && relation.columns[position].in_identity;
  }
  for (const KeyColumn& column : seen_.key()) {
    const size_t position = position_of(column.name);
    if (position < layout.width && relation.columns[position].type == column.type_oid)
      layout.range_key.push_back(position);
  }
  if (has_left) layout.last_commit = former->noticed_at;
  layouts_[relation.oid] = std::move(layout);
  return true;
}

void ChangeDecoder::Apply(const Change& change, const pgoutput::Begin& transaction) {
  const Layout& layout = layouts_.at(change.relation);
  if (seen_.AllRangesSaw(transaction.commit_lsn) || transaction.commit_lsn > layout.last_commit)
    return;
  const auto fits = [&](std::span<const Cell> row) { return row.size() == layout.width; };
  const bool has_old_row = change.old_row_is_whole || !change.old_row.empty();
  if ((has_old_row && !fits(change.old_row)) ||
      !fits(change.kind == Change::Kind::kDelete ? change.old_row : change.new_row)) {
    FailMalformed("a row with other columns than its table");
  }
  const bool upserts = mode_ == ChangeLogMode::kUpsert;
  if (change.kind != Change::Kind::kInsert &&
      !(upserts ? layout.carries_old_key : change.old_row_is_whole)) {
    FailMissingIdentity(read_, layout.name);
  }

  if (change.kind == Change::Kind::kInsert) {
    StageNew(RowKind::kInsert, layout, change, transaction);
  } else if (change.kind == Change::Kind::kDelete) {
    StageOld(RowKind::kDelete, layout, change, transaction);
  } else if (ChangesKey(layout, change)) {
    StageOld(RowKind::kDelete, layout, change, transaction);
    StageNew(RowKind::kInsert, layout, change, transaction);
  } else {
    if (!upserts) StageOld(RowKind::kUpdateBefore, layout, change, transaction);
    StageNew(RowKind::kUpdateAfter, layout, change, transaction);
  }
  if (rows_->should_flush() || unchanged_.should_fill() || seen_.should_take()) Flush();
}

bool ChangeDecoder::ChangesKey(const Layout& layout, const Change& change) {
  return !change.old_row.empty() && std::ranges::any_of(layout.key, [&](size_t position) {
    const Cell& before = change.old_row[position];
    const Cell& after = change.new_row[position];
    if (after.size == Cell::kAbsent) return false;
    return before.size != after.size || (after.has_value() && before.bytes() != after.bytes());
  });
}

std::span<Cell> ChangeDecoder::Stage(RowKind kind, const Layout& layout, std::span<const Cell> row,
                                     const pgoutput::Begin& transaction) {
  const std::span<Cell> cells = rows_->StageRow();
  for (size_t i = 0; i < cells.size(); ++i) {
    if (const auto& metadata = columns_[i].metadata) {
      const Origin origin{transaction.commit_lsn, transaction.commit_time};
      cells[i] = Cell::Of(metadata_.emplace_back(MetadataText(*metadata, table_, origin, kind)));
    } else {
      cells[i] = row[layout.columns[i]];
    }
  }
  kinds_.push_back(mode_ == ChangeLogMode::kAllAsAppendOnly ? RowKind::kInsert : kind);
  return cells;
}

// Each half of an update goes by its own key, which may lie in another range than the other's.
void ChangeDecoder::AskIfSeen(const Layout& layout, std::span<const Cell> row,
                              std::span<const Cell> old_row, Lsn commit) {
  if (layout.range_key.size() != seen_.key().size()) {
    Fail(ErrorKind::kSchema,
         "The changes of {} lack the key by which its snapshot was resumed: a column of it was "
         "altered, or is not published. Start from a new snapshot.",
         table_.label());
  }
  std::vector<Cell> key;
  for (const size_t position : layout.range_key) {
    const bool is_unchanged = row[position].size == Cell::kAbsent && !old_row.empty();
    key.push_back(is_unchanged ? old_row[position] : row[position]);
  }
  seen_.Ask(rows_->num_staged() - 1, commit, key);
}

void ChangeDecoder::StageOld(RowKind kind, const Layout& layout, const Change& change,
                             const pgoutput::Begin& transaction) {
  Stage(kind, layout, change.old_row, transaction);
  if (seen_.AnyRangeSaw(transaction.commit_lsn))
    AskIfSeen(layout, change.old_row, {}, transaction.commit_lsn);
}

void ChangeDecoder::StageNew(RowKind kind, const Layout& layout, const Change& change,
                             const pgoutput::Begin& transaction) {
  const std::span<Cell> cells = Stage(kind, layout, change.new_row, transaction);
  if (seen_.AnyRangeSaw(transaction.commit_lsn))
    AskIfSeen(layout, change.new_row, change.old_row, transaction.commit_lsn);
  bool incomplete = false;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].size != Cell::kAbsent) continue;
    if (!change.old_row.empty()) cells[i] = change.old_row[layout.columns[i]];
    incomplete |= cells[i].size == Cell::kAbsent;
  }
  if (!incomplete) return;
  if (mode_ != ChangeLogMode::kUpsert) FailMalformed("a row without all of its values");
  unchanged_.Want(rows_->num_staged() - 1, transaction.xid);
}

void ChangeDecoder::Flush() {
  // A row that is gone has its delete on the way, so its update can be left out.
  std::ranges::copy(unchanged_.Fill(*rows_), std::inserter(left_out_, left_out_.end()));
  std::ranges::copy(seen_.TakeSeen(), std::inserter(left_out_, left_out_.end()));
  for (const int64_t row : std::exchange(left_out_, {})) {
    kinds_.erase(kinds_.end() - rows_->num_staged() + row);
    rows_->DropStagedRow(row);
  }
  rows_->Flush();
  metadata_.clear();
}

std::vector<ChangeBatch> ChangeDecoder::Finish() {
  Flush();
  return rows_->Finish(std::exchange(kinds_, {}));
}

}  // namespace tailrace::postgres
