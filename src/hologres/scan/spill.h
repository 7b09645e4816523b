#pragma once

#include <cstdio>
#include <memory>
#include <optional>

#include "core/change_batch.h"

namespace arrow {
class Schema;
}

namespace tailrace::hologres {

/// Batches of one schema in a temporary file. It has no name, so it ends with the process.
class Spill {
 public:
  void Append(const ChangeBatch& batch);
  int64_t num_rows() const { return num_rows_; }

  /// Before reading, and reading again.
  void Rewind();
  std::optional<ChangeBatch> Next();

 private:
  struct Close {
    void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
  };

  void Write(const void* bytes, size_t size);
  void Read(void* bytes, size_t size);

  std::unique_ptr<std::FILE, Close> file_;
  std::shared_ptr<arrow::Schema> schema_;
  int64_t num_rows_ = 0;
  int64_t rows_read_ = 0;
};

}  // namespace tailrace::hologres
