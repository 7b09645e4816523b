#include "maxcompute/client/signing.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <regex>

#include "core/signature.h"
#include "core/text.h"

namespace tailrace::maxcompute {
namespace {

constexpr std::string_view kSignedPrefix = "x-odps-";

}  // namespace

std::string StringToSign(const Request& request) {
  HttpFields headers;
  for (const auto& [name, value] : request.headers) headers[AsciiLower(name)] = value;
  Names parameters;
  for (const auto& [name, value] : request.query) {
    parameters.push_back(value.empty() ? name : fmt::format("{}={}", name, value));
    if (name.starts_with(kSignedPrefix)) headers[name] = value;
  }
  Names lines{request.method, headers["content-md5"], headers["content-type"], headers["date"]};
  for (const auto& [name, value] : headers) {
    if (name.starts_with(kSignedPrefix)) lines.push_back(fmt::format("{}:{}", name, value));
  }
  lines.push_back(parameters.empty() ? request.path : request.path + '?' + Join(parameters, "&"));
  return Join(lines, "\n");
}

std::string Authorize(const Request& request, std::string_view access_id,
                      std::string_view access_key, std::string_view region, absl::Time now) {
  std::string credential(access_id);
  std::string key(access_key);
  if (!region.empty()) {
    const std::string day = absl::FormatTime("%Y%m%d", now, absl::UTCTimeZone());
    key = DeriveV4Key(access_key, day, region, "odps");
    credential += fmt::format("/{}/{}/odps/{}", day, region, kV4Terminator);
  }
  return fmt::format("ODPS {}:{}", credential,
                     absl::Base64Escape(HmacSha1(key, StringToSign(request))));
}

std::string RegionOf(const std::string& endpoint) {
  static const std::regex kCloud(
      R"(^\w+://\w+\.([a-z0-9]+-[a-z0-9-]+?)(-vpc|-internal)?\.maxcompute\.aliyun(-inc)?\.com([:/]|$))");
  std::smatch match;
  return std::regex_search(endpoint, match, kCloud) ? match.str(1) : "";
}

}  // namespace tailrace::maxcompute
