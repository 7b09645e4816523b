#include "maxcompute/codec/record_encoder.h"

#include <arrow/array/array_base.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <algorithm>

#include "maxcompute/codec/decimal_text.h"
#include "maxcompute/codec/wire.h"
#include "maxcompute/codec/wire_column.h"

namespace tailrace::maxcompute {
namespace {

/// A layout, and the Arrow type from which it is written.
enum class Form : uint8_t {
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kBoolean,
  kFloat,
  kDouble,
  kBytes,
  kDecimal,
  kSeconds,
  kMillis,
  kMicros,
  kNanos,
  kInterval,
  kNested,
};

Form FormOf(Layout layout, const arrow::DataType& type) {
  const auto nth = [](Form first, int n) { return static_cast<Form>(static_cast<int>(first) + n); };
  const bool is_decimal = type.id() == arrow::Type::DECIMAL128;
  switch (layout) {
    case Layout::kInteger:
      return nth(Form::kInt8, std::countr_zero(static_cast<unsigned>(type.byte_width())));
    case Layout::kBoolean:
      return Form::kBoolean;
    case Layout::kFloat:
      return Form::kFloat;
    case Layout::kDouble:
      return Form::kDouble;
    case Layout::kBytes:
      return is_decimal ? Form::kDecimal : Form::kBytes;
    case Layout::kSecondsAndNanos:
      if (is_decimal) return Form::kInterval;
      return nth(Form::kSeconds, static_cast<const arrow::TimestampType&>(type).unit());
    default:
      return Form::kNested;
  }
}

uint32_t WireTypeOf(Layout layout) {
  if (layout == Layout::kInteger || layout == Layout::kBoolean) return 0;
  if (layout == Layout::kDouble) return 1;
  return layout == Layout::kFloat ? 5 : 2;
}

char* WriteTag(uint32_t field, char* out) { return WriteVarint(uint64_t{field} << 3, out); }

}  // namespace

struct Records::Values {
  /// The rows of a struct's fields are `shifted` by the struct's own offset.
  Values(const StoredType& stored, const arrow::ArrayData& array, int64_t shifted = 0)
      : layout(LayoutOf(stored)),
        form(FormOf(layout, *array.type)),
        scale(stored.scale),
        offset(array.offset + shifted),
        validity(array.GetNullCount() > 0 ? array.GetValues<uint8_t>(0, 0) : nullptr),
        values(layout == Layout::kStruct ? nullptr : array.GetValues<char>(1, 0)) {
    if (form == Form::kBytes && array.buffers[2]) {
      bytes = std::string_view(*array.buffers[2]);
    }
    const arrow::ArrayData& parent = layout == Layout::kMap ? *array.child_data[0] : array;
    const int64_t shift = layout == Layout::kMap ? parent.offset : 0;
    for (size_t i = 0; i < stored.children.size(); ++i) {
      children.emplace_back(stored.children[i].type, *parent.child_data[i], shift);
    }
  }

  bool IsNull(int64_t row) const {
    return validity != nullptr && !arrow::bit_util::GetBit(validity, offset + row);
  }

  template <typename T>
  T At(int64_t row) const {
    return Load<T>(values + ((offset + row) * sizeof(T)));
  }

  Layout layout;
  Form form;
  int scale;
  int64_t offset;
  const uint8_t* validity;
  /// Or the offsets of values that vary in size.
  const char* values;
  std::string_view bytes;
  /// Of a column: its tag, ready to be copied.
  uint64_t tag = 0;
  size_t tag_size = 0;
  std::vector<Values> children;
};

namespace {

using Values = Records::Values;

/// Writes one record. Unlike the buffer's own end, its copy can stay in a register.
struct Pen {
  ByteBuffer* buffer;
  char* at;
  Crc32c crc = {};

  /// For `count` bytes, and for any value of fixed size behind them.
  void MakeRoom(size_t count = 0) {
    buffer->EndAt(at);
    at = buffer->Room(count);
  }

  template <typename T>
  void WriteFixed(T value) {
    std::memcpy(at, &value, sizeof(T));
    at += sizeof(T);
    crc.Add(value);
  }

  template <typename T>
  void WriteInteger(T value) {
    at = WriteVarint(ZigZag(value), at);
    crc.Add(value);
  }

  template <int64_t PerSecond, typename Ticks>
  void WriteMoment(Ticks ticks) {
    const auto fraction = static_cast<int64_t>(ticks % PerSecond);
    const int64_t borrowed = fraction < 0 ? 1 : 0;
    WriteInteger(static_cast<int64_t>(ticks / PerSecond) - borrowed);
    WriteInteger(
        static_cast<int32_t>((fraction + (borrowed * PerSecond)) * (kNanosPerSecond / PerSecond)));
  }
};

[[gnu::always_inline]] inline void WriteBytes(Pen& pen, const Values& column, int64_t row) {
  constexpr size_t kShort = 48;
  const auto begin = static_cast<size_t>(column.At<int32_t>(row));
  const size_t size = static_cast<uint32_t>(column.At<int32_t>(row + 1) - begin);
  const char* const text = column.bytes.data() + begin;
  if (size <= kShort && begin + kShort + 8 <= column.bytes.size()) [[likely]] {
    *pen.at++ = static_cast<char>(size);
    std::memcpy(pen.at, text, kShort);  // A fixed size needs no call and no branch.
    pen.crc.AddPadded({text, size});
  } else {
    pen.at = WriteVarint(size, pen.at);
    pen.MakeRoom(size);
    if (size > 0) std::memcpy(pen.at, text, size);
    pen.crc.AddPadded({pen.at, size});
  }
  pen.at += size;
}

Pen WriteNested(Pen pen, const Values& column, int64_t row);

[[gnu::always_inline]] inline void WriteValue(Pen& pen, const Values& column, int64_t row) {
  switch (column.form) {
    case Form::kInt8:
      pen.WriteInteger<int64_t>(column.At<int8_t>(row));
      break;
    case Form::kInt16:
      pen.WriteInteger<int64_t>(column.At<int16_t>(row));
      break;
    case Form::kInt32:
      pen.WriteInteger<int64_t>(column.At<int32_t>(row));
      break;
    case Form::kInt64:
      pen.WriteInteger(column.At<int64_t>(row));
      break;
    case Form::kBoolean:
      pen.WriteFixed(arrow::bit_util::GetBit(reinterpret_cast<const uint8_t*>(column.values),
                                             column.offset + row));
      break;
    case Form::kFloat:
      pen.WriteFixed(column.At<uint32_t>(row));
      break;
    case Form::kDouble:
      pen.WriteFixed(column.At<uint64_t>(row));
      break;
    case Form::kBytes:
      WriteBytes(pen, column, row);
      break;
    case Form::kDecimal: {
      char* const text = pen.at + 1;
      pen.at = WriteDecimal(column.At<Int128>(row), column.scale, text);
      text[-1] = static_cast<char>(pen.at - text);
      pen.crc.AddPadded({text, pen.at});
      break;
    }
    case Form::kSeconds:
      pen.WriteMoment<1>(column.At<int64_t>(row));
      break;
    case Form::kMillis:
      pen.WriteMoment<1000>(column.At<int64_t>(row));
      break;
    case Form::kMicros:
      pen.WriteMoment<1'000'000>(column.At<int64_t>(row));
      break;
    case Form::kNanos:
      pen.WriteMoment<kNanosPerSecond>(column.At<int64_t>(row));
      break;
    case Form::kInterval:
      pen.WriteMoment<kNanosPerSecond>(column.At<Int128>(row));
      break;
    case Form::kNested:
      pen = WriteNested(pen, column, row);
      break;
  }
}

void WriteMember(Pen& pen, const Values& column, int64_t row, bool is_flagged = true) {
  pen.MakeRoom();
  const bool is_null = is_flagged && column.IsNull(row);
  if (is_flagged) *pen.at++ = is_null ? 1 : 0;
  if (!is_null) WriteValue(pen, column, row);
}

Pen WriteNested(Pen pen, const Values& column, int64_t row) {
  for (const Values& child : column.children) {
    if (column.layout == Layout::kStruct) {
      WriteMember(pen, child, column.offset + row);
      continue;
    }
    const auto begin = column.At<int32_t>(row);
    const auto end = column.At<int32_t>(row + 1);
    pen.MakeRoom();
    pen.at = WriteVarint(end - begin, pen.at);
    for (int32_t item = begin; item < end; ++item) {
      WriteMember(pen, child, item, column.layout != Layout::kVector);
    }
  }
  return pen;
}

}  // namespace

Records::Records(const std::vector<Column>& columns,
                 std::vector<std::shared_ptr<arrow::Array>> arrays)
    : arrays_(std::move(arrays)) {
  for (size_t i = 0; i < columns.size(); ++i) {
    Values& column = columns_.emplace_back(columns[i].type, *arrays_[i]->data());
    std::array<char, 10> tag{};
    column.tag_size =
        WriteVarint(((i + 1) << 3) | WireTypeOf(column.layout), tag.data()) - tag.data();
    column.tag = Load<uint64_t>(tag.data());
  }
}

Records::~Records() = default;

uint32_t Records::Write(int64_t row, ByteBuffer& out) const {
  Pen pen{&out, out.Room(0)};
  uint32_t number = 0;
  for (const Values& column : columns_) {
    ++number;
    if (column.IsNull(row)) continue;
    std::memcpy(pen.at, &column.tag, sizeof(column.tag));
    pen.at += column.tag_size;
    pen.crc.Add(number);
    WriteValue(pen, column, row);
    pen.MakeRoom();
  }
  out.EndAt(WriteVarint(pen.crc.value(), WriteTag(kEndOfRecord, pen.at)));
  return pen.crc.value();
}

RecordPack RecordPack::Compact(Compression compression, size_t piece_bytes) {
  constexpr size_t kWorthCompressing = 4 << 10;
  RecordPack pack(compression);
  pack.writes_body_ = false;
  pack.is_compact_ = true;
  pack.piece_bytes_ = std::clamp(piece_bytes, kWorthCompressing, kPieceBytes);
  return pack;
}

void RecordPack::CompressPiece() {
  const size_t size = plain_.size() - (plain_.size() % piece_bytes_);
  ByteBuffer piece;
  compressor_.Compress(plain_.view().substr(0, size), /*is_last=*/false,
                       is_compact_ ? piece : body_);
  plain_.DropFront(size);
  if (is_compact_) set_aside_bytes_ += set_aside_.emplace_back(piece.view()).size();
}

ByteBuffer RecordPack::Finish() && {
  char* out = WriteVarint(ZigZag(count_), WriteTag(kRecordCount, plain_.Room(0)));
  plain_.EndAt(WriteVarint(stream_crc_.value(), WriteTag(kStreamChecksum, out)));
  compressor_.Compress(plain_.view(), /*is_last=*/true, body_);
  if (!is_compact_) return std::move(body_);
  ByteBuffer whole;
  whole.Room(set_aside_bytes_ + body_.size());
  for (const std::string& piece : set_aside_) whole.Append(piece);
  whole.Append(body_.view());
  return whole;
}

}  // namespace tailrace::maxcompute
