#pragma once

#include <string_view>

#include "tailrace/error.h"

namespace tailrace::remote {

/// What a Java stack trace comes down to. A connector's error is given as the connector threw it.
Error ErrorFromTrace(std::string_view trace);

}  // namespace tailrace::remote
