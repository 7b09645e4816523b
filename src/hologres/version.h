#pragma once

#include <compare>
#include <optional>
#include <string_view>

namespace tailrace::hologres {

/// An engine's version.
struct Version {
  /// The first number in `text`, with up to two more after dots.
  static std::optional<Version> Find(std::string_view text);

  auto operator<=>(const Version&) const = default;

  int major = 0;
  int minor = 0;
  int patch = 0;
};

/// The first engine with each feature.
namespace since {
constexpr Version kSlotlessBinlog{2, 1};
constexpr Version kFixedBinlog{2, 1, 27};
constexpr Version kGetByArrays{3, 0, 16};
constexpr Version kArrowCopy{3, 0, 24};
constexpr Version kFixedKeys{3, 0, 29};
constexpr Version kFixedPort{3, 1};
constexpr Version kFixedCopy{3, 1};
constexpr Version kBulkLoadOnConflict{3, 1};
constexpr Version kFixedExpressions{3, 2};
constexpr Version kBinlogProjection{3, 2};
constexpr Version kBinlogCompression{3, 2};
constexpr Version kBinlogFilters{4, 0};
constexpr Version kBinaryRowCopy{4, 1};
}  // namespace since

}  // namespace tailrace::hologres
