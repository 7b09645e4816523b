#include "core/metric_catalog.h"

#include <algorithm>
#include <array>

namespace tailrace {
namespace {

using enum MetricType;
using enum MetricTotal;

// docs/monitoring.md lists the same.
constexpr auto kMetrics = std::to_array<MetricMeaning>({
    {"source.rows_read", kCounter, "Changes that a source has given."},
    {"source.bytes_read", kCounter, "Their size in memory."},
    {"source.rows_expected", kGauge, "An estimate of the rows in a scan or a snapshot."},
    {"source.lag_ms", kGauge, "How long ago the changes that a stream is reading were made.",
     kMost},
    {"source.is_following", kGauge, "1 once a stream is past its snapshot.", kMost},
    {"source.retained_wal_bytes", kGauge, "WAL that the server keeps for the slot.", kMost},
    {"source.ignored_truncates", kCounter, "Truncations that were ignored as asked."},
    {"source.ignored_dropped_partitions", kCounter,
     "Dropped partitions that were ignored as asked."},
    {"source.ignored_errors", kCounter, "Parse errors in files that were ignored as asked."},

    {"operator.rows_in", kCounter, "Changes that an operator has taken.", kNone},
    {"operator.bytes_in", kCounter, "Their size in memory.", kNone},
    {"operator.rows_out", kCounter, "Changes that an operator has given.", kNone},
    {"operator.bytes_out", kCounter, "Their size in memory.", kNone},
    {"operator.state_keys", kGauge, "Entries in an operator's state.", kNone},
    {"operator.state_bytes", kGauge, "Memory of an operator's state.", kNone},
    {"state.keys", kGauge, "Entries in the job's state."},
    {"state.bytes", kGauge, "Memory of the job's state."},

    {"lookup.queries", kCounter, "Queries for a dimension's rows."},
    {"lookup.keys_fetched", kCounter, "Keys in those queries."},
    {"lookup.cache_hits", kCounter, "Keys that a cache answered."},
    {"lookup.cache_misses", kCounter, "Keys that a cache had to ask for."},
    {"lookup.cache_loads", kCounter, "Loads of a whole dimension."},

    {"sink.rows_received", kCounter, "Changes that a sink has taken."},
    {"sink.bytes_received", kCounter, "Their size in memory."},
    {"sink.rows_written", kCounter, "Rows that a sink has written."},
    {"sink.rows_deleted", kCounter, "Rows that a sink has deleted."},
    {"sink.files_written", kCounter, "Files that a sink has written."},

    {"checkpoint.number", kCounter, "Checkpoints that the job has stored in all its runs."},
    {"checkpoint.age_ms", kGauge, "Time since the last checkpoint."},
    {"checkpoint.duration_ms", kGauge, "How long the last checkpoint took."},
    {"checkpoint.stored_bytes", kGauge, "Size of the job's checkpoints on disk."},
    {"restarts", kCounter, "Returns to the last checkpoint after a server was lost."},

    {"retries", kCounter, "Attempts that were repeated after a failure."},
    {"dead_letters", kCounter, "Bad rows that were passed over."},
});

}  // namespace

MetricMeaning DescribeMetric(std::string_view name) {
  const auto* const found = std::ranges::find(kMetrics, name, &MetricMeaning::name);
  return found == kMetrics.end() ? MetricMeaning{name, kUntyped, ""} : *found;
}

}  // namespace tailrace
