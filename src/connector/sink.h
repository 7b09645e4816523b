#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "connector/source.h"

// A sink in two phases: a writer prepares bytes, and any process can commit them.
namespace tailrace {

/// What a writer has prepared, in a versioned form that only its sink understands. Empty if
/// nothing is left to do.
using Committable = std::string;

/// What one job asks of a sink.
struct WriteRequest {
  Schema schema;
  ChangeMode change_mode = ChangeMode::kInsertOnly;
  bool bounded = true;
  /// It gets only checkpointed output. After a failure it gets the same changes again, in the same
  /// order, from some `Prepare` on: no earlier than the last that gave something to commit.
  bool replays = false;
};

/// What a sink needs of its input, once it has seen the table.
struct SinkNeeds {
  /// The columns by which it applies changes. Of a retraction it reads no others, and it ignores
  /// one whose key it does not hold. Empty if it takes changes as they come.
  Names key = {};
  /// True if it also reads the other columns of a retraction.
  bool whole_retractions = false;
  bool ignores_retractions = false;
  /// Set if rows show only at a commit that is too costly for every barrier. An endless job then
  /// commits this often, and a bounded one once, at its end.
  std::optional<Duration> commit_interval = std::nullopt;
  /// True if all changes must keep their order, and not only those of each key.
  bool one_order = false;
};

/// Used by one thread at a time. Destroying it abandons what has not been prepared. Any call
/// throws the failure of earlier rows; no row is ever dropped in silence.
class SinkWriter {
 public:
  virtual ~SinkWriter() = default;

  virtual SinkNeeds needs() const = 0;
  /// Throws if the server may carry its changes on to the rows of another of the job's writers, as
  /// the two keep no order.
  virtual void CheckSpares(const SinkWriter& /*other*/) const {}
  /// Throws unless a delete and an insert leave the table as an update does.
  virtual void CheckTakesReinsertion() const {}

  /// A word for each part of its table, which changes if that is made anew or truncated.
  virtual std::string storage() const { return {}; }
  /// For when such a part is gone. Throws if the table has lost what earlier runs wrote.
  virtual void CheckHasKeptRows(const JobContext& /*context*/) const {}

  /// For a request that replays: before the first `Write`, and after the commit of all that earlier
  /// runs stored. That write's first change follows `rows_before` others in the job's life.
  virtual void Resume(const Claim& /*claim*/, int64_t /*rows_before*/) {}

  /// Takes changes in order, and waits while it is too far behind. A batch never ends between the
  /// two halves of an update.
  virtual void Write(const ChangeBatch& changes) = 0;
  /// No rows are waiting, so send what is buffered. Called several times a second while idle.
  virtual void Flush() = 0;
  /// On return, every change so far is durable, or will be once the result is committed.
  virtual Committable Prepare() = 0;

 protected:
  static constexpr std::string_view kReinsertion =
      "Flink cannot run this write, as it may update a row by deleting and inserting it";
};

/// A table and the options for writing it. Immutable, and shared by jobs.
class Sink {
 public:
  virtual ~Sink() = default;

  /// Throws if the request is wrong whatever the server says. It opens no connection.
  virtual void Validate(const WriteRequest& request) const = 0;
  /// Lines for `explain`, free of secrets; the first names the table. It opens no connection.
  virtual Names Describe() const = 0;
  /// What must stay the same for a checkpoint to be resumed: the table, but not the server's
  /// address. Free of secrets.
  virtual std::string Identity() const { return Describe().front(); }
  /// What the options alone say, for `explain`.
  virtual SinkNeeds declared_needs() const { return {}; }

  /// Checks the server and the table. Throws if the table cannot take changes of this mode.
  virtual std::unique_ptr<SinkWriter> CreateWriter(const WriteRequest& request,
                                                   const JobContext& context) const = 0;
  /// Committing the same bytes again changes nothing. Only for a sink whose writers leave
  /// something.
  virtual void Commit(const Committable& /*prepared*/, const WriteRequest& /*request*/,
                      const JobContext& /*context*/) const {}
};

}  // namespace tailrace
