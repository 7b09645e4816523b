#pragma once

#include <string_view>

namespace tailrace {

void LogWarning(std::string_view message);

}  // namespace tailrace
