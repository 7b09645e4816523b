#pragma once

#include <iosfwd>
#include <memory>
#include <string>

#include "tailrace/datastream.h"

namespace tailrace::datastream {

/// For one job. `name` is for `explain`.
Destination ToFunction(std::string name, std::unique_ptr<SinkFunction> function);

Destination ToText(std::ostream& out, std::string label);

}  // namespace tailrace::datastream
