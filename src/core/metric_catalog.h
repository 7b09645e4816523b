#pragma once

#include <cstdint>
#include <string_view>

namespace tailrace {

enum class MetricType : uint8_t { kCounter, kGauge, kUntyped };

/// How the steps' figures make the job's.
enum class MetricTotal : uint8_t { kSum, kMost, kNone };

struct MetricMeaning {
  std::string_view name;
  MetricType type;
  std::string_view help;
  MetricTotal total = MetricTotal::kSum;
};

/// Untyped, if the name is not known.
MetricMeaning DescribeMetric(std::string_view name);

}  // namespace tailrace
