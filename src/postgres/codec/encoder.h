#pragma once

#include <optional>
#include <string>

#include "core/arrays.h"
#include "postgres/sql.h"

// Fitted values in the server's formats. The binary ones need `ValueFitter::is_binary`.
namespace tailrace::postgres {

/// Nothing for NULL.
std::optional<std::string> EncodeText(const arrow::Array& values, const DataType& type,
                                      int64_t row);

std::string EncodeBinaryArray(const arrow::Array& values, Oid element_type);
std::string EncodeTextArray(const arrow::Array& values, const DataType& type, char delimiter);

/// A binary COPY whose rows are made by `append_row(row, out)`.
std::string FrameBinaryCopy(int64_t rows,
                            const std::function<void(int64_t, std::string&)>& append_row);
std::string EncodeBinaryCopy(const arrow::ArrayVector& columns);

/// The options of COPY under which the server reads `EncodeCsv`.
constexpr std::string_view kCsvOptions =
    R"(format csv, DELIMITER ',', ESCAPE E'\\', QUOTE '"', NULL E'\\N')";
std::string EncodeCsv(const arrow::ArrayVector& columns, const std::vector<DataType>& types);

}  // namespace tailrace::postgres
