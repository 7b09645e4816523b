#include <algorithm>
#include <cstring>

#include "core/bytes.h"
#include "core/text.h"
#include "postgres/codec/column_decoder.h"
#include "postgres/codec/offsets.h"

namespace tailrace::postgres {
namespace {

using Id = DataType::Id;

// A spelling gives the size of a value's bytes in Arrow, and writes them.

struct Verbatim {
  static size_t Size(std::string_view value) { return value.size(); }
  static void Write(std::string_view value, char* out) {
    std::memcpy(out, value.data(), value.size());
  }
};

/// A version byte, then text.
struct BinaryJsonb {
  static size_t Size(std::string_view value) {
    if (!value.starts_with('\1')) FailMalformed("an unknown version of jsonb");
    return value.size() - 1;
  }
  static void Write(std::string_view value, char* out) { Verbatim::Write(value.substr(1), out); }
};

struct BinaryUuid {
  static size_t Size(std::string_view value) {
    if (value.size() != 16) FailMalformed("a uuid of the wrong size");
    return 36;
  }
  static void Write(std::string_view value, char* out) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    for (size_t i = 0; i < 16; ++i) {
      if (i == 4 || i == 6 || i == 8 || i == 10) *out++ = '-';
      const auto byte = static_cast<uint8_t>(value[i]);
      *out++ = kDigits[byte >> 4];
      *out++ = kDigits[byte & 15];
    }
  }
};

struct HexBytea {
  static size_t Size(std::string_view value) {
    if (!value.starts_with("\\x")) FailMalformed("a bytea that is not in hex");
    return (value.size() / 2) - 1;
  }
  static void Write(std::string_view value, char* out) {
    const auto nibble = [&](size_t i) { return (value[i] & 15) + (value[i] > '9' ? 9 : 0); };
    for (size_t i = 2; i + 1 < value.size(); i += 2) {
      *out++ = static_cast<char>((nibble(i) << 4) | nibble(i + 1));
    }
  }
};

/// The server has checked that text is valid UTF-8, which is the client encoding.
template <typename Spelling>
class BytesDecoder final : public ColumnDecoder {
 public:
  explicit BytesDecoder(const DataType& declared)
      : ColumnDecoder(declared),
        width_(declared.id() == Id::kFixedSizeBinary ? declared.length() : 0),
        max_characters_(declared.id() == Id::kFixedSizeString ? declared.length() : 0) {}

 private:
  void AppendValues(CellColumn cells) override {
    const auto size_of = [&](int64_t row) {
      return cells[row].has_value() ? Spelling::Size(cells[row].bytes()) : width_;
    };
    char* out = bytes_.Extend(offsets_.Append(cells.size(), size_of));
    for (int64_t row = 0; row < cells.size(); ++row) {
      const size_t size = size_of(row);
      if (size > 0 && cells[row].has_value()) {
        Spelling::Write(cells[row].bytes(), out);
      } else if (size > 0) {
        std::memset(out, 0, size);
      }
      if (width_ > 0 || max_characters_ > 0) CheckLength({out, size});
      out += size;
    }
  }

  void CheckLength(std::string_view value) const {
    if (width_ > 0 ? value.size() != width_ : CountCharacters(value) > max_characters_) {
      Refuse({"a value of another length", true});
    }
  }

  void FinishValues(arrow::ArrayData& array) override {
    auto offsets = offsets_.Finish();
    if (width_ == 0) array.buffers.push_back(std::move(offsets));
    array.buffers.push_back(bytes_.Finish());
  }

  /// Zero unless the declaration fixes it.
  size_t width_;
  int max_characters_;
  Offsets offsets_;
  ColumnBuffer<char> bytes_;
};

}  // namespace

std::unique_ptr<ColumnDecoder> MakeBytesDecoder(const Conversion& conversion) {
  const DataType& declared = conversion.declared;
  if (conversion.format == Format::kText) {
    if (declared.id() == Id::kBinary || declared.id() == Id::kFixedSizeBinary) {
      return std::make_unique<BytesDecoder<HexBytea>>(declared);
    }
  } else if (conversion.source.scalar == Scalar::kJsonb) {
    return std::make_unique<BytesDecoder<BinaryJsonb>>(declared);
  } else if (conversion.source.scalar == Scalar::kUuid) {
    return std::make_unique<BytesDecoder<BinaryUuid>>(declared);
  }
  return std::make_unique<BytesDecoder<Verbatim>>(declared);
}

}  // namespace tailrace::postgres
