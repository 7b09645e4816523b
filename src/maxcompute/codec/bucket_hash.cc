#include "maxcompute/codec/bucket_hash.h"

#include <bit>
#include <cmath>
#include <limits>

#include "core/fail.h"
#include "maxcompute/codec/cells.h"
#include "maxcompute/codec/wire.h"
#include "maxcompute/codec/wire_column.h"

namespace tailrace::maxcompute {
namespace {

using Kind = StoredType::Kind;

/// The service computes as Java does: sums wrap, and a right shift keeps the sign.
template <typename Unsigned>
Unsigned MixDown(Unsigned value, int bits) {
  return value ^ static_cast<Unsigned>(static_cast<std::make_signed_t<Unsigned>>(value) >> bits);
}

class Hasher {
 public:
  explicit Hasher(bool is_legacy) : is_legacy_(is_legacy) {}

  /// Calls `add` with a function from a row to its hash.
  template <typename Add>
  void With(const Column& column, const arrow::Array& values, Add add) const {
    const Kind kind = column.type.kind;
    if (kind == Kind::kBoolean) {
      const auto& flags = static_cast<const arrow::BooleanArray&>(values);
      add([&](int64_t row) { return flags.Value(row) ? 0x172B'A9C7U : 0xC5A6'34EEU; });
    } else if (kind == Kind::kFloat) {
      add([&](int64_t row) { return OfFloat<int32_t>(values.data()->GetValues<float>(1)[row]); });
    } else if (kind == Kind::kDouble) {
      add([&](int64_t row) { return OfFloat<int64_t>(values.data()->GetValues<double>(1)[row]); });
    } else if (arrow::is_binary_like(values.type_id())) {
      add([&](int64_t row) { return OfText(BytesAt(values, row)); });
    } else if (LayoutOf(column.type) < Layout::kArray) {
      WithNumbers(values, [&](auto at, int scale) {
        add([&](int64_t row) { return OfNumber(at(row), scale, column.type); });
      });
    } else {
      Fail(ErrorKind::kUnsupported, "The key column '{}' has the type {}, which has no hash.",
           column.name, column.type.text);
    }
  }

 private:
  uint32_t OfInteger(uint64_t value) const {
    if (is_legacy_) return static_cast<uint32_t>(MixDown(value, 32));
    value = MixDown(~value + (value << 18), 31);
    value = MixDown(value * 21, 11);
    return static_cast<uint32_t>(MixDown(value + (value << 6), 22));
  }

  template <typename Bits, typename Float>
  uint32_t OfFloat(Float value) const {
    if (std::isnan(value)) value = std::numeric_limits<Float>::quiet_NaN();
    return OfInteger(int64_t{std::bit_cast<Bits>(value)});
  }

  uint32_t OfText(std::string_view text) const {
    uint32_t hash = 0;
    for (const char symbol : text) {
      const auto byte = static_cast<uint32_t>(int32_t{static_cast<int8_t>(symbol)});
      hash = is_legacy_ ? (31 * hash) + byte : MixDown((hash + byte) * 1025, 6);
    }
    if (is_legacy_) return hash;
    hash = MixDown(hash + (hash << 3), 11);
    return hash + (hash << 15);
  }

  uint32_t OfNumber(Int128 value, int scale, const StoredType& type) const {
    if (type.kind == Kind::kDate) value *= 86'400;
    if (LayoutOf(type) == Layout::kSecondsAndNanos) {
      value *= kPowersOfTen[9 - scale];
      const Int128 nanos = ((value % kNanosPerSecond) + kNanosPerSecond) % kNanosPerSecond;
      value = ((value - nanos) / kNanosPerSecond << 30) | nanos;
    }
    const uint32_t low = OfInteger(static_cast<uint64_t>(value));
    const bool is_wide = type.kind == Kind::kDecimal && type.size > 18;
    return is_wide ? low + OfInteger(static_cast<uint64_t>(value >> 64)) : low;
  }

  bool is_legacy_;
};

}  // namespace

std::vector<uint32_t> HashKeys(const std::vector<Column>& columns,
                               const std::vector<std::shared_ptr<arrow::Array>>& arrays,
                               const std::vector<int>& key, std::string_view hasher) {
  if (!hasher.empty() && hasher != "default" && hasher != "legacy") {
    Fail(ErrorKind::kUnsupported, "The table hashes keys by '{}', which tailrace does not know.",
         hasher);
  }
  std::vector<uint32_t> hashes(arrays.at(0)->length());
  for (const int index : key) {
    Hasher(hasher == "legacy").With(columns[index], *arrays[index], [&](auto hash_of) {
      for (int64_t row = 0; row < std::ssize(hashes); ++row) hashes[row] += hash_of(row);
    });
  }
  for (uint32_t& hash : hashes) hash = MixDown(hash, 8);
  return hashes;
}

}  // namespace tailrace::maxcompute
