#include "maxcompute/client/signing.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <openssl/hmac.h>

#include <array>
#include <regex>

#include "core/fail.h"
#include "core/text.h"

namespace tailrace::maxcompute {
namespace {

constexpr std::string_view kSignedPrefix = "x-odps-";

std::string Hmac(const EVP_MD* digest, std::string_view key, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> code{};
  unsigned int size = 0;
  if (HMAC(digest, key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), code.data(),
           &size) == nullptr) {
    Fail(ErrorKind::kSetup, "OpenSSL refuses the HMAC that MaxCompute's signatures need.");
  }
  return {code.begin(), code.begin() + size};
}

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
    key.insert(0, "aliyun_v4");
    for (const std::string& step : Names{absl::FormatTime("%Y%m%d", now, absl::UTCTimeZone()),
                                         std::string(region), "odps", "aliyun_v4_request"}) {
      key = Hmac(EVP_sha256(), key, step);
      credential += '/' + step;
    }
  }
  return fmt::format("ODPS {}:{}", credential,
                     absl::Base64Escape(Hmac(EVP_sha1(), key, StringToSign(request))));
}

std::string RegionOf(const std::string& endpoint) {
  static const std::regex kCloud(
      R"(^\w+://\w+\.([a-z0-9]+-[a-z0-9-]+?)(-vpc|-internal)?\.maxcompute\.aliyun(-inc)?\.com([:/]|$))");
  std::smatch match;
  return std::regex_search(endpoint, match, kCloud) ? match.str(1) : "";
}

}  // namespace tailrace::maxcompute
