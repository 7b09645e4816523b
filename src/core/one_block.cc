#include "core/one_block.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/memory_pool.h>
#include <arrow/util/bit_util.h>

#include <algorithm>

#include "core/arrow_bridge.h"

namespace tailrace {
namespace {

void ListBuffers(const arrow::ArrayDataVector& arrays,
                 std::vector<std::shared_ptr<arrow::Buffer>*>& buffers) {
  for (const auto& array : arrays) {
    for (auto& buffer : array->buffers) {
      if (buffer) buffers.push_back(&buffer);
    }
    ListBuffers(array->child_data, buffers);
  }
}

}  // namespace

// The copy is cheaper than it looks. Buffers that grow in place leave slack and freed blocks
// behind, and the kernel has to clear every page of those too.
void MoveToOneBlock(const arrow::ArrayDataVector& arrays) {
  std::vector<std::shared_ptr<arrow::Buffer>*> buffers;
  ListBuffers(arrays, buffers);
  int64_t size = 0;
  for (const auto* buffer : buffers)
    size += arrow::bit_util::RoundUpToMultipleOf64((*buffer)->size());
  const std::shared_ptr<arrow::Buffer> block = Unwrap(arrow::AllocateBuffer(size, Pool()));
  int64_t offset = 0;
  for (auto* buffer : buffers) {
    const int64_t length = (*buffer)->size();
    std::copy_n((*buffer)->data(), length, block->mutable_data() + offset);
    *buffer = arrow::SliceBuffer(block, offset, length);
    offset += arrow::bit_util::RoundUpToMultipleOf64(length);
  }
}

}  // namespace tailrace
