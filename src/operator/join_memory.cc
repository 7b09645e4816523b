#include "operator/join_memory.h"

#include <arrow/record_batch.h>

#include "core/hash.h"
#include "core/row_bytes.h"
#include "state/varint.h"

namespace tailrace {
namespace {

constexpr size_t kFingerprintBytes = 16;

void Prefetch(const Bags& bags, std::span<const StateKey> keys) {
  constexpr size_t kAhead = 6;
  if (2 * kAhead < keys.size()) bags.keys().PrefetchSlot(keys[2 * kAhead]);
  if (kAhead < keys.size()) bags.keys().PrefetchEntry(keys[kAhead]);
}

}  // namespace

std::vector<bool> JoinMemory::Begin(const ChangeBatch& batch) {
  RowEncoder identity_of(ColumnsNamed(*batch.rows(), identity_));
  keys_.clear();
  next_key_ = 0;
  key_bytes_.clear();
  key_bytes_.reserve(batch.num_rows() * kFingerprintBytes);  // So that the keys never move.
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    const std::string_view identity = identity_of(row);
    const size_t start = key_bytes_.size();
    key_bytes_ += identity.size() < kFingerprintBytes ? identity : Fingerprint(identity);
    keys_.emplace_back(std::string_view(key_bytes_).substr(start));
  }
  std::vector<bool> recalled(batch.num_rows());
  for (size_t row = 0; row < batch.kinds().size(); ++row) {
    Prefetch(answers_, std::span(keys_).subspan(row));
    recalled[row] = IsRetraction(batch.kinds()[row]) && answers_.Size(keys_[row]) > 0;
  }
  return recalled;
}

Joined JoinMemory::Apply(const ChangeBatch& batch, const Joined& fresh) {
  const RowEncoder encoder(fresh.right->columns());
  RowBuilder right(fresh.right->schema());
  std::vector<int32_t> left;
  std::string answer;
  int64_t next = 0;
  for (int32_t row = 0; row < batch.num_rows(); ++row) {
    Prefetch(answers_, std::span(keys_).subspan(next_key_));
    const StateKey& key = keys_[next_key_++];
    const int64_t first = next;
    while (next < std::ssize(fresh.left) && fresh.left[next] == row) ++next;

    // A stream that starts mid-history retracts rows that it never added. They are joined anew.
    const bool retracts = IsRetraction(batch.kind(row));
    answer = retracts ? answers_.First(key) : std::string_view();
    if (answer.empty()) {
      AppendVarint(answer, next - first);
      for (int64_t match = first; match < next; ++match) encoder.Append(match, answer);
    }
    answers_.Add(key, answer, retracts ? -1 : 1);
    if (batch.inserts_only()) continue;

    std::string_view rows = answer;
    const uint64_t count = ReadVarint(rows);
    ByteReader reader(rows);
    for (uint64_t i = 0; i < count; ++i) right.Append(reader);
    left.insert(left.end(), count, row);
  }
  return batch.inserts_only() ? fresh : Joined{std::move(left), right.Finish()};
}

}  // namespace tailrace
