#include "core/stored_changes.h"

#include <arrow/array/validate.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

#include "core/arrow_bridge.h"
#include "core/fail.h"
#include "core/seal.h"

namespace tailrace {
namespace {

constexpr int kVersion = 1;

[[noreturn]] void FailDamaged() {
  Fail(ErrorKind::kContinuity, "The saved rows are damaged. Start from a new snapshot.");
}

}  // namespace

std::string StoreChanges(const ChangeBatch& changes) {
  std::string kinds;
  for (const RowKind kind : changes.kinds()) kinds += static_cast<char>(kind);
  const auto rows =
      changes.rows()->ReplaceSchemaMetadata(arrow::key_value_metadata({"kinds"}, {kinds}));
  const auto output = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = Unwrap(arrow::ipc::MakeStreamWriter(output, rows->schema()));
  Check(writer->WriteRecordBatch(*rows));
  Check(writer->Close());
  return Seal(kVersion, std::string_view(*Unwrap(output->Finish())));
}

ChangeBatch LoadChanges(const std::string& stored) {
  const auto bytes = arrow::Buffer::FromString(std::string(Unseal(kVersion, stored)));
  const auto reader = Unwrap(
      arrow::ipc::RecordBatchStreamReader::Open(std::make_shared<arrow::io::BufferReader>(bytes)));
  const auto rows = Unwrap(reader->Next());
  // The seal vouches for the values, so only what costs nothing for each of them is checked.
  const auto is_whole = [&](const auto& column) {
    return column->length == rows->num_rows() && arrow::internal::ValidateArray(*column).ok();
  };
  if (!rows || rows->num_rows() < 0 || !std::ranges::all_of(rows->column_data(), is_whole) ||
      !rows->schema()->HasMetadata()) {
    FailDamaged();
  }
  std::vector<RowKind> kinds;
  for (const char kind : rows->schema()->metadata()->value(0)) {
    if (kinds.emplace_back(static_cast<RowKind>(kind)) > RowKind::kDelete) FailDamaged();
  }
  if (!kinds.empty() && std::ssize(kinds) != rows->num_rows()) FailDamaged();
  return ChangeBatch(rows->ReplaceSchemaMetadata(nullptr), std::move(kinds));
}

}  // namespace tailrace
