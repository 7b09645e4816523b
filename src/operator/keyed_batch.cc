#include "operator/keyed_batch.h"

#include <arrow/array.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/arrow_bridge.h"
#include "core/row_bytes.h"

namespace tailrace {
namespace {

template <typename Float>
ArrayPtr CanonicalFloats(const arrow::ArrayData& values) {
  const auto canonical = values.Copy();
  const int64_t end = values.offset + values.length;
  canonical->buffers[1] = Unwrap(arrow::AllocateBuffer(end * int64_t{sizeof(Float)}, Pool()));
  const auto* const given = values.GetValues<Float>(1);
  std::transform(given, given + values.length, canonical->GetMutableValues<Float>(1), [](Float x) {
    return std::isnan(x) ? std::numeric_limits<Float>::quiet_NaN() : x + Float{0};
  });
  return arrow::MakeArray(canonical);
}

}  // namespace

KeyedBatch::KeyedBatch(const arrow::ArrayVector& key_columns, int64_t rows) : rows_(rows) {
  const std::vector<size_t> offsets = RowEncoder(key_columns).EncodeAll(rows, bytes_);
  std::vector<int32_t> table(std::bit_ceil(2 * static_cast<size_t>(rows)), kNoRow);
  std::vector<int32_t> numbers(rows);
  std::vector<int32_t> ends;
  for (int32_t row = 0; row < rows; ++row) {
    const StateKey key(
        std::string_view(bytes_.data() + offsets[row], offsets[row + 1] - offsets[row]));
    size_t slot = key.tag() & (table.size() - 1);
    while (table[slot] != kNoRow && keys_[table[slot]].key != key) {
      slot = (slot + 1) & (table.size() - 1);
    }
    if (table[slot] == kNoRow) {
      table[slot] = static_cast<int32_t>(keys_.size());
      keys_.push_back({key, {}});
      ends.push_back(0);
    }
    ++ends[numbers[row] = table[slot]];
  }
  int32_t first = 0;
  for (size_t number = 0; number < keys_.size(); ++number) {
    keys_[number].rows = std::span(rows_).subspan(first, ends[number]);
    first += std::exchange(ends[number], first);
  }
  for (int32_t row = 0; row < rows; ++row) rows_[ends[numbers[row]]++] = row;
}

int KeyedBatch::CountThreads(int most) const {
  // Less is done before a thread has started.
  constexpr size_t kLeastRows = 8192;
  constexpr size_t kLeastKeys = 16;
  const size_t useful = std::min(rows_.size() / kLeastRows, keys_.size() / kLeastKeys);
  return static_cast<int>(std::clamp<size_t>(useful, 1, std::min(most, kKeyGroups)));
}

std::vector<KeyRows> KeyedBatch::ShareOf(int thread, int threads) const {
  std::vector<KeyRows> share;
  share.reserve(keys_.size() / threads * 9 / 8);
  std::ranges::copy_if(keys_, std::back_inserter(share), [&](const KeyRows& one) {
    return one.key.group() * threads / kKeyGroups == thread;
  });
  return share;
}

ArrayPtr Canonical(const ArrayPtr& values) {
  if (values->type_id() == arrow::Type::FLOAT) return CanonicalFloats<float>(*values->data());
  if (values->type_id() == arrow::Type::DOUBLE) return CanonicalFloats<double>(*values->data());
  return values;
}

}  // namespace tailrace
