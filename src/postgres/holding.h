#pragma once

#include <optional>
#include <stop_token>
#include <string>

namespace tailrace::postgres {

/// Removes from the server what a claim has recorded. Doing so again changes nothing.
void Release(const std::string& holding, const std::optional<std::string>& password,
             const std::stop_token& stop);

}  // namespace tailrace::postgres
