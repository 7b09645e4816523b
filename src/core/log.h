#pragma once

#include <string_view>

namespace tailrace {

void LogInfo(std::string_view message);
void LogWarning(std::string_view message);

}  // namespace tailrace
