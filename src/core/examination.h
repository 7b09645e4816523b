#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tailrace/doctor.h"

namespace tailrace {

/// Gathers the outcomes of checks that throw.
struct Examination {
  /// `check` gives what it found to be in order. False if it has thrown.
  bool Check(const std::string& name, const std::function<std::string()>& check);

  std::vector<Finding> findings;
};

}  // namespace tailrace
