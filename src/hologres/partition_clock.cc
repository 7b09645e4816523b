#include "hologres/partition_clock.h"

#include <absl/time/civil_time.h>

namespace tailrace::hologres {

PartitionClock PartitionClock::Of(Connection& connection, const Table& table, Duration lateness) {
  Rows rows;
  try {
    rows = connection.Query(
        fmt::format("SELECT time_unit, time_zone FROM hologres.hg_partitioning_config "
                    "WHERE enable = true AND nsp_name = {} AND tbl_name = {}",
                    postgres::QuoteLiteral(table.schema), postgres::QuoteLiteral(table.name)));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;  // No table has ever been set up so.
  }
  if (rows.empty()) {
    Fail(ErrorKind::kSetup,
         "partition_binlog_mode='DYNAMIC' needs automatic partitioning, and {} has none. 'DISABLE' "
         "follows all its partitions, new ones too.",
         table.label());
  }
  Rows::Row row = rows[0];
  std::string unit = AsciiUpper(row.Text());
  // The zone only decides when a partition is opened, and not what is read.
  return {std::move(unit), TimeZone::Named(row.Text()).value_or(TimeZone()), lateness};
}

Window PartitionClock::WindowOf(std::string_view value) const {
  const std::string digits = ReplaceAll(value, "-", "");
  const auto part = [&](size_t first, size_t size) {
    return ParseNumber<int>(std::string_view(digits).substr(first, size)).value_or(0);
  };
  const auto is = [&](std::string_view unit, size_t size) {
    return unit_ == unit && digits.size() == size && ParseNumber<uint64_t>(digits);
  };
  const auto window = [&](auto first, int units) {
    const auto instant = [&](absl::CivilSecond time) {
      return zone_.ToInstant({(time - absl::CivilSecond(1970)) * kMicrosPerSecond});
    };
    const auto begin = instant(first);
    const auto end = instant(first + units);
    if (!begin || !end) return Window{};  // The clocks change just then.
    return Window{begin->micros, end->micros + (lateness_ / std::chrono::microseconds(1))};
  };
  if (is("HOUR", 10))
    return window(absl::CivilHour(part(0, 4), part(4, 2), part(6, 2), part(8, 2)), 1);
  if (is("DAY", 8)) return window(absl::CivilDay(part(0, 4), part(4, 2), part(6, 2)), 1);
  if (is("MONTH", 6)) return window(absl::CivilMonth(part(0, 4), part(4, 2)), 1);
  if (is("QUARTER", 5)) return window(absl::CivilMonth(part(0, 4), (3 * part(4, 1)) - 2), 3);
  if (is("YEAR", 4)) return window(absl::CivilYear(part(0, 4)), 1);
  return {};
}

}  // namespace tailrace::hologres
