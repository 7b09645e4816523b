#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace arrow {
class Buffer;
class ResizableBuffer;
}  // namespace arrow

namespace tailrace {

/// Growing bytes that are never zeroed. Once it has grown, `kSlack` bytes behind any room that was
/// asked for may be read and written, so that loops can move whole words.
class ByteBuffer {
 public:
  static constexpr size_t kSlack = 64;

  ByteBuffer() = default;
  ByteBuffer(ByteBuffer&& other) noexcept { Swap(other); }
  ByteBuffer& operator=(ByteBuffer&& other) noexcept {
    Swap(other);
    return *this;
  }
  ~ByteBuffer() = default;

  char* data() const { return begin_; }
  size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  std::string_view view() const { return {begin_, size()}; }

  /// Makes room for `count` more bytes, and gives where they go.
  char* Room(size_t count) {
    if (static_cast<ptrdiff_t>(count) >= limit_ - end_) [[unlikely]]
      Grow(count);
    return end_;
  }
  void EndAt(char* end) { end_ = end; }
  void Resize(size_t size) { end_ = begin_ + size; }

  void Append(std::string_view bytes) {
    char* const out = Room(bytes.size());
    if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
    end_ = out + bytes.size();
  }

  void Assign(std::string_view bytes) {
    Resize(0);
    Append(bytes);
  }

  template <typename T>
  void AppendValue(T value) {
    char* const out = Room(sizeof(T));
    std::memcpy(out, &value, sizeof(T));
    end_ = out + sizeof(T);
  }

  void DropFront(size_t count) {
    if (count > 0) std::memmove(begin_, begin_ + count, size() - count);
    end_ -= count;
  }

  /// Shares the bytes, and so sees any later change to them.
  std::shared_ptr<arrow::Buffer> ToArrow() const;

 private:
  void Grow(size_t count);

  void Swap(ByteBuffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
    std::swap(memory_, other.memory_);
  }

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
  std::shared_ptr<arrow::ResizableBuffer> memory_;
};

}  // namespace tailrace
