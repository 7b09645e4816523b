#pragma once

#include <map>
#include <memory>

#include "hologres/catalog.h"
#include "hologres/columns.h"
#include "hologres/router.h"
#include "hologres/split.h"

namespace tailrace::hologres {

/// Throws unless the table is still the one that `identity` was taken from. False if it was
/// truncated, and the job ignores that.
bool CheckIdentity(const PartIdentity& identity, const Properties& now, const Read& read);

/// Throws unless the job ignores it.
void OnDroppedPartition(const std::string& name, const Read& read);

/// Says that a split's rows were truncated or dropped, in a job that ignores that.
struct RowsRemoved : Error {
  explicit RowsRemoved(int64_t new_table_id)
      : Error(ErrorKind::kContinuity, "A table lost its rows."), successor(new_table_id) {}

  /// The id that the table has now; zero if it is gone.
  int64_t successor;
};

/// A table, and how this read sees it.
struct BoundPart : Part {
  Columns columns;
};

/// One reader's connections to Hologres, and what it has learned through them.
class Session {
 public:
  explicit Session(Read read);

  const Read& read() const { return read_; }
  Version engine() const { return read_.engine.value(); }
  /// For metadata, which always goes through the gateway on regular connections.
  const postgres::Client& client() const { return client_; }

  /// The split's table as it is now. Throws if the split no longer applies to it, which may be a
  /// `RowsRemoved`.
  std::shared_ptr<const BoundPart> Describe(const ShardSplit& split);

  /// Throws the error that is being handled, unless the catalogue shows a better one.
  [[noreturn]] void Rethrow(const Error& error, const ShardSplit& split);

  postgres::Lease ConnectForScan();
  postgres::Lease ConnectForBinlog(const Columns& columns);

  /// Microseconds since 1970, by the server's clock. It asks the server only once.
  int64_t ServerNow();

 private:
  Read read_;
  postgres::Client client_;
  Router router_;
  std::map<std::string, std::shared_ptr<const BoundPart>> parts_;
  std::optional<std::pair<int64_t, Clock::time_point>> clock_reading_;
};

}  // namespace tailrace::hologres
