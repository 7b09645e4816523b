#include "hosted/hosted.h"

#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "core/bytes.h"
#include "core/fail.h"
#include "core/log.h"

namespace tailrace::hosting {

Assignment Assignment::Parse(const std::string& bytes) {
  ByteReader reader(bytes);
  return {std::string(reader.ReadSized()), std::string(reader.rest())};
}

std::string Assignment::Serialize() const {
  std::string bytes;
  AppendSized(bytes, claim);
  return bytes + split;
}

JobContext Claiming(const std::string& name, JobContext context) {
  context.may_rewind = !name.empty();
  if (name.empty()) return context;
  // No host says when a job is gone for good, so its user must.
  context.claim = {name, [name](const std::string& /*holding*/) {
                     LogInfo(fmt::format(
                         "What this job keeps on the server between its runs is named {}.", name));
                   }};
  return context;
}

RecordBatchPtr ImportChecked(ArrowArray* rows, const Schema& schema) {
  RecordBatchPtr batch = Unwrap(arrow::ImportRecordBatch(rows, ToArrow(schema)));
  Check(batch->Validate());
  for (int i = 0; i < batch->num_columns(); ++i) {
    if (const arrow::Status status = batch->column(i)->ValidateFull(); !status.ok()) {
      Fail(ErrorKind::kData, "The column '{}' holds a value that is no {}: {}", schema[i].name,
           schema[i].type.Nullable().ToString(), status.message());
    }
  }
  return batch;
}

}  // namespace tailrace::hosting
