#include "operator/join_memory.h"

#include <arrow/record_batch.h>

#include <utility>

#include "core/hash.h"
#include "core/row_bytes.h"
#include "state/count.h"
#include "state/varint.h"

namespace tailrace {
namespace {

constexpr size_t kFingerprintBytes = 16;

bool HasExactRetractions(const OperatorContext& context) {
  const StreamProperties& input = context.input();
  return !input.starts_mid_history && input.blank_columns.empty() && !context.state.expires() &&
         !context.job.dead_letters;
}

Names Repeated(Names columns, const StreamProperties& input) {
  const Names identity = RowIdentity(input);
  std::erase_if(columns, [&](const auto& name) { return !Contains(identity, name); });
  return columns;
}

}  // namespace

void JoinMemory::Keys::Read(const arrow::RecordBatch& rows) {
  RowEncoder encode(ColumnsNamed(rows, columns_));
  keys_.clear();
  bytes_.clear();
  bytes_.reserve(rows.num_rows() * kFingerprintBytes);  // So that the keys never move.
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    const std::string_view whole = encode(row);
    const size_t start = bytes_.size();
    bytes_ += whole.size() < kFingerprintBytes ? whole : Fingerprint(whole);
    keys_.emplace_back(std::string_view(bytes_).substr(start));
  }
}

const StateKey& JoinMemory::Keys::At(size_t row, const KeyedState& state) {
  constexpr size_t kAhead = 6;
  if (unread_) Read(*std::exchange(unread_, nullptr));
  if (row + (2 * kAhead) < keys_.size()) state.PrefetchSlot(keys_[row + (2 * kAhead)]);
  if (row + kAhead < keys_.size()) state.PrefetchEntry(keys_[row + kAhead]);
  return keys_[row];
}

JoinMemory::JoinMemory(const OperatorContext& context, Names question)
    : rows_(RowIdentity(context.input())),
      questions_(Repeated(std::move(question), context.input())),
      counts_answers_(HasExactRetractions(context)),
      answers_(context.state),
      usual_answers_(context.state.Add()) {}

std::vector<bool> JoinMemory::Begin(const ChangeBatch& batch) {
  rows_.Begin(batch);
  questions_.Begin(batch);
  next_row_ = 0;
  std::vector<bool> recalled(batch.num_rows());
  for (size_t row = 0; row < batch.kinds().size(); ++row) {
    recalled[row] = IsRetraction(batch.kinds()[row]) &&
                    (!usual_answers_.Get(questions_.At(row, usual_answers_)).empty() ||
                     answers_.Size(rows_.At(row, answers_.keys())) > 0);
  }
  return recalled;
}

void JoinMemory::Remember(size_t row, const std::string& answer) {
  if (counts_answers_) {
    const StateKey& question = questions_.At(row, usual_answers_);
    const std::string_view usual = usual_answers_.Get(question);
    if (usual.empty() || usual.substr(sizeof(int64_t)) == answer) {
      char* const value = usual_answers_.Edit(question, sizeof(int64_t) + answer.size());
      if (AddToCount(value, 1) == 1) answer.copy(value + sizeof(int64_t), answer.size());
      return;
    }
  }
  answers_.Add(rows_.At(row, answers_.keys()), answer, 1);
}

std::string JoinMemory::Forget(size_t row) {
  const StateKey& key = rows_.At(row, answers_.keys());
  if (std::string own(answers_.First(key)); !own.empty()) {
    answers_.Add(key, own, -1);
    return own;
  }
  const StateKey& question = questions_.At(row, usual_answers_);
  const std::string_view usual = usual_answers_.Get(question);
  if (usual.empty()) return {};
  std::string answer(usual.substr(sizeof(int64_t)));
  if (AddToCount(usual_answers_.Edit(question, usual.size()), -1) == 0)
    usual_answers_.Erase(question);
  return answer;
}

Joined JoinMemory::Apply(const ChangeBatch& batch, const Joined& fresh) {
  const RowEncoder encoder(fresh.right->columns());
  RowBuilder right(fresh.right->schema());
  std::vector<int32_t> left;
  std::string answer;
  int64_t next = 0;
  for (int32_t row = 0; row < batch.num_rows(); ++row) {
    const size_t in_batch = next_row_++;
    const int64_t first = next;
    while (next < std::ssize(fresh.left) && fresh.left[next] == row) ++next;

    // A stream that starts mid-history retracts rows that it never added. They are joined anew.
    const bool retracts = IsRetraction(batch.kind(row));
    answer.clear();
    if (retracts) answer = Forget(in_batch);
    if (answer.empty()) {
      AppendVarint(answer, next - first);
      for (int64_t match = first; match < next; ++match) encoder.Append(match, answer);
    }
    if (!retracts) Remember(in_batch, answer);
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
