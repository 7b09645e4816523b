#include "memory/content.h"

#include <absl/strings/escaping.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "core/hash.h"
#include "core/row_bytes.h"

namespace tailrace::memory {

std::string DescribeContent(std::span<const ChangeBatch> batches) {
  constexpr size_t kBytesPerStep = size_t{64} << 10;
  int64_t rows = 0;
  std::string bytes;  // The fingerprint of earlier rows, and then the latest rows.
  for (const ChangeBatch& batch : batches) {
    const RowEncoder encoder(batch.rows()->columns());
    for (int64_t row = 0, end = batch.num_rows(); row < end; ++row, ++rows) {
      bytes += static_cast<char>(batch.kind(row));
      encoder.Append(row, bytes);
      if (bytes.size() >= kBytesPerStep) bytes = Fingerprint(bytes);
    }
  }
  return fmt::format("{} rows with the fingerprint {}", rows,
                     absl::BytesToHexString(Fingerprint(bytes)));
}

}  // namespace tailrace::memory
