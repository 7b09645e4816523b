#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "connector/sink.h"
#include "connector/source.h"
#include "support/changes.h"

// What every connector must do. It implements `Backend`, and instantiates the suites
// with INSTANTIATE_TEST_SUITE_P; postgres_source_test.cc and hologres_source_test.cc do.
namespace tailrace::test {

/// One empty table (id, value) on a server, with `id` as its key, for the life of this object.
class Backend {
 public:
  struct Read {
    /// A snapshot and then the changes, or else a bulk scan.
    bool follows = true;
    std::optional<int64_t> batch_rows = std::nullopt;
  };

  /// Where sources may differ.
  struct Traits {
    /// How many rows it takes for a scan to have several splits.
    int64_t rows_worth_splitting = 0;
    /// If not, a scan or snapshot split that has delivered rows refuses to resume.
    bool resumes_scans = false;
    /// If not, only the snapshot of a stream shows the table at one moment.
    bool scans_one_moment = false;
    /// If not, a poll may give several batches of changes, with no checkpoint between them.
    bool polls_one_batch = false;
    /// True if a stream can go on after its enumerator is gone.
    bool outlives_job = false;
    /// True if a write makes a scan fail, so that it shows one moment or nothing.
    bool writes_end_scans = false;
    /// If not, `Read::batch_rows` is ignored, and a split may come in few batches.
    bool caps_batches = true;
  };

  virtual ~Backend() = default;

  virtual Traits traits() const = 0;

  virtual std::shared_ptr<const Source> MakeSource(Read read) = 0;
  /// One that applies changes by `id`. Only `SinkConformance` needs it.
  virtual std::shared_ptr<const Sink> MakeSink() { return nullptr; }
  /// Read without the engine, and in the order of their ids.
  virtual Changes Contents() = 0;

  /// Makes inserts, updates (+U) and deletes by id in a transaction, and gives what commits it.
  virtual std::function<void()> Stage(const Changes& writes) = 0;
  /// Inserts rows by the server's bulk path.
  virtual void Load(const Changes& rows) = 0;

  /// Changes are in order among the rows for which this is the same.
  virtual int ShardOf(int64_t id) const = 0;
  /// A number that rises when the server lets go of changes; nothing if no reader can make it.
  virtual std::optional<int64_t> OldestKeptPosition() = 0;
};

struct BackendCase {
  std::string name;
  std::function<std::unique_ptr<Backend>()> make;

  friend std::ostream& operator<<(std::ostream& out, const BackendCase& one) {
    return out << one.name;
  }
};

class Conformance : public testing::TestWithParam<BackendCase> {
 protected:
  Backend& backend() { return *backend_; }

 private:
  std::unique_ptr<Backend> backend_ = GetParam().make();
};

class ScanConformance : public Conformance {};
class StreamConformance : public Conformance {};
class LookupConformance : public Conformance {};
class SinkConformance : public Conformance {};

}  // namespace tailrace::test
