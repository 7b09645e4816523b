#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/change_batch.h"
#include "core/text.h"
#include "tailrace/options.h"

// How a source or a sink tells another process to make its like. One that cannot stays here.
namespace tailrace {

/// A sink's option for its host: the job may give an update as a delete and then an insert.
inline constexpr const char* kReinsertsOption = "sink.updates-may-come-as-deletes";

/// A table as Flink's `CREATE TABLE` gives it, but for its columns.
struct Declaration {
  /// Sets each option that is not given to its default, unless its absence has its own meaning.
  void AddDefaults(std::span<const OptionInfo> declared, const Names& left_unset = {});
  /// Notes those of these options that hold a secret itself, and not a reference to one.
  void FindSecrets(const Names& keys);

  std::string connector;
  /// For people to know it by.
  std::string label;
  Options options;
  Names key = {};
  /// The options whose values must not be shown or sent.
  Names secrets = {};
};

class Declared {
 public:
  virtual ~Declared() = default;

  virtual Declaration Declare() const = 0;
  /// For a source that is only looked up.
  virtual Declaration DeclareDimension() const { return Declare(); }
};

/// A source that is nothing but these rows.
class HeldRows {
 public:
  virtual ~HeldRows() = default;

  virtual const std::vector<ChangeBatch>& rows() const = 0;
};

}  // namespace tailrace
