#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

namespace tailrace {

/// Memory for millions of small entries: no header on each, and all freed at once. A block that is
/// given back serves the next of its size.
class Arena {
 public:
  static constexpr size_t kLargestBlock = 1024;

  /// What a request really takes. Finer steps would strand more freed blocks.
  static constexpr size_t BlockSize(size_t size) {
    const size_t step = size <= 128 ? kStep : 64;
    return (size + step - 1) / step * step;
  }

  /// `size` is a block size, and no more than the largest.
  char* Allocate(size_t size) {
    if (char*& freed = freed_[size / kStep]; freed != nullptr) {
      char* const block = freed;
      std::memcpy(static_cast<void*>(&freed), block, sizeof(freed));
      return block;
    }
    if (room_ < size) {
      room_ = kLargestBlock << std::min(chunks_.size() / 2, kMostDoublings);
      chunks_.push_back(std::make_unique_for_overwrite<Chunk>(room_));
    }
    room_ -= size;
    return &chunks_.back()[room_];
  }

  void Free(char* block, size_t size) {
    char*& freed = freed_[size / kStep];
    std::memcpy(block, static_cast<const void*>(&freed), sizeof(freed));
    freed = block;
  }

 private:
  using Chunk = char[];  // NOLINT(*-avoid-c-arrays)

  static constexpr size_t kStep = 8;
  static constexpr size_t kMostDoublings = 7;

  std::vector<std::unique_ptr<Chunk>> chunks_;
  size_t room_ = 0;
  /// For each size, a list that runs through the blocks themselves.
  std::array<char*, (kLargestBlock / kStep) + 1> freed_{};
};

}  // namespace tailrace
