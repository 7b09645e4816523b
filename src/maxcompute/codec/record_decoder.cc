#include <arrow/array/array_base.h>
#include <arrow/array/util.h>

#include <algorithm>
#include <utility>

#include "maxcompute/codec/body_decoder.h"
#include "maxcompute/codec/compression.h"
#include "maxcompute/codec/decimal_text.h"
#include "maxcompute/codec/wire.h"
#include "maxcompute/codec/wire_column.h"

namespace tailrace::maxcompute {

struct RecordWorkspace {
  std::vector<WireColumn> columns;
  ByteBuffer plain;
};

namespace {

/// Few enough to stay in the processor's cache between decompressing, parsing and converting.
constexpr size_t kBatchBytes = 512 << 10;
/// A NULL takes no room in a record, but does in a column.
constexpr int64_t kBatchCells = 256 << 10;

/// Where parsing stands. It may run a little past `end`, into zeros, and is then cut short.
struct Cursor {
  const char* at;
  const char* end;
  Crc32c crc = {};

  bool is_cut_short() const { return at > end; }

  /// False, and cut short, unless `size` more bytes are there.
  bool Has(uint64_t size) {
    if (at <= end && std::cmp_less_equal(size, end - at)) [[likely]]
      return true;
    at = end + 1;
    return false;
  }

  /// What lies past the end is no proof of damage.
  void Refuse(std::string_view what) const {
    if (!is_cut_short()) FailDamaged(what);
  }
};

template <typename T>
void ReadFixed(Cursor& cursor, WireColumn& column) {
  const auto value = Load<T>(cursor.at);
  cursor.at += sizeof(T);
  cursor.crc.Add(value);
  column.values.AppendValue(value);
}

[[gnu::always_inline]] inline void ReadBytes(Cursor& cursor, WireColumn& column) {
  const uint64_t size = ReadSmallVarint(cursor.at);
  if (!cursor.Has(size)) return;
  char* const out = column.bytes.Room(size);
  if (size <= ByteBuffer::kSlack) [[likely]] {
    std::memcpy(out, cursor.at, ByteBuffer::kSlack);  // A fixed size needs no call and no branch.
  } else {
    std::memcpy(out, cursor.at, size);
  }
  column.bytes.EndAt(out + size);
  column.values.AppendValue(static_cast<int32_t>(column.bytes.size()));
  cursor.crc.AddPadded({cursor.at, size});
  cursor.at += size;
}

Cursor ReadNested(Cursor cursor, WireColumn& column);

[[gnu::always_inline]] inline void ReadValue(Cursor& cursor, WireColumn& column) {
  switch (column.layout) {
    case Layout::kInteger: {
      const int64_t value = UnZigZag(ReadVarint(cursor.at));
      cursor.crc.Add(value);
      column.values.AppendValue(value);
      break;
    }
    case Layout::kBoolean:
      ReadFixed<uint8_t>(cursor, column);
      break;
    case Layout::kFloat:
      ReadFixed<uint32_t>(cursor, column);
      break;
    case Layout::kDouble:
      ReadFixed<uint64_t>(cursor, column);
      break;
    case Layout::kBytes:
      ReadBytes(cursor, column);
      break;
    case Layout::kSecondsAndNanos: {
      const int64_t seconds = UnZigZag(ReadVarint(cursor.at));
      const auto nanos = static_cast<int32_t>(UnZigZag(ReadVarint(cursor.at)));
      cursor.crc.Add(seconds);
      cursor.crc.Add(nanos);
      column.values.AppendValue((Int128{seconds} * kNanosPerSecond) + nanos);
      break;
    }
    default:
      cursor = ReadNested(cursor, column);
  }
}

void ReadFlagged(Cursor& cursor, WireColumn& column) {
  const char is_null = *cursor.at++;
  if (is_null == 0) {
    ReadValue(cursor, column);
  } else {
    if (is_null != 1) cursor.Refuse("a flag that is neither 0 nor 1");
    column.AppendNull();
  }
}

/// By value, so that the caller's cursor can stay in registers.
Cursor ReadNested(Cursor cursor, WireColumn& column) {
  if (column.layout == Layout::kStruct) {
    for (WireColumn& field : column.children) {
      if (!cursor.is_cut_short()) ReadFlagged(cursor, field);
    }
    column.values.AppendValue('\0');
    return cursor;
  }
  for (WireColumn& items : column.children) {
    if (!cursor.Has(1)) return cursor;
    for (uint64_t left = ReadSmallVarint(cursor.at); left > 0 && cursor.Has(left); --left) {
      if (column.layout == Layout::kVector) {
        ReadValue(cursor, items);
      } else {
        ReadFlagged(cursor, items);
      }
    }
  }
  const int64_t end = column.children.front().length();
  if (column.children.back().length() != end) cursor.Refuse("a map of more keys or more values");
  column.values.AppendValue(static_cast<int32_t>(end));
  return cursor;
}

uint64_t ReadField(Cursor& cursor) {
  constexpr uint32_t kEndOfRecordTag = 0x7FFF'C080;
  if (const auto byte = Load<uint8_t>(cursor.at); byte < 0x80) {
    ++cursor.at;
    return byte >> 3;
  }
  if (Load<uint32_t>(cursor.at) != kEndOfRecordTag) return ReadVarint(cursor.at) >> 3;
  cursor.at += sizeof(kEndOfRecordTag);
  return kEndOfRecord;
}

/// Some writers extend its sign.
uint32_t ReadChecksum(Cursor& cursor) { return static_cast<uint32_t>(ReadVarint(cursor.at)); }

/// Reads a record whose first field number has been read, and gives its checksum.
[[gnu::always_inline]] inline uint32_t ReadRecord(Cursor& cursor, uint64_t field,
                                                  std::vector<WireColumn>& columns) {
  cursor.crc = {};
  uint32_t number = 0;
  for (WireColumn& column : columns) {
    if (field != ++number) {
      column.AppendNull();
      continue;
    }
    cursor.crc.Add(number);
    ReadValue(cursor, column);
    if (cursor.is_cut_short()) return 0;
    field = ReadField(cursor);
  }
  if (field != kEndOfRecord) cursor.Refuse("a record with an unknown field");
  const uint32_t checksum = ReadChecksum(cursor);
  if (checksum != cursor.crc.value()) cursor.Refuse("a record with the wrong checksum");
  return checksum;
}

Cursor CursorOver(ByteBuffer& bytes) {
  std::memset(bytes.Room(0), 0, ByteBuffer::kSlack);
  return {bytes.data(), bytes.data() + bytes.size()};
}

class RecordDecoder final : public BodyDecoder {
 public:
  RecordDecoder(std::shared_ptr<RecordWorkspace> workspace, std::string_view encoding,
                int64_t max_rows)
      : workspace_(std::move(workspace)),
        columns_(workspace_->columns),
        decompressor_(Decompressor::For(encoding)),
        max_rows_(max_rows) {}

  WireRows Decode(ByteBuffer& received, bool is_all) override {
    has_backlog_ = false;
    if (!decompressor_) return Parse(received, is_all);

    // Many requests are read at once, so each keeps only what is left of a record.
    const bool borrows = kept_.size() < kBatchBytes;
    ByteBuffer& plain = borrows ? workspace_->plain : kept_;
    if (borrows) plain.Assign(kept_.view());
    has_backlog_ = decompressor_->Drain(received, plain, std::max(kBatchBytes, 2 * unparsed_));
    const bool is_end = is_all && !has_backlog_;
    if (is_end && (!received.empty() || !decompressor_->is_complete())) {
      FailDamaged("compressed data that ends too soon or too late");
    }
    WireRows rows = Parse(plain, is_end);
    if (borrows) kept_.Assign(plain.view());
    return rows;
  }

  bool has_backlog() const override { return has_backlog_; }
  bool is_finished() const override { return is_finished_; }

 private:
  WireRows Parse(ByteBuffer& plain, bool is_end) {
    // A huge record is not parsed anew for each of its pieces.
    if (!is_end && plain.size() < std::min(2 * unparsed_, kMaxRecordBytes)) return {};
    // The last record waits for the trailer, so that a read without one is never complete.
    const int64_t left = max_rows_ - given_rows_ - (is_end ? 0 : 1);
    const int64_t most = 1 + (kBatchCells / std::ssize(columns_));
    Truncate(0);
    WireRows rows{ReadRecords(plain, std::min(left, most))};
    const bool is_full = rows.count == most;
    has_backlog_ |= is_full;
    unparsed_ = is_full ? 0 : plain.size();
    if (unparsed_ >= kMaxRecordBytes) Fail(ErrorKind::kData, "A record has over 256 MB.");
    if (is_end && (!is_full || rows.count == left)) CheckTrailer(CursorOver(plain), rows.count);

    given_rows_ += rows.count;
    Truncate(rows.count);
    for (size_t i = 0; rows.count > 0 && i < columns_.size(); ++i) {
      rows.columns.push_back(arrow::MakeArray(columns_[i].ToArrow()));
    }
    return rows;
  }

  void Truncate(int64_t rows) {
    for (WireColumn& column : columns_) column.Truncate(rows);
  }

  /// Takes whole records out of `plain`, and gives their number.
  int64_t ReadRecords(ByteBuffer& plain, int64_t wanted) {
    std::vector<WireColumn>& columns = columns_;
    Cursor cursor = CursorOver(plain);
    Crc32c stream = stream_crc_;
    const char* rest = cursor.at;
    int64_t whole = 0;
    for (; whole < wanted; ++whole, rest = cursor.at) {
      const uint64_t field = ReadField(cursor);
      if (field == kRecordCount || cursor.is_cut_short()) break;
      const uint32_t checksum = ReadRecord(cursor, field, columns);
      if (cursor.is_cut_short()) break;
      stream.Add(checksum);
    }
    stream_crc_ = stream;
    plain.DropFront(rest - plain.data());
    return whole;
  }

  void CheckTrailer(Cursor cursor, int64_t new_rows) {
    if (ReadField(cursor) != kRecordCount) FailDamaged("records without their trailer");
    const int64_t count = UnZigZag(ReadVarint(cursor.at));
    uint64_t field = ReadField(cursor);
    if (field == 1) {
      SkipMetrics(cursor);
      field = ReadField(cursor);
    }
    const uint32_t checksum = ReadChecksum(cursor);
    if (field != kStreamChecksum || cursor.at != cursor.end) FailDamaged("a broken trailer");
    is_finished_ = count == given_rows_ + new_rows && checksum == stream_crc_.value();
    if (is_finished_) return;
    if (given_rows_ == 0) FailDamaged("a trailer that does not match its records");
    Fail(ErrorKind::kContinuity,
         "The trailer does not match the records that were delivered, so some may be missing. Run "
         "the job again.");
  }

  static void SkipMetrics(Cursor& cursor) {
    const uint64_t size = ReadVarint(cursor.at);
    if (!cursor.Has(size)) FailDamaged("a broken trailer");
    Crc32c crc;
    crc.Add(uint32_t{1});
    crc.AddBytes({std::exchange(cursor.at, cursor.at + size), size});
    if (ReadField(cursor) != kEndOfMetrics || ReadChecksum(cursor) != crc.value()) {
      FailDamaged("metrics with the wrong checksum");
    }
  }

  std::shared_ptr<RecordWorkspace> workspace_;
  std::vector<WireColumn>& columns_;
  std::unique_ptr<Decompressor> decompressor_;
  int64_t max_rows_;
  /// Decompressed, and not yet parsed.
  ByteBuffer kept_;
  /// How many bytes the last parse left.
  size_t unparsed_ = 0;
  int64_t given_rows_ = 0;
  Crc32c stream_crc_;
  bool has_backlog_ = false;
  bool is_finished_ = false;
};

}  // namespace

std::shared_ptr<RecordWorkspace> MakeRecordWorkspace(const std::vector<Column>& columns) {
  auto made = std::make_shared<RecordWorkspace>();
  for (const Column& column : columns) made->columns.emplace_back(column.type);
  return made;
}

std::unique_ptr<BodyDecoder> MakeRecordDecoder(std::shared_ptr<RecordWorkspace> workspace,
                                               std::string_view encoding, int64_t max_rows) {
  return std::make_unique<RecordDecoder>(std::move(workspace), encoding, max_rows);
}

}  // namespace tailrace::maxcompute
