#pragma once

#include <functional>
#include <optional>

#include "core/option_reader.h"
#include "files/trial/draw.h"

namespace tailrace::files {

struct Generator {
  std::function<ArrayPtr(const Draw&)> make;
  /// About what one value takes.
  int64_t bytes = 8;
  /// Of a sequence.
  std::optional<int64_t> length = std::nullopt;
};

/// Reads the options "fields.NAME.*".
Generator MakeGenerator(OptionReader& read, const Field& field);

}  // namespace tailrace::files
