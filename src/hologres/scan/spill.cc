#include "hologres/scan/spill.h"

#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/arrow_bridge.h"
#include "core/fail.h"

namespace tailrace::hologres {
namespace {

struct Sizes {
  size_t rows_bytes;
  size_t kinds;
};

std::string Folder() {
  const char* const folder = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe)
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

void Require(bool succeeded) {
  if (succeeded) return;
  Fail(ErrorKind::kSetup,
       "Cannot keep a shard's snapshot in {}: {}. Set TMPDIR to a folder with room for one shard "
       "for "
       "each thread.",
       Folder(), std::generic_category().message(errno));
}

std::FILE* OpenUnnamedFile() {
  std::string path = Folder() + "/tailrace-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  Require(descriptor >= 0);
  unlink(path.c_str());
  std::FILE* const file = fdopen(descriptor, "w+");
  Require(file != nullptr);
  return file;
}

}  // namespace

void Spill::Write(const void* bytes, size_t size) {
  Require(size == 0 || std::fwrite(bytes, size, 1, file_.get()) == 1);
}

void Spill::Read(void* bytes, size_t size) {
  Require(size == 0 || std::fread(bytes, size, 1, file_.get()) == 1);
}

void Spill::Append(const ChangeBatch& batch) {
  if (batch.num_rows() == 0) return;
  if (!file_) file_.reset(OpenUnnamedFile());
  schema_ = batch.rows()->schema();
  const auto rows = Unwrap(
      arrow::ipc::SerializeRecordBatch(*batch.rows(), arrow::ipc::IpcWriteOptions::Defaults()));
  const Sizes sizes{static_cast<size_t>(rows->size()), batch.kinds().size()};
  Write(&sizes, sizeof(sizes));
  Write(rows->data(), sizes.rows_bytes);
  Write(batch.kinds().data(), sizes.kinds);
  num_rows_ += batch.num_rows();
}

void Spill::Rewind() {
  rows_read_ = 0;
  Require(!file_ || (std::fflush(file_.get()) == 0 && std::fseek(file_.get(), 0, SEEK_SET) == 0));
}

std::optional<ChangeBatch> Spill::Next() {
  if (rows_read_ == num_rows_) return std::nullopt;
  Sizes sizes{};
  Read(&sizes, sizeof(sizes));
  const std::shared_ptr<arrow::Buffer> bytes =
      Unwrap(arrow::AllocateBuffer(static_cast<int64_t>(sizes.rows_bytes)));
  std::vector<RowKind> kinds(sizes.kinds);
  Read(bytes->mutable_data(), sizes.rows_bytes);
  Read(kinds.data(), sizes.kinds);
  arrow::io::BufferReader reader(bytes);
  auto rows = Unwrap(arrow::ipc::ReadRecordBatch(schema_, nullptr,
                                                 arrow::ipc::IpcReadOptions::Defaults(), &reader));
  rows_read_ += rows->num_rows();
  return ChangeBatch(std::move(rows), std::move(kinds));
}

}  // namespace tailrace::hologres
