#include "hologres/codec/binlog_decoder.h"

#include <fmt/format.h>

#include <utility>

#include "core/calendar.h"
#include "core/text.h"
#include "hologres/codec/value_decoder.h"

namespace tailrace::hologres {
namespace {

using postgres::ChangeLogMode;
using postgres::Metadata;

// The fields that every row starts with.
constexpr size_t kLsnField = 0;
constexpr size_t kEventField = 1;
constexpr size_t kTimeField = 2;
constexpr size_t kSystemFields = 3;

/// Nothing for a heartbeat.
std::optional<RowKind> KindOfEvent(int64_t event) {
  switch (event) {
    case 5:
      return RowKind::kInsert;
    case 2:
      return RowKind::kDelete;
    case 3:
      return RowKind::kUpdateBefore;
    case 7:
      return RowKind::kUpdateAfter;
    case 27:
      return std::nullopt;
    default:
      FailMalformed("a binlog event of an unknown type");
  }
}

/// From its 16 bytes in a binlog.
std::string SpellTimeWithZone(std::string_view bytes) {
  if (bytes.size() < 12) FailMalformed("a timetz of the wrong size");
  const auto micros = Load<int64_t>(bytes.data());
  const int64_t seconds_west = Load<int32_t>(bytes.data() + 8);
  const int64_t offset = std::abs(seconds_west);
  if (micros < 0 || micros > kMicrosPerDay || offset >= 86'400)
    FailMalformed("a timetz out of range");
  std::string zone = Format(Time{offset * kMicrosPerSecond});
  while (zone.ends_with(":00")) zone.resize(zone.size() - 3);
  return fmt::format("{}{}{}", micros == kMicrosPerDay ? "24:00:00" : Format(Time{micros}),
                     seconds_west > 0 ? '-' : '+', zone);
}

/// With spaces, up to `length` characters.
std::string Pad(std::string_view text, int length) {
  return std::string(text).append(std::max<int64_t>(0, length - CountCharacters(text)), ' ');
}

bool VariesByRow(const BoundColumn& column) {
  return column.metadata && column.metadata <= Metadata::kShard;
}

std::vector<WireColumn> OutputOf(const Columns& columns) {
  std::vector<WireColumn> output = columns.stored;
  for (const BoundColumn& column : columns.requested) {
    const postgres::PgType& type = column.wire.source;
    if (VariesByRow(column))
      output.push_back({{column.name(), InferType(type)}, type, postgres::Format::kBinary});
  }
  return output;
}

}  // namespace

BinlogLayout::BinlogLayout(const Columns& columns, const Names& sent)
    : fields(kSystemFields + sent.size()) {
  for (const WireColumn& column : columns.stored) {
    field_of_column.push_back(kSystemFields +
                              (std::ranges::find(sent, column.declared.name) - sent.begin()));
  }
}

BinlogDecoder::BinlogDecoder(std::string table, const Columns& columns, ChangeLogMode mode,
                             std::optional<int64_t> batch_rows)
    : table_(std::move(table)),
      columns_(columns),
      mode_(mode),
      rows_(table_, OutputOf(columns), TimeZone(), batch_rows, MakeValueDecoder) {
  for (const WireColumn& column : columns.stored) {
    if (IsTimeWithZone(column.source) || PaddedLength(column.source) > 0)
      respelled_.push_back(widths_.size());
    widths_.push_back(WidthInSlot(column.declared.type));
  }
  for (const BoundColumn& column : columns.requested) {
    if (VariesByRow(column)) metadata_.push_back(column.metadata.value());
  }
}

void BinlogDecoder::Decode(const BinlogMessage& message, const BinlogLayout& layout,
                           ShardProgress& progress) {
  for (size_t i = 0; i < message.size(); ++i) {
    if (const std::string_view row = message[i]; !row.empty()) {
      DecodeRow(row, i + 1 == message.size(), layout, progress);
    } else if (!progress.row_before.empty()) {
      StageRowBefore(layout, progress);  // The update took its key out of the filter.
    }
    if (rows_.should_flush()) Flush();
  }
  // The server has nothing more, so the update took its row to a partition that is not read.
  if (message.size() == 0 && !progress.row_before.empty()) StageRowBefore(layout, progress);
  Flush();
}

void BinlogDecoder::DecodeRow(std::string_view bytes, bool is_last, const BinlogLayout& layout,
                              ShardProgress& progress) {
  const BinaryRow row(bytes, layout.fields);
  const int64_t lsn = row.Int64(kLsnField);
  const int64_t written_at = row.Int64(kTimeField);
  const auto kind = KindOfEvent(row.Int64(kEventField));
  Position& position = progress.position;
  position.seen_lsn = std::max(position.seen_lsn, lsn);
  position.complete_until = written_at;
  if (!kind) {
    if (!progress.row_before.empty()) StageRowBefore(layout, progress);
    return;
  }
  if (lsn <= position.lsn) FailMalformed("a binlog record out of order");

  if (written_at >= position.not_before) {
    position.not_before = 0;
    if (!progress.row_before.empty()) {
      const bool is_replaced = mode_ == ChangeLogMode::kUpsert && kind == RowKind::kUpdateAfter &&
                               HaveSameKey({progress.row_before, layout.fields}, row, layout);
      if (!is_replaced) StageRowBefore(layout, progress);
      progress.row_before.clear();
    }
    if (kind == RowKind::kUpdateBefore && (mode_ == ChangeLogMode::kUpsert || is_last)) {
      progress.row_before = bytes;
      return;
    }
    Stage(*kind, row, layout, progress.shard);
    rows_.CountBytes(bytes.size());
  }
  position.lsn = lsn;
  position.written_at = written_at;
}

void BinlogDecoder::StageRowBefore(const BinlogLayout& layout, ShardProgress& progress) {
  const BinaryRow row(scratch_.emplace_back(std::exchange(progress.row_before, {})), layout.fields);
  Stage(mode_ == ChangeLogMode::kUpsert ? RowKind::kDelete : RowKind::kUpdateBefore, row, layout,
        progress.shard);
  progress.position.lsn = row.Int64(kLsnField);
  progress.position.written_at = row.Int64(kTimeField);
}

bool BinlogDecoder::HaveSameKey(const BinaryRow& one, const BinaryRow& other,
                                const BinlogLayout& layout) const {
  return std::ranges::all_of(columns_.upsert_key, [&](int column) {
    const Cell left = one.At(layout.field_of_column[column], widths_[column]);
    const Cell right = other.At(layout.field_of_column[column], widths_[column]);
    return left.size == right.size && (!left.has_value() || left.bytes() == right.bytes());
  });
}

void BinlogDecoder::Stage(RowKind kind, const BinaryRow& row, const BinlogLayout& layout,
                          const int32_t& shard) {
  Cell* const cells = rows_.StageRow().data();
  const size_t stored = widths_.size();
  for (size_t i = 0; i < stored; ++i) cells[i] = row.At(layout.field_of_column[i], widths_[i]);
  for (const size_t i : respelled_) {
    if (!cells[i].has_value()) continue;
    const int length = PaddedLength(columns_.stored[i].source);
    cells[i] = Cell::Of(scratch_.emplace_back(length > 0 ? Pad(cells[i].bytes(), length)
                                                         : SpellTimeWithZone(cells[i].bytes())));
  }
  for (size_t i = 0; i < metadata_.size(); ++i) {
    // The first three kinds of metadata are in the order of their fields.
    cells[stored + i] = metadata_[i] == Metadata::kShard
                            ? Cell{reinterpret_cast<const char*>(&shard), sizeof(shard)}
                            : row.At(static_cast<size_t>(metadata_[i]), sizeof(int64_t));
  }
  kinds_.push_back(mode_ == ChangeLogMode::kAllAsAppendOnly ? RowKind::kInsert : kind);
}

// With no server to wait for, it pays to finish a batch while it is still in the processor's cache.
bool BinlogDecoder::is_full() const {
  constexpr size_t kBytesPerColumn = size_t{64} << 10;
  return rows_.is_full() ||
         rows_.num_bytes() >= kBytesPerColumn * std::max<size_t>(widths_.size(), 4);
}

void BinlogDecoder::Flush() {
  rows_.Flush();
  scratch_.clear();
}

std::vector<ChangeBatch> BinlogDecoder::Finish() {
  std::vector<ChangeBatch> batches = rows_.Finish(std::exchange(kinds_, {}));
  for (const ChangeBatch& batch : batches) ValidateValues(*batch.rows(), table_);
  return batches;
}

}  // namespace tailrace::hologres
