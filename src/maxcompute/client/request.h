#pragma once

#include <cstdint>

#include "core/http_request.h"

namespace tailrace::maxcompute {

enum class Service : uint8_t { kMetadata, kTunnel };

struct Request : HttpRequest {
  Service service = Service::kTunnel;
};

}  // namespace tailrace::maxcompute
