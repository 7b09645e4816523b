#pragma once

#include <string_view>

namespace tailrace {

/// A host's option for a sink: its job may give an update as a delete and then an insert.
inline constexpr const char* kReinsertsOption = "sink.updates-may-come-as-deletes";

/// A writer whose table may hold what such a delete would destroy for good.
class HarmedByReinsertion {
 public:
  virtual ~HarmedByReinsertion() = default;

  /// Throws unless a delete and an insert leave the table as an update does.
  virtual void CheckTakesReinsertion() const = 0;

 protected:
  static constexpr std::string_view kReinsertion =
      "Flink cannot run this write, as it may update a row by deleting and inserting it";
};

}  // namespace tailrace
