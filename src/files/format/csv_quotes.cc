#include "files/format/csv_quotes.h"

namespace tailrace::files {

std::optional<size_t> FindMisquotedField(std::string_view whole_rows, const CsvOptions& csv) {
  constexpr size_t kNone = std::string_view::npos;
  if (!csv.quote) return std::nullopt;
  const char quote = *csv.quote;
  const auto is_escaped = [&](size_t at) {
    size_t first = at;
    while (first > 0 && whole_rows[first - 1] == csv.escape) --first;
    return csv.escape != quote && (at - first) % 2 == 1;
  };
  const auto ends_field = [&](size_t at) {
    const char c = whole_rows[at];
    return (c == csv.delimiter || c == '\n' || c == '\r') && !is_escaped(at);
  };
  size_t opened = kNone;
  for (size_t at = whole_rows.find(quote); at != kNone; at = whole_rows.find(quote, at + 1)) {
    if (opened == kNone) {
      if (at == 0 || ends_field(at - 1)) opened = at;
    } else if (!is_escaped(at)) {
      if (whole_rows[++at] == quote) continue;
      if (!ends_field(at)) return opened;
      opened = kNone;
    }
  }
  return std::nullopt;
}

}  // namespace tailrace::files
