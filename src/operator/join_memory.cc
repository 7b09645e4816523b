#include "operator/join_memory.h"

#include <arrow/record_batch.h>

#include "core/hash.h"
#include "core/row_bytes.h"

namespace tailrace {
namespace {

/// Moves the top entry's rows to `output`, and gives their count.
uint32_t Pop(std::string& stack, RowBuilder& output) {
  constexpr size_t kTrailer = 2 * sizeof(uint32_t);
  ByteReader trailer(std::string_view(stack).substr(stack.size() - kTrailer));
  const size_t begin = stack.size() - kTrailer - trailer.Read<uint32_t>();
  const auto count = trailer.Read<uint32_t>();
  ByteReader rows(std::string_view(stack).substr(begin));
  for (uint32_t i = 0; i < count; ++i) output.Append(rows);
  stack.resize(begin);
  return count;
}

}  // namespace

std::vector<bool> JoinMemory::Begin(const ChangeBatch& batch) {
  RowEncoder identity_of(ColumnsNamed(*batch.rows(), identity_));
  std::vector<bool> recalled;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    const std::string& key = fingerprints_.emplace_back(Fingerprint(identity_of(row)));
    recalled.push_back(IsRetraction(batch.kind(row)) && !state_.Get(key).empty());
  }
  return recalled;
}

Joined JoinMemory::Apply(const ChangeBatch& batch, const Joined& fresh) {
  const RowEncoder encoder(fresh.right->columns());
  RowBuilder right(fresh.right->schema());
  std::vector<int32_t> left;
  std::string entry;
  int64_t next = 0;
  for (int32_t row = 0; row < batch.num_rows(); ++row) {
    entry.clear();
    uint32_t count = 0;
    for (; next < std::ssize(fresh.left) && fresh.left[next] == row; ++next, ++count) {
      encoder.Append(next, entry);
    }
    AppendBigEndian(entry, static_cast<uint32_t>(entry.size()));
    AppendBigEndian(entry, count);

    const bool retracts = IsRetraction(batch.kind(row));
    state_.Update(fingerprints_.front(), [&](std::string& stack) {
      if (!retracts) stack += entry;
      if (batch.inserts_only()) return;
      // A stream that starts mid-history retracts rows that it never added. They are joined anew.
      left.insert(left.end(), Pop(retracts && !stack.empty() ? stack : entry, right), row);
    });
    fingerprints_.pop_front();
  }
  return batch.inserts_only() ? fresh : Joined{std::move(left), right.Finish()};
}

}  // namespace tailrace
