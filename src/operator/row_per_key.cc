#include "operator/row_per_key.h"

#include "core/arrow_bridge.h"
#include "core/schema.h"

namespace tailrace {

RowPerKey::RowPerKey(const OperatorContext& context)
    : schema_(ToArrow(context.node.output.schema)),
      waits_for_end_(context.node.output.bounded &&
                     context.node.output.change_mode == ChangeMode::kInsertOnly),
      upserts_(context.node.output.change_mode == ChangeMode::kUpsert),
      repeats_unchanged_rows_(context.state.expires() &&
                              context.node.output.change_mode != ChangeMode::kInsertOnly),
      threads_(context.job.config.parallelism),
      bad_rows_(context.job) {
  const StreamProperties& output = context.node.output;
  for (const std::string& name : output.key) key_columns_.push_back(FieldOf(output.schema, name));
}

void RowPerKey::Process(const ChangeBatch& batch, const Emit& emit) {
  arrow::ArrayVector keys;
  const ChangeBatch good =
      bad_rows_.Sift(batch, [&](const ChangeBatch& run) { keys = Begin(run); });
  if (good.num_rows() == 0) return;
  const KeyedBatch keyed(keys, good.num_rows());
  std::vector<ChangeWriter> output =
      keyed.Share(threads_, [&](std::span<const KeyRows> share) { return ApplyAll(share); });
  if (!waits_for_end_) emit(ChangeWriter::Interleave(output));
}

ChangeWriter RowPerKey::ApplyAll(std::span<const KeyRows> share) {
  ChangeWriter output(schema_);
  std::string before;
  std::string after;
  std::string misfit;
  std::vector<DeadLetter> letters;
  ForEachKey(share, {&keys()}, [&](const KeyRows& changes) {
    if (waits_for_end_) {
      Apply(changes);
      return;
    }
    const bool had_row = ShowIfItFits(changes.key, before, misfit);
    const bool did_fit = misfit.empty();
    Apply(changes);
    const bool has_row = ShowIfItFits(changes.key, after, misfit);
    if (did_fit && !misfit.empty()) letters.push_back(LetterOf(changes.key, misfit));
    const int32_t origin = changes.rows.back();
    if (had_row != has_row) {
      output.Add(has_row ? RowKind::kInsert : RowKind::kDelete, has_row ? after : before, origin);
    } else if (!has_row) {
      OnStray(changes, output);
    } else if (before != after || repeats_unchanged_rows_) {
      if (!upserts_) output.Add(RowKind::kUpdateBefore, before, origin);
      output.Add(RowKind::kUpdateAfter, after, origin);
    }
  });
  bad_rows_.Record(letters);
  return output;
}

bool RowPerKey::ShowIfItFits(const StateKey& key, std::string& row, std::string& misfit) const {
  row.clear();
  misfit.clear();
  try {
    return Show(key, row);
  } catch (const Error& error) {
    bad_rows_.Tolerate(error);
    misfit = error.what();
    return false;
  }
}

DeadLetter RowPerKey::LetterOf(const StateKey& key, const std::string& misfit) const {
  ChangeWriter row(ToArrow(key_columns_));
  row.Add(RowKind::kInsert, key.bytes());
  return DeadLetter::Of(row.Finish(), 0, misfit);
}

void RowPerKey::OnEnd(Side /*side*/, const Emit& emit) {
  constexpr size_t kBatchBytes = 1 << 20;
  if (!waits_for_end_) return;
  ChangeWriter output(schema_);
  std::string row;
  std::string misfit;
  std::vector<DeadLetter> letters;
  size_t bytes = 0;
  for (int group = 0; group < kKeyGroups; ++group) {
    keys().ForEach(group, [&](const StateKey& key, std::string_view) {
      if (ShowIfItFits(key, row, misfit)) output.Add(RowKind::kInsert, row);
      if (!misfit.empty()) letters.push_back(LetterOf(key, misfit));
      bytes += row.size();
      if (bytes < kBatchBytes) return;
      emit(output.Finish());
      bytes = 0;
    });
  }
  bad_rows_.Record(letters);
  emit(output.Finish());
}

}  // namespace tailrace
