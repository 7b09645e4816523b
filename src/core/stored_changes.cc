#include "core/stored_changes.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include "core/arrow_bridge.h"
#include "core/seal.h"

namespace tailrace {
namespace {

constexpr int kVersion = 1;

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
  std::vector<RowKind> kinds;
  for (const char kind : reader->schema()->metadata()->value(0))
    kinds.push_back(static_cast<RowKind>(kind));
  return ChangeBatch(Unwrap(reader->Next())->ReplaceSchemaMetadata(nullptr), std::move(kinds));
}

}  // namespace tailrace
