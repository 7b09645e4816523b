#pragma once

#include <map>
#include <string>
#include <utility>

#include "connector/declaration.h"
#include "connector/sink.h"

namespace tailrace::flink_sql {

/// The aggregates of `tailrace.flink.runner`, by which a job remembers what a row was given.
enum class Memory : uint8_t {
  kLastValue,    ///< The value that came last.
  kLiveRows,     ///< A list of rows, from which a retraction takes one.
  kLastMatches,  ///< A list of rows, which a retraction empties.
};

/// What a script declares before its query. Each method gives the name by which that refers to it.
class Catalog {
 public:
  std::string AddSource(const Source& source) { return Add(source, /*is_dimension=*/false); }
  std::string AddDimension(const Source& source) { return Add(source, /*is_dimension=*/true); }
  /// `reinserts` is true if an update may reach it as a delete and an insert.
  std::string AddSink(const Sink& sink, Schema schema, Names key, bool reinserts);
  std::string AddFunction(Memory memory);

  bool Has(Memory memory) const { return Contains(functions_, memory); }

  /// With asterisks for each secret.
  const Names& statements() const { return statements_; }
  /// Which those are, as "'password' of orders".
  const Names& secrets() const { return secrets_; }

 private:
  std::string Add(const Source& source, bool is_dimension);
  std::string AddTable(const Declaration& table, const Schema& schema);

  std::map<std::pair<const Source*, bool>, std::string> sources_;
  std::vector<Memory> functions_;
  Names tables_;
  Names statements_;
  Names secrets_;
};

}  // namespace tailrace::flink_sql
