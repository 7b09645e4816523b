#pragma once

#include <arrow/datum.h>
#include <arrow/memory_pool.h>
#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tailrace/data_type.h"
#include "tailrace/value.h"

namespace arrow::compute {
class FunctionOptions;
}

// Where Arrow's types and statuses become tailrace's types and exceptions.
namespace tailrace {

[[noreturn]] void Fail(const arrow::Status& status);

inline void Check(const arrow::Status& status) {
  if (!status.ok()) Fail(status);
}

template <typename T>
T Unwrap(arrow::Result<T> result) {
  Check(result.status());
  return std::move(result).ValueUnsafe();
}

/// For all that is large. Arrow's own allocator keeps what each thread has freed, which took half
/// as much memory again in a job that writes, and asks for huge pages, which a virtual machine may
/// have given back to its host.
inline arrow::MemoryPool* Pool() { return arrow::system_memory_pool(); }

/// Runs one of Arrow's kernels, which are registered on first use.
arrow::Datum CallKernel(const std::string& name, const std::vector<arrow::Datum>& arguments,
                        const arrow::compute::FunctionOptions* options = nullptr);

/// Arrow fields are always nullable; a `not_null()` declaration is checked as values are decoded.
std::shared_ptr<arrow::DataType> ToArrow(const DataType& type);
std::shared_ptr<arrow::Schema> ToArrow(const Schema& schema);

/// The narrowest type of the value's own kind that Flink would give it.
DataType TypeOf(const Value& value);
/// Throws unless the value converts to `type` with nothing lost.
std::shared_ptr<arrow::Scalar> ToScalar(const Value& value, const DataType& type);
Value ValueAt(const arrow::Array& array, int64_t index);

}  // namespace tailrace
