#include "postgres/stream/seen_rows.h"

#include <algorithm>

#include "postgres/scan/scan_query.h"

namespace tailrace::postgres {

SeenRows::SeenRows(Client client, KeyRanges ranges, Format format)
    : client_(std::move(client)),
      ranges_(std::move(ranges)),
      format_(format),
      oldest_(std::ranges::min(ranges_.read_at)),
      newest_(std::ranges::max(ranges_.read_at)) {}

void SeenRows::Ask(int64_t staged_row, Lsn commit, std::span<const Cell> key) {
  Names parts{std::to_string(asked_.size())};
  for (size_t i = 0; i < key.size(); ++i) {
    if (!key[i].has_value()) FailMalformed("a row without its key");
    parts.push_back(
        keys_.Add({std::string(key[i].bytes()), format_, ranges_.key[i].base_type_oid}));
  }
  values_.push_back("(" + Join(parts) + ")");
  asked_.push_back({staged_row, commit});
}

std::vector<int64_t> SeenRows::TakeSeen() {
  if (asked_.empty()) return {};
  Names parts;
  for (size_t i = 0; i < key().size(); ++i) parts.push_back(fmt::format("column{}", i + 2));
  keys_.sql = fmt::format("SELECT {} FROM (VALUES {}) k ORDER BY column1", ranges_.RangeOf(parts),
                          Join(values_));
  const Rows answers = client_.WithConnection([&](Connection& connection) {
    connection.Query(BeginScan(connection, "READ COMMITTED"));
    Rows rows = connection.Execute(keys_);
    connection.Query("COMMIT");
    return rows;
  });
  std::vector<int64_t> seen;
  for (int i = 0; i < std::ssize(asked_); ++i) {
    if (asked_[i].commit < ranges_.read_at.at(answers[i].Number<size_t>()))
      seen.push_back(asked_[i].staged_row);
  }
  asked_.clear();
  values_.clear();
  keys_ = {};
  return seen;
}

}  // namespace tailrace::postgres
