#pragma once

#include <optional>
#include <string>

namespace tailrace {

/// The file of certificate authorities that this machine trusts: `SSL_CERT_FILE`, or else its
/// distribution's. A library that came in a wheel knows only the place on the machine that built
/// it.
std::optional<std::string> HostAuthorities();

}  // namespace tailrace
