#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "postgres/client/client.h"
#include "postgres/write/target.h"

namespace tailrace::postgres {

/// Fitted rows that one statement deals with alike.
struct Operation {
  enum class Action : uint8_t {
    kAdd,
    kDelete,
    kClear,  ///< Leaves each key with a row, in which the frame's other columns are NULL.
  };

  Action action;
  /// Quoted: the table, or the partition that holds all of the rows.
  std::string table;
  RecordBatchPtr rows;
  /// The columns that are inserted, and those that an update sets.
  Names inserted = {};
  Names updated = {};
  /// True if all of its changes were inserts, so that the table may well lack their keys.
  bool is_of_inserts = false;
};

/// How one kind of server is written to. Thread-safe.
class Dialect {
 public:
  virtual ~Dialect() = default;

  /// Runs the operations in order, and again where a lost connection makes that necessary and safe.
  virtual void Run(std::span<const Operation> operations) = 0;

  /// The same, in one transaction with `record`, which comes first and is false if all has been
  /// done before. Only for a dialect that is atomic.
  virtual void RunOnce(std::span<const Operation> operations,
                       const std::function<bool(Connection&)>& record);

  /// True if a failed `Run` leaves nothing behind.
  virtual bool is_atomic() const = 0;
  /// True if operations name the partitions, and not their parent.
  virtual bool writes_to_partitions() const = 0;
  virtual bool allows_concurrency() const = 0;
};

/// PostgreSQL's: one transaction for each run. Both arguments must outlive it.
std::unique_ptr<Dialect> MakeTransactionalDialect(const Target& target, const Client& client);

/// Opens one of its transactions.
std::string BeginWrite(const Target& target);

// What the dialects' statements share.

/// "INSERT INTO t AS old (columns) ", before the rows.
std::string InsertInto(const Target& target, const Operation& operation);

/// What happens to a row that is there, over `old.` and `excluded.`.
struct Update {
  std::string assignments;
  std::optional<std::string> condition;
};

/// Nothing if it stays as it is. `reset`, if given, is the value of a column that is not inserted.
std::optional<Update> UpdateOf(const Target& target, const Operation& operation,
                               std::string_view reset = {});
/// That, as it follows the rows; nothing if the target has no key.
std::string OnConflict(const Target& target, const Operation& operation);
/// The test of check-and-put, given the SQL for both values.
std::string CheckCondition(const Target& target, const std::string& incoming,
                           const std::string& stored);

}  // namespace tailrace::postgres
