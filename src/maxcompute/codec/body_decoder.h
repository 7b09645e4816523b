#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/byte_buffer.h"
#include "maxcompute/types.h"

namespace arrow {
class Array;
}

namespace tailrace::maxcompute {

/// Rows in the forms in which they travel, which `Convert` takes. Those of records lie in
/// their workspace, until that is used again.
struct WireRows {
  int64_t count = 0;
  std::vector<std::shared_ptr<arrow::Array>> columns = {};
};

/// Turns the body of one answer into rows, as it arrives.
class BodyDecoder {
 public:
  virtual ~BodyDecoder() = default;

  /// Takes a batch's worth of bytes from `received`, which `is_all` once the body has ended. Every
  /// row that it gives has been checked. After it throws, it is of no more use.
  virtual WireRows Decode(ByteBuffer& received, bool is_all) = 0;
  /// True if another call may give rows with no more bytes.
  virtual bool has_backlog() const = 0;
  /// True once the whole body has been decoded and found complete.
  virtual bool is_finished() const = 0;
};

struct RecordWorkspace;

/// Where records are gathered. One thread's decoders may share it.
std::shared_ptr<RecordWorkspace> MakeRecordWorkspace(const std::vector<Column>& columns);

/// For the Tunnel's record stream, of at most `max_rows` records.
std::unique_ptr<BodyDecoder> MakeRecordDecoder(std::shared_ptr<RecordWorkspace> workspace,
                                               std::string_view encoding, int64_t max_rows);

/// For the Storage API's Arrow stream, whose first `skipped_rows` are dropped.
std::unique_ptr<BodyDecoder> MakeArrowDecoder(std::vector<Column> columns, int64_t skipped_rows);

}  // namespace tailrace::maxcompute
