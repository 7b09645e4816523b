#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "postgres/codec/row_decoder.h"

namespace tailrace::hologres {

/// Turns the output of one COPY, cut anywhere, into batches of the columns' inferred types.
class CopyDecoder {
 public:
  virtual ~CopyDecoder() = default;

  virtual void Feed(std::string_view bytes) = 0;
  /// The rows that have arrived whole.
  virtual std::vector<ChangeBatch> Take() = 0;
  /// True if the bytes so far, once taken, end where a row or a message does.
  virtual bool is_at_boundary() const = 0;
};

/// For the formats `arrow` and `arrow_lz4`. `table` is for messages.
std::unique_ptr<CopyDecoder> MakeArrowCopyDecoder(std::string table,
                                                  const std::vector<postgres::WireColumn>& columns,
                                                  bool compressed);
std::unique_ptr<CopyDecoder> MakeCsvCopyDecoder(std::string table,
                                                std::vector<postgres::WireColumn> columns);

}  // namespace tailrace::hologres
