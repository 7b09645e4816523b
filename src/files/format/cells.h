#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "core/arrays.h"
#include "core/calendar.h"
#include "tailrace/error.h"

// Text as values: the fields of CSV, the scalars of JSON, and the names of partitions.
namespace tailrace::files {

/// UTF-8, or nothing for NULL.
using Cell = std::optional<std::string_view>;

class UnfitCell : public Error {
 public:
  UnfitCell(size_t index, const std::string& message)
      : Error(ErrorKind::kData, message), index_(index) {}

  size_t index() const { return index_; }

 private:
  size_t index_;
};

struct CellParser {
  /// Of a type that is not nested. Blank text is NULL, unless the type is of text or bytes.
  ArrayPtr Parse(std::span<const Cell> cells, const Field& column);

  /// Counts it, or throws.
  void Reject(size_t index, std::string_view text, const Field& column);

  TimeZone zone;
  /// A cell that does not fit is then NULL.
  bool ignores_errors = false;
  int64_t ignored_errors = 0;
};

/// The start of a text, in quotes, for a message.
std::string Excerpt(std::string_view text);

}  // namespace tailrace::files
