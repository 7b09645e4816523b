#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plan/plan.h"
#include "tailrace/datastream.h"

namespace tailrace {

/// What all streams that derive from one source share.
struct DataStream::Origin {
  std::weak_ptr<StreamExecutionEnvironment::State> environment;
  std::string name;
};

struct StreamExecutionEnvironment::State {
  Options config;
  StatementSet writes = {};
  /// Of the sources that they read.
  Names source_names = {};
};

}  // namespace tailrace
