#include "core/byte_buffer.h"

#include <arrow/buffer.h>

#include <algorithm>

#include "core/arrow_bridge.h"

namespace tailrace {

void ByteBuffer::Grow(size_t count) {
  const size_t used = size();
  const size_t capacity = std::max(used + count + kSlack, 2 * used);
  // Arrow's allocator keeps large blocks for reuse, where malloc would have them faulted in anew.
  std::shared_ptr<arrow::ResizableBuffer> grown =
      Unwrap(arrow::AllocateResizableBuffer(static_cast<int64_t>(capacity + kSlack)));
  if (used > 0) std::memcpy(grown->mutable_data(), begin_, used);
  memory_ = std::move(grown);
  begin_ = memory_->mutable_data_as<char>();
  end_ = begin_ + used;
  limit_ = begin_ + capacity;
}

std::shared_ptr<arrow::Buffer> ByteBuffer::ToArrow() const {
  if (!memory_) return Unwrap(arrow::AllocateBuffer(0));
  return arrow::SliceBuffer(memory_, 0, static_cast<int64_t>(size()));
}

}  // namespace tailrace
