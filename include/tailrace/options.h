#pragma once

#include <functional>
#include <map>
#include <string>

namespace tailrace {

/// Settings as text, under Flink's keys for a job and the vendor's `WITH` keys for a connector.
using Options = std::map<std::string, std::string, std::less<>>;

/// What an option's declaration says of it.
struct OptionInfo {
  std::string key;
  std::string keyword;   ///< The Python parameter that sets it, if there is one.
  std::string values;    ///< "text", "true, false", "1 or more", or the choices.
  std::string fallback;  ///< The value when it is not set; empty if there is none.
  std::string summary;
};

}  // namespace tailrace
