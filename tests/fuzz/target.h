#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "core/change_batch.h"
#include "core/text.h"

namespace tailrace::fuzz {

/// One run's bytes: a few choices, and then pieces with a separator between each two. Unlike
/// lengths, that survives the fuzzer's insertions.
class Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  /// The input that gives these.
  static std::string Of(std::initializer_list<size_t> choices, const Names& pieces);

  bool has_more() const { return !rest_.empty(); }

  /// A number below `count`, which is at most 256.
  size_t Choice(size_t count = 256);
  template <typename Options>
  const auto& OneOf(const Options& options) {
    return options[Choice(std::size(options))];
  }

  /// It lasts as long as this, in a block of its own size so that any overrun is seen.
  std::string_view Piece();

 private:
  std::string_view rest_;
  std::deque<std::vector<char>> pieces_;
};

/// A parser to fuzz. Each is a constant in NAME_fuzz.cc, and registers itself.
struct Target {
  /// `run` may throw an `Error` and nothing else, and must accept each of the `seeds`.
  Target(std::string_view name, Names (*seeds)(), void (*run)(Input&));

  Names (*seeds)();
  void (*run)(Input&);
};

/// Ends the process, as a finding, unless it holds.
void Require(bool holds, std::string_view what,
             std::source_location where = std::source_location::current());

void RequireValid(const arrow::Array& values);
void RequireValid(const ChangeBatch& changes);
void RequireValidKinds(const ChangeBatch& changes);
void RequireEqual(const arrow::Array& left, const arrow::Array& right);

/// Runs a step for which even an `Error` is a finding, such as the way back of a round trip.
template <typename Step>
auto Surely(Step step) noexcept {  // NOLINT(bugprone-exception-escape)
  return step();
}

/// The contents of a file in tests/vectors.
std::string Vector(const std::string& path);

}  // namespace tailrace::fuzz
