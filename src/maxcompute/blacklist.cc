#include "maxcompute/blacklist.h"

#include <vector>

#include "core/calendar.h"
#include "core/fail.h"
#include "core/text.h"

namespace tailrace::maxcompute {
namespace {

struct Range {
  int64_t start;
  int64_t end;
  bool is_daily;

  bool Holds(int64_t micros) const {
    if (is_daily) micros = ((micros % kMicrosPerDay) + kMicrosPerDay) % kMicrosPerDay;
    return start < end ? micros >= start && micros < end : micros >= start || micros < end;
  }
};

Range ParseRange(std::string_view text) {
  if (const size_t arrow = text.find("->"); arrow != std::string_view::npos) {
    const std::string_view first = Trim(text.substr(0, arrow));
    const std::string_view last = Trim(text.substr(arrow + 2));
    const auto from = ParseTime(first);
    const auto to = last == "24:00" ? Time{kMicrosPerDay} : ParseTime(last);
    if (from && to && from != to) return {from->micros, to->micros, true};
    const auto start = ParseTimestamp(first);
    const auto end = ParseTimestamp(last);
    if (start && end && start->micros < end->micros) return {start->micros, end->micros, false};
  }
  Fail(ErrorKind::kInvalidArgument,
       "cache_reload_time_blacklist cannot hold '{}'. Write each range as '23:00 -> 01:00' or "
       "'2026-10-01 22:00 -> 2026-10-01 23:00', with commas between them.",
       text);
}

}  // namespace

std::function<bool(Timestamp)> ParseBlacklist(std::string_view text) {
  if (Trim(text).empty()) return {};
  std::vector<Range> ranges;
  for (const std::string& one : SplitList(text, ',')) ranges.push_back(ParseRange(one));
  return [ranges](Timestamp now) {
    return std::ranges::any_of(ranges, [&](const Range& range) { return range.Holds(now.micros); });
  };
}

}  // namespace tailrace::maxcompute
