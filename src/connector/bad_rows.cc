#include "connector/bad_rows.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include <exception>
#include <utility>

#include "connector/source.h"
#include "core/arrow_bridge.h"

namespace tailrace {
namespace {

Error NamingOptIn(const Error& error) {
  return {error.kind(), fmt::format("{} To pass over such rows, and keep them in a file, set "
                                    "tailrace.dead-letter.path.",
                                    error.what())};
}

ArrayPtr Nulls(const std::shared_ptr<arrow::DataType>& type, int64_t count) {
  return Unwrap(arrow::MakeArrayOfNull(type, count));
}

RecordBatchPtr WithOnly(const Names& kept, const arrow::RecordBatch& rows) {
  arrow::ArrayVector columns = rows.columns();
  for (int i = 0; i < rows.num_columns(); ++i) {
    if (!Contains(kept, rows.column_name(i)))
      columns[i] = Nulls(columns[i]->type(), rows.num_rows());
  }
  return arrow::RecordBatch::Make(rows.schema(), rows.num_rows(), std::move(columns));
}

}  // namespace

BadRows::BadRows(const JobContext& context, Names key)
    : dead_letters_(context.dead_letters),
      metrics_(context.metrics),
      stop_(context.stop),
      resumes_(context.config.checkpoints.has_value()),
      key_(std::move(key)) {}

void BadRows::Tolerate(const Error& error) const {
  if (error.kind() != ErrorKind::kData) throw;
  if (are_passed_over()) return;
  if (!resumes_) throw;
  std::throw_with_nested(NamingOptIn(error));
}

void BadRows::Reject(const Error& error) const { throw resumes_ ? NamingOptIn(error) : error; }

void BadRows::Record(std::span<const DeadLetter> letters) const {
  if (!letters.empty()) dead_letters_->Add(letters, *metrics_);
}

void BadRows::ForEachRun(const ChangeBatch& changes, const Attempt& attempt) const {
  std::vector<DeadLetter> letters;
  Bisect(changes, 0, attempt, letters);
  Record(letters);
}

void BadRows::Bisect(const ChangeBatch& changes, int64_t first, const Attempt& attempt,
                     std::vector<DeadLetter>& letters) const {
  const int64_t rows = changes.num_rows();
  try {
    attempt(changes, first);
    return;
  } catch (const Error& error) {
    if (rows == 0) throw;
    Tolerate(error);
    if (rows == 1) letters.push_back(DeadLetter::Of(changes, 0, error.what()));
  }
  ThrowIfStopped(stop_);
  if (const int64_t half = rows / 2; half > 0) {
    Bisect(changes.Slice(0, half), first, attempt, letters);
    Bisect(changes.Slice(half, rows), first + half, attempt, letters);
  } else if (!key_.empty() && changes.kind(0) != RowKind::kInsert) {
    DeleteInstead(changes, first, attempt);
  }
}

// The other columns stay if they can, since a sink may check one before it deletes. If even the key
// is bad, no row has ever passed with it.
void BadRows::DeleteInstead(const ChangeBatch& change, int64_t position,
                            const Attempt& attempt) const {
  for (const RecordBatchPtr& row : {change.rows(), WithOnly(key_, *change.rows())}) {
    try {
      attempt(ChangeBatch(row, {RowKind::kDelete}), position);
      return;
    } catch (const Error& error) {
      Tolerate(error);
    }
  }
}

ChangeBatch BadRows::Map(const ChangeBatch& changes, const std::shared_ptr<arrow::Schema>& schema,
                         const std::function<ChangeBatch(const ChangeBatch&)>& compute) const {
  std::vector<ChangeBatch> results;
  ForEachRun(changes, [&](const ChangeBatch& run, int64_t) { results.push_back(compute(run)); });
  if (results.empty()) return ChangeBatch(Unwrap(arrow::RecordBatch::MakeEmpty(schema)));
  return ChangeBatch::Concatenate(results);
}

ChangeBatch BadRows::Sift(const ChangeBatch& changes,
                          const std::function<void(const ChangeBatch&)>& check) const {
  int calls = 0;
  ChangeBatch sifted = Map(changes, changes.rows()->schema(), [&](const ChangeBatch& run) {
    ++calls;
    check(run);
    return run;
  });
  if (calls > 1 && sifted.num_rows() > 0) check(sifted);
  return sifted;
}

ArrayPtr BadRows::Judge(const ChangeBatch& changes,
                        const std::function<ArrayPtr(const arrow::RecordBatch&)>& condition) const {
  arrow::ArrayVector verdicts;
  int64_t judged = 0;
  const auto skip_to = [&](int64_t row) {
    if (row > judged) verdicts.push_back(Nulls(arrow::boolean(), row - judged));
  };
  ForEachRun(changes, [&](const ChangeBatch& run, int64_t first) {
    ArrayPtr own = condition(*run.rows());
    skip_to(first);
    verdicts.push_back(std::move(own));
    judged = first + run.num_rows();
  });
  skip_to(changes.num_rows());
  return verdicts.size() == 1 ? verdicts.front() : Unwrap(arrow::Concatenate(verdicts, Pool()));
}

}  // namespace tailrace
