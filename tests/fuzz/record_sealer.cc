#include "record_sealer.h"

#include "core/bytes.h"
#include "maxcompute/codec/wire.h"
#include "maxcompute/codec/wire_column.h"
#include "state/varint.h"

namespace tailrace::fuzz {
namespace {

using maxcompute::Column;
using maxcompute::Crc32c;
using maxcompute::Layout;
using maxcompute::UnZigZag;

/// Walks records to sum them, and throws at the end of the bytes.
class Summer : public ByteReader {
 public:
  using ByteReader::ByteReader;

  /// Stops before the record's own checksum.
  uint32_t SumRecord(const std::vector<Column>& columns) {
    crc_ = {};
    for (uint64_t field = 0; (field = Varint() >> 3) != maxcompute::kEndOfRecord;) {
      if (field - 1 >= columns.size()) FailMalformed("no record");
      crc_.Add(static_cast<uint32_t>(field));
      SumValue(columns[field - 1].type);
    }
    return crc_.value();
  }

  uint64_t Varint() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = Read<uint8_t>();
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) break;
    }
    return number;
  }

 private:
  void SumValue(const maxcompute::StoredType& type) {
    switch (LayoutOf(type)) {
      case Layout::kInteger:
        crc_.Add(UnZigZag(Varint()));
        break;
      case Layout::kBoolean:
        crc_.AddBytes(Take(1));
        break;
      case Layout::kFloat:
        crc_.AddBytes(Take(4));
        break;
      case Layout::kDouble:
        crc_.AddBytes(Take(8));
        break;
      case Layout::kBytes:
        crc_.AddBytes(Take(Varint()));
        break;
      case Layout::kSecondsAndNanos:
        crc_.Add(UnZigZag(Varint()));
        crc_.Add(static_cast<int32_t>(UnZigZag(Varint())));
        break;
      default:
        SumMembers(type);
    }
  }

  void SumMembers(const maxcompute::StoredType& type) {
    const Layout layout = LayoutOf(type);
    for (const Column& child : type.children) {
      for (uint64_t left = layout == Layout::kStruct ? 1 : Varint(); left > 0; --left) {
        if (layout == Layout::kVector || Read<uint8_t>() == 0) SumValue(child.type);
      }
    }
  }

  Crc32c crc_;
};

}  // namespace

std::string SealRecords(std::string_view stream, const std::vector<Column>& columns) {
  std::string sealed;
  Crc32c all;
  int64_t count = 0;
  try {
    for (Summer summer(stream);; ++count) {
      const char* const start = summer.rest().data();
      const uint32_t checksum = summer.SumRecord(columns);
      const std::string_view record(start, summer.rest().data());
      summer.Varint();
      AppendVarint(sealed.append(record), checksum);
      all.Add(checksum);
    }
  } catch (const Error&) {
    AppendVarint(sealed, maxcompute::kRecordCount << 3);
    AppendVarint(sealed, maxcompute::ZigZag(count));
    AppendVarint(sealed, maxcompute::kStreamChecksum << 3);
    AppendVarint(sealed, all.value());
  }
  return sealed;
}

}  // namespace tailrace::fuzz
