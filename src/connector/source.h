#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/change_batch.h"
#include "core/job_config.h"
#include "core/metrics.h"
#include "core/text.h"
#include "core/wait.h"
#include "tailrace/expression.h"
#include "tailrace/read_preview.h"

// A source in the shape of Flink's FLIP-27: one enumerator plans splits, and readers read them.
// They exchange only bytes, so that they can live in different processes. Each object is used by
// one thread at a time, and gives up what it holds on the server when it is destroyed.
namespace tailrace {

/// A unit of work and how far it has got, in a versioned form that only its source understands.
using Split = std::string;
/// Rises with each checkpoint. Completing one completes all before it.
using CheckpointId = int64_t;

/// What is known of a stream of rows before any is read.
struct StreamProperties {
  Schema schema;
  ChangeMode change_mode = ChangeMode::kInsertOnly;
  bool bounded = true;
  /// The columns that identify a row; empty if none are known to.
  Names key = {};
  /// Columns that describe a change, and so differ between a row and its retraction.
  Names event_columns = {};
  /// Columns that a retraction leaves NULL, as the sink does not read them.
  Names blank_columns = {};
  /// True if it may retract a row that it never added.
  bool starts_mid_history = false;
};

/// What one job asks of a source.
struct ReadRequest {
  Schema columns;
  /// Resolved conditions. The plan applies them too, so the source may use any or none.
  std::vector<Expression> filters = {};
  /// The job ends after this many rows that pass all of `filters`.
  std::optional<int64_t> limit = std::nullopt;
  /// Rows may be dropped unseen, so no position that outlives the job may be advanced.
  bool peek = false;
  /// The batches of one `Poll` are joined where an update's halves are in two.
  bool whole_updates = false;
  /// Later steps may query the server, so a change must wait until queries see its transaction.
  bool feeds_queries = false;
};

/// How a source or a sink finds again, in each run of a job, what it keeps on its server.
struct Claim {
  /// Of this source or sink alone: up to 40 lowercase letters, digits and underscores.
  std::string name;
  /// Stores what retiring the job must remove, in place of what was stored before. It is called
  /// before any of that is made, and in each run. The text holds no secret.
  std::function<void(const std::string& holding)> record;
};

class DeadLetters;

struct JobContext {
  JobContext StoppedBy(std::stop_token other) const {
    JobContext context = *this;
    context.stop = std::move(other);
    return context;
  }

  JobConfig config;
  /// Ends any call that waits, which then throws an error of kind kCancelled.
  std::stop_token stop;
  /// False if no split will ever be restored from a checkpoint.
  bool may_rewind = true;
  std::shared_ptr<Metrics> metrics = std::make_shared<Metrics>();
  /// Set for a source of a job with checkpoints.
  std::optional<Claim> claim = std::nullopt;
  /// Null if a bad row is to fail the job.
  std::shared_ptr<DeadLetters> dead_letters = nullptr;
};

class SplitEnumerator {
 public:
  virtual ~SplitEnumerator() = default;

  /// How many readers can be kept busy.
  virtual int parallelism() const = 0;

  /// Work for a reader that can take more, if there is any yet.
  virtual std::optional<Split> NextSplit() = 0;
  /// True if its reader can take more splits while it reads this one.
  virtual bool SharesReader(const Split& /*split*/) const { return false; }
  /// True once no split will ever follow.
  virtual bool exhausted() const = 0;

  /// True until the rows that the table had at the start have all been delivered.
  virtual bool is_scanning() const { return !exhausted(); }

  virtual void OnSplitFinished(const Split& split) = 0;
  /// Takes back an unfinished split from a reader that failed, or from the checkpoint that this
  /// was restored from, to hand it out again.
  virtual void OnSplitReturned(const Split& split) = 0;

  /// True while the next split waits for a checkpoint to complete.
  virtual bool awaits_checkpoint() const = 0;
  /// False while a next run could not go on from here, so a checkpoint that is stored must wait.
  virtual bool can_save() const { return true; }
  /// Each split that is out, and has not been reported as finished, is saved by its reader.
  virtual std::string SaveState(CheckpointId checkpoint) = 0;
  virtual void OnCheckpointComplete(CheckpointId checkpoint) = 0;

  /// Called several times a second, to keep alive what the job holds on the server.
  virtual void KeepAlive() = 0;
};

struct Polled {
  std::vector<ChangeBatch> batches;
  /// The splits whose last rows are among `batches`, or came before.
  std::vector<Split> finished;
  /// Of a source that reads several tables: for each batch, its table's position.
  std::vector<int> tables = {};
};

class SourceReader {
 public:
  virtual ~SourceReader() = default;

  /// Starts on a split from the enumerator, or resumes one from `SaveSplits`.
  virtual void AddSplit(const Split& split) = 0;
  /// No split is coming for now, so let go of what the last one needed.
  virtual void OnIdle() = 0;

  /// Reads until a batch is full, the source goes quiet or the deadline passes. Reconnecting may
  /// take longer. It never stops between the two halves of an update.
  virtual Polled Poll(Deadline deadline) = 0;
  /// Called instead of `Poll`, several times a second, while the job has no room for rows.
  virtual void KeepAlive() = 0;

  /// False within a split that cannot be resumed, so a checkpoint that is stored must wait.
  virtual bool can_save() const { return true; }
  /// The unfinished splits, positioned just behind the last row that `Poll` returned.
  virtual std::vector<Split> SaveSplits(CheckpointId checkpoint) = 0;
  /// Every row before that checkpoint is delivered or stored, so the server may forget it. This
  /// neither waits nor throws, and may be repeated.
  virtual void OnCheckpointComplete(CheckpointId checkpoint) = 0;
};

class LookupTable;
class Source;

struct TableRead {
  std::shared_ptr<const Source> source;
  ReadRequest request;
};

/// A table and the options for reading it. Immutable, and shared by plans and jobs.
class Source {
 public:
  virtual ~Source() = default;

  virtual const StreamProperties& properties() const = 0;
  /// True if the user has capped the size of batches, which then must not be merged.
  virtual bool caps_batches() const = 0;
  /// Asks the server which columns really identify a row, whatever was declared.
  virtual Names FindKey(const JobContext& /*context*/) const { return properties().key; }
  /// The same table as the dimension of a lookup join; null if it cannot be one.
  virtual std::shared_ptr<const LookupTable> AsLookupTable() const { return nullptr; }

  /// True if one enumerator should read both, as one slot serves all of a database's tables. It may
  /// ask the server.
  virtual bool ReadsTogetherWith(const Source& /*other*/, const JobContext& /*context*/) const {
    return false;
  }
  /// A source that reads this table, at position 0, and then `others`, of each of which the above
  /// is true. Two of them may be the same table.
  virtual std::shared_ptr<const Source> With(std::span<const TableRead> /*others*/) const {
    return nullptr;
  }

  /// Lines for `explain`, free of secrets. It opens no connection.
  virtual Names Describe(const ReadRequest& request) const = 0;
  /// What must stay the same for a checkpoint to be resumed: all that decides which rows it gives,
  /// but for the request, the server's address and where a stream starts. Free of secrets.
  virtual std::string Identity() const { return Describe({}).front(); }
  virtual ReadPreview Preview(const ReadRequest& request, const JobContext& context) const = 0;

  /// Checks the server and fixes where the read starts.
  virtual std::unique_ptr<SplitEnumerator> CreateEnumerator(const ReadRequest& request,
                                                            const JobContext& context) const = 0;
  /// Continues from what `SaveState` returned.
  virtual std::unique_ptr<SplitEnumerator> RestoreEnumerator(const ReadRequest& request,
                                                             const JobContext& context,
                                                             const std::string& state) const = 0;
  virtual std::unique_ptr<SourceReader> CreateReader(const ReadRequest& request,
                                                     const JobContext& context) const = 0;
};

}  // namespace tailrace
