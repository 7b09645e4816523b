#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tailrace::maxcompute {

using Fields = std::map<std::string, std::string>;

enum class Service : uint8_t { kMetadata, kTunnel };

struct Request {
  Service service = Service::kTunnel;
  std::string method = "GET";
  /// Behind the endpoint. Neither this nor the query is percent-encoded.
  std::string path;
  /// An empty value is sent as a bare name.
  Fields query = {};
  Fields headers = {};
  /// The caller keeps it alive.
  std::string_view body = {};
  /// True if the answer is worth a large buffer.
  bool expects_bulk = false;
};

}  // namespace tailrace::maxcompute
