#include "hologres/scan/rewinder.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "core/row_bytes.h"

namespace tailrace::hologres {

template <typename Visit>
void Rewinder::ForEachKey(const ChangeBatch& batch, Visit visit) const {
  const RowEncoder encoder(Unwrap(batch.rows()->SelectColumns(key_))->columns());
  std::string key;
  for (int64_t row = 0, rows = batch.num_rows(); row < rows; ++row) {
    key.clear();
    encoder.Append(row, key);
    visit(key, batch.kind(row));
  }
}

template <typename Keeps>
ChangeBatch Rewinder::Select(const ChangeBatch& batch, Keeps keeps) const {
  arrow::BooleanBuilder mask;
  Check(mask.Reserve(batch.num_rows()));
  ForEachKey(batch, [&](const std::string& key, RowKind kind) {
    const bool in_pass = std::hash<std::string>()(key) % passes() == passes_begun_ - 1;
    mask.UnsafeAppend(in_pass && keeps(key, kind));
  });
  return ChangeBatch(batch.rows()).Filter(Unwrap(mask.Finish()));
}

void Rewinder::AddChanges(const ChangeBatch& changes) {
  saw_changes_ |= changes.num_rows() > 0;
  if (key_.empty()) return;
  changes_.Append(changes);
  ForEachKey(changes, [&](const std::string& key, RowKind kind) {
    // The second half of an update seldom brings a new key.
    if (kind != RowKind::kUpdateAfter) key_bytes_ += std::ssize(key) + int64_t{sizeof(std::string)};
  });
}

std::optional<ChangeBatch> Rewinder::Next() {
  while (true) {
    switch (stage_) {
      case Stage::kNextPass:
        if (passes_begun_++ >= passes()) return std::nullopt;
        touched_.clear();
        changes_.Rewind();
        scanned_.Rewind();
        stage_ = Stage::kChanges;
        break;
      case Stage::kChanges:
        if (const auto changes = changes_.Next()) {
          return Select(*changes, [&](const std::string& key, RowKind kind) {
            return touched_.insert(key).second && IsRetraction(kind);
          });
        }
        stage_ = Stage::kScanned;
        break;
      case Stage::kScanned:
        if (auto rows = scanned_.Next()) {
          if (changes_.num_rows() == 0) return rows;
          return Select(*rows,
                        [&](const std::string& key, RowKind) { return !touched_.contains(key); });
        }
        stage_ = Stage::kNextPass;
    }
  }
}

}  // namespace tailrace::hologres
