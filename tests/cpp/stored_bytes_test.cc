// Bytes that pass their checksum, but that no version of ours has written.

#include <arrow/array/util.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

#include "checkpoint/job_folder.h"
#include "core/arrow_bridge.h"
#include "core/hash.h"
#include "core/seal.h"
#include "core/stored_changes.h"
#include "support/checks.h"

namespace tailrace::test {
namespace {

TEST(StoredBytes, AJobFileThatLacksAFieldIsDamaged) {
  for (const char* text : {R"({"version":1})", R"({"version":1,"job":{"name":7}})"}) {
    EXPECT_FAILS(kContinuity, ParseJobFile(fmt::format("{:016x}\n{}", StableHash(text), text)));
  }
}

/// A stream of batches of two rows.
std::string Stored(const std::optional<std::string>& kinds, int batches = 1) {
  const auto schema =
      arrow::schema({arrow::field("n", arrow::int64())},
                    kinds ? arrow::key_value_metadata({"kinds"}, {*kinds}) : nullptr);
  const auto rows =
      arrow::RecordBatch::Make(schema, 2, {Unwrap(arrow::MakeArrayOfNull(arrow::int64(), 2))});
  const auto output = Unwrap(arrow::io::BufferOutputStream::Create());
  const auto writer = Unwrap(arrow::ipc::MakeStreamWriter(output, schema));
  for (int i = 0; i < batches; ++i) Check(writer->WriteRecordBatch(*rows));
  Check(writer->Close());
  return Seal(1, std::string_view(*Unwrap(output->Finish())));
}

TEST(StoredBytes, ChangesNeedABatchAndAKnownKindForEachRow) {
  EXPECT_EQ(LoadChanges(Stored("\1\2")).kind(1), RowKind::kUpdateAfter);
  EXPECT_FAILS(kContinuity, LoadChanges(Stored("\1")));
  EXPECT_FAILS(kContinuity, LoadChanges(Stored("\1\4")));
  EXPECT_FAILS(kContinuity, LoadChanges(Stored(std::nullopt)));
  EXPECT_FAILS(kContinuity, LoadChanges(Stored("", /*batches=*/0)));
}

}  // namespace
}  // namespace tailrace::test
