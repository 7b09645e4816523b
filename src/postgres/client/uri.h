#pragma once

#include <string>

namespace tailrace::postgres {

/// True if a libpq URI or connection string spells out a password or another secret.
bool HoldsSecret(const std::string& uri);

}  // namespace tailrace::postgres
