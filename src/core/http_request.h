#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tailrace {

using HttpFields = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method = "GET";
  /// Behind the endpoint. Neither this nor the query is percent-encoded.
  std::string path;
  /// An empty value is sent as a bare name.
  HttpFields query = {};
  HttpFields headers = {};
  /// The caller keeps it alive.
  std::string_view body = {};
  /// True if the answer is worth a large buffer.
  bool expects_bulk = false;
};

}  // namespace tailrace
