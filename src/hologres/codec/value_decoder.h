#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "postgres/codec/row_decoder.h"

namespace arrow {
class RecordBatch;
}

namespace tailrace::hologres {

/// The bytes of a value that lies in its slot, or zero for one that may lie elsewhere.
int32_t WidthInSlot(const DataType& type);

/// Decodes a binlog's cells into their inferred type. A `RowDecoder::DecoderFactory`.
std::unique_ptr<postgres::ColumnDecoder> MakeValueDecoder(const postgres::Conversion& conversion);

/// Hologres does not check what it sends as PostgreSQL does. Throws, naming the column, on text
/// that is not UTF-8, a decimal or time out of range, or offsets that point astray.
void ValidateValues(const arrow::RecordBatch& rows, std::string_view table);

}  // namespace tailrace::hologres
