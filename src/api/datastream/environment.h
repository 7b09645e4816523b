#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/datastream/custom_source.h"
#include "plan/plan.h"
#include "tailrace/datastream.h"

namespace tailrace {

/// What all streams that derive from one source share.
struct DataStream::Origin {
  std::weak_ptr<StreamExecutionEnvironment::State> environment;
  std::string name;
  /// Set if the source is that.
  std::shared_ptr<const datastream::CustomSource> custom = nullptr;
  bool advances_slot = false;
};

struct StreamExecutionEnvironment::State {
  struct Write {
    std::shared_ptr<const DataStream::Origin> origin;
    Plan plan;
    Destination destination;
  };

  Options config;
  std::vector<Write> writes;
};

}  // namespace tailrace
