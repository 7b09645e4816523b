#pragma once

#include <chrono>
#include <cstdint>
#include <string_view>

#include "core/option_reader.h"

// Options that are a number and a unit, as Flink spells them.
namespace tailrace {

/// "256mb", "1 g" or "4096". More than zero.
int64_t ReadSize(OptionReader& read, const OptionName& name, std::string_view fallback);

/// "90s", "1 min" or "500", which is milliseconds.
std::chrono::milliseconds ReadDuration(OptionReader& read, const OptionName& name,
                                       std::string_view fallback);

}  // namespace tailrace
