#pragma once

#include <absl/time/time.h>

#include <string>
#include <string_view>

#include "maxcompute/client/request.h"

namespace tailrace::maxcompute {

std::string StringToSign(const Request& request);

/// The `Authorization` header: V4 for a `region`, and V2 if that is empty.
std::string Authorize(const Request& request, std::string_view access_id,
                      std::string_view access_key, std::string_view region, absl::Time now);

/// The region that one of the cloud's endpoints names; empty for any other.
std::string RegionOf(const std::string& endpoint);

}  // namespace tailrace::maxcompute
