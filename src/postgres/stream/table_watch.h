#pragma once

#include <optional>

#include "connector/removal.h"
#include "postgres/database_read.h"
#include "postgres/split.h"
#include "postgres/stream/visibility.h"

namespace tailrace::postgres {

/// PostgreSQL logs no DDL, so this looks in the catalogue for the kinds that add, remove or alter
/// rows with no change to say so. It throws on those, and keeps the followed table up to date.
/// It does not retry: a server that is shutting down waits for the stream, so that must end first.
class TableWatch {
 public:
  static constexpr Duration kInterval = std::chrono::seconds(1);

  /// Checks fall due once per `kInterval`, the first after `delay`.
  TableWatch(const TableRead& read, std::string publication, FollowedTable& followed,
             Duration delay);

  const Table& table() const { return table_; }

  void CheckNow() { Check({}); }
  void CheckIfDue();
  /// Checks, unless the last check already saw what this committed transaction did.
  void CheckAfter(uint32_t transaction);

 private:
  void Check(std::span<const uint32_t> transactions);
  /// False if DDL got in between its queries.
  bool TryCheck(std::span<const uint32_t> transactions);
  /// Gives the partitions that have left, if that is tolerated.
  std::vector<Member> CheckMembers(Connection& connection, const Table& now) const;

  const JobContext& context_;
  Client client_;
  std::string publication_;
  FollowedTable& followed_;
  Table& table_;
  Names columns_;
  std::optional<Visibility> seen_;
  Periodic due_{kInterval};
};

/// One for each table. `split` must outlive them.
std::vector<TableWatch> WatchTables(const DatabaseRead& read, StreamSplit& split);

/// Throws unless the job passes over such events. `event` is a sentence.
void CheckIgnores(const JobContext& context, Removal removal, std::string_view event);
void ReportIgnored(const JobContext& context, Removal removal, std::string_view event);

}  // namespace tailrace::postgres
