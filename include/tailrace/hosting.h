#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "tailrace/export.h"
#include "tailrace/readers.h"

// The connectors inside another engine, the host, which schedules, shuffles and checkpoints. Parts
// that run in different processes exchange only bytes, and rows cross through Arrow's C interface.
// One thread at a time uses each object.
namespace tailrace::hosting {

struct Host {
  /// Job settings, such as "table.local-time-zone".
  Options settings = {};
  bool takes_checkpoints = false;
  /// A sink that cannot tell a replayed row from a new one may write it twice.
  bool allows_duplicates = false;
  /// Of the task, which then has a pool of connections to itself. It is the same after a restart.
  std::string task = {};
  /// Ends any call that waits.
  std::stop_token stop = {};
};

struct Table {
  /// "hologres" or "odps".
  std::string connector;
  Options options;
  TableDefinition definition = {};
};

/// What the host wants of a table.
struct Query {
  Table table;
  /// At least one.
  std::vector<std::string> columns;
  /// Conditions in SQL, which hold of every row that is given.
  std::vector<std::string> filters = {};
  /// No more rows are needed, though more may come.
  std::optional<int64_t> limit = std::nullopt;
  /// The read ends after this many changes. It then has one reader, and is saved only at its end.
  std::optional<int64_t> max_changes = std::nullopt;
  /// Texts that become NULL, after the filters.
  std::set<std::string> null_values = {};
};

struct SourceTraits {
  Schema schema;
  std::vector<std::string> key;
  ChangeMode change_mode;
  bool bounded;
  /// It may retract rows that it never gave.
  bool starts_mid_history;
};

class Task {
 public:
  virtual ~Task() = default;

  /// Figures so far, by name. docs/monitoring.md lists them.
  virtual std::map<std::string, int64_t> metrics() const = 0;
};

/// Plans a source's work. After any reader's failure, all parts must go back to the checkpoint.
class Coordinator : public Task {
 public:
  enum class Order : uint8_t { kRead, kIdle, kFinish };
  /// `assignment` comes with `kRead`, for `Reader::Assign`.
  using Dispatch = std::function<void(int reader, Order order, const std::string& assignment)>;

  /// Once for each reader, with its share of what the readers had saved: their unfinished splits,
  /// and the finished ones of which this may not have heard before that checkpoint.
  virtual void Join(int reader, std::vector<std::string> unfinished,
                    std::vector<std::string> finished) = 0;
  virtual void OnFinished(int reader, const std::string& split) = 0;
  /// The reader has given `Query::max_changes`.
  virtual void OnEnded() = 0;

  /// Called after each of the above, and several times a second.
  virtual void Advance(const Dispatch& dispatch) = 0;

  /// Before the readers save. Throws if no run could go on from here: the host must then skip this
  /// checkpoint, and may go on.
  virtual std::string Save(int64_t checkpoint) = 0;
  virtual void OnCheckpointComplete(int64_t checkpoint) = 0;
};

class Reader : public Task {
 public:
  struct Polled {
    std::vector<Batch> batches;
    /// For the coordinator, once the batches are passed on.
    std::vector<std::string> finished;
    /// If false, a checkpoint must wait for later polls.
    bool can_save = true;
    /// True once it has given `Query::max_changes`.
    bool has_ended = false;
  };

  virtual void Assign(const std::string& assignment) = 0;
  virtual void OnIdle() = 0;
  /// Between calls, a thread of its own keeps the connections alive.
  virtual Polled Poll(std::chrono::milliseconds timeout) = 0;

  /// The unfinished splits.
  virtual std::vector<std::string> Save(int64_t checkpoint) = 0;
  virtual void OnCheckpointComplete(int64_t checkpoint) = 0;
};

class Lookup : public Task {
 public:
  struct Found {
    Batch rows;
    /// For each key, the position of its first row and then the number of its rows.
    std::vector<int32_t> ranges;
  };

  /// Takes over a struct array with a field for each column of the key.
  virtual Found Find(ArrowArray* keys) = 0;
};

/// With checkpoints, nothing shows in the table before its checkpoint is complete. The host keeps
/// the *records* that `Write` and `Prepare` give in the next checkpoint, and hands them to
/// `Deliver` in order once that is complete, and again after a failure. An empty one can be
/// dropped.
class Writer : public Task {
 public:
  /// Takes over a struct array. With no kinds, every row is an insert.
  virtual std::string Write(ArrowArray* rows, std::span<const RowKind> kinds) = 0;
  /// Called several times a second.
  virtual void Flush() = 0;
  /// Before each checkpoint, and at the end of the rows.
  virtual std::string Prepare(bool is_last) = 0;
  /// A record that ends this checkpoint only. It is delivered if that is restored, and not else.
  virtual std::string Unfinished() const = 0;

  /// Takes the records of any writer of the same table, but those of one together.
  virtual void Deliver(const std::string& record) = 0;
  /// Waits until all that was delivered is in the table.
  virtual void Settle() = 0;
};

/// What is written to a table. Its definition has the rows' schema.
struct Output {
  Table table;
  ChangeMode change_mode = ChangeMode::kInsertOnly;
  bool bounded = false;
  /// How many share the rows.
  int writers = 1;
};

/// The fields of a type in Flink's SQL, such as "ROW<id INT NOT NULL, name STRING>".
TAILRACE_EXPORT Schema ParseRowType(std::string_view sql);

/// Checks the options. It connects only if the table has no schema.
TAILRACE_EXPORT SourceTraits InspectSource(const Table& table, const std::stop_token& stop = {});
/// Checks a read of a table with a schema, and the settings. It opens no connection.
TAILRACE_EXPORT void CheckQuery(const Query& query, const Host& host);
/// Checks the options, and says whether the sink needs the rows that updates replace.
TAILRACE_EXPORT bool NeedsBeforeImages(const Output& output);

/// `name` is the same until the job's first checkpoint, and no other source's: up to 40 lowercase
/// letters, digits and underscores. `saved` is what `Save` gave.
TAILRACE_EXPORT std::unique_ptr<Coordinator> OpenCoordinator(
    const Query& query, const Host& host, int readers, const std::string& name,
    const std::optional<std::string>& saved);
TAILRACE_EXPORT std::unique_ptr<Reader> OpenReader(const Query& query, const Host& host);
TAILRACE_EXPORT std::unique_ptr<Lookup> OpenLookup(const Query& query,
                                                   const std::vector<std::string>& key,
                                                   const Host& host);
TAILRACE_EXPORT std::unique_ptr<Writer> OpenWriter(const Output& output, const Host& host);

}  // namespace tailrace::hosting
