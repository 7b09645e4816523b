#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tailrace/export.h"
#include "tailrace/value.h"

// Arrow's C interfaces. Any Arrow library defines them, and so may any version of it.
struct ArrowArray;
struct ArrowArrayStream;
struct ArrowSchema;

namespace tailrace {

class Results;

enum class RowKind : uint8_t { kInsert, kUpdateBefore, kUpdateAfter, kDelete };

/// Which row kinds a frame can emit.
enum class ChangeMode : uint8_t {
  kInsertOnly,
  kRetract,  ///< All four; a retraction repeats the whole row that it cancels.
  kUpsert,   ///< No -U; a row replaces, or deletes, the one with its key.
};

/// "+I", "-U", "+U" or "-D".
TAILRACE_EXPORT std::string_view ToString(RowKind kind);

/// Immutable rows in columnar form. Copies are cheap, and may outlive the job.
class TAILRACE_EXPORT Batch {
 public:
  struct Data;

  explicit Batch(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  int64_t num_rows() const;
  int num_columns() const;
  const std::string& column_name(int column) const;

  bool inserts_only() const;
  RowKind kind(int64_t row) const;
  Value At(int64_t row, int column) const;
  /// Faster than `At` for every row.
  std::vector<Value> Column(int column) const;

  /// The same rows with one more column, of text, that holds each row's kind.
  Batch WithRowKind(const std::string& column_name) const;

  /// Shares the columns as a struct array, with no copy. The caller releases both structures.
  void ExportTo(ArrowArray* array, ArrowSchema* schema) const;

 private:
  std::shared_ptr<const Data> data_;
};

/// The output of a running job, which ends when this is closed or destroyed. Thread-safe.
///
/// Rows count as delivered once the caller asks for more. A job's failure is thrown after the rows
/// that came before it.
class TAILRACE_EXPORT ResultStream {
 public:
  static constexpr int64_t kAnySize = std::numeric_limits<int64_t>::max();

  explicit ResultStream(std::unique_ptr<Results> job);
  ResultStream(ResultStream&& other) noexcept;
  ResultStream& operator=(ResultStream&& other) noexcept;
  ~ResultStream();

  /// Waits until the source has fixed where it starts. False if the time ran out first.
  bool WaitUntilStarted(std::chrono::milliseconds timeout = std::chrono::milliseconds::max());

  /// Waits for the next rows, and gives nothing at the end. Never waits to fill a batch.
  std::optional<Batch> Next(int64_t max_rows = kAnySize);

  /// Also gives nothing when the time runs out; `finished()` tells the two apart.
  std::optional<Batch> NextWithin(std::chrono::milliseconds timeout, int64_t max_rows = kAnySize);

  bool finished() const;
  /// False once a stream has delivered its snapshot, and has only changes left to give.
  bool is_scanning() const;

  /// Figures so far, by name. docs/monitoring.md lists them.
  std::map<std::string, int64_t> metrics() const;

  /// Cancels the job's queries, waits for it to clean up, and ends any wait on another thread.
  void Close();

  /// Hands the job to an Arrow library. Refused if rows can be updated or deleted.
  void ExportTo(ArrowArrayStream* stream) &&;

 private:
  std::unique_ptr<Results> job_;
};

}  // namespace tailrace
