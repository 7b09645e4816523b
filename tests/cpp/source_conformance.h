#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "connector/source.h"
#include "support/changes.h"

// What every `Source` must do. A connector implements `Backend`, and instantiates the two suites
// with INSTANTIATE_TEST_SUITE_P; postgres_source_test.cc is the example.
namespace tailrace::test {

/// One empty table (id, value) on a server, with `id` as its key, for the life of this object.
class Backend {
 public:
  struct Read {
    /// A snapshot and then the changes, or else a bulk scan.
    bool follows = true;
    std::optional<int64_t> batch_rows = std::nullopt;
  };

  virtual ~Backend() = default;

  virtual std::shared_ptr<const Source> MakeSource(Read read) = 0;
  /// Read without the engine, and in the order of their ids.
  virtual Changes Contents() = 0;

  /// Makes inserts, updates (+U) and deletes by id in a transaction, and gives what commits it.
  virtual std::function<void()> Stage(const Changes& writes) = 0;
  /// Inserts rows by the server's bulk path.
  virtual void Load(const Changes& rows) = 0;
  /// How many rows it takes for a scan to have several splits.
  virtual int64_t rows_worth_splitting() const = 0;

  /// True if a stream can go on after its enumerator is gone.
  virtual bool outlives_job() const = 0;
  /// A number that rises when the server lets go of changes.
  virtual int64_t OldestKeptPosition() = 0;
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

}  // namespace tailrace::test
