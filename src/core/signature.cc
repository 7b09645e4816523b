#include "core/signature.h"

#include <openssl/hmac.h>

#include <array>

#include "core/fail.h"

namespace tailrace {
namespace {

std::string Hmac(const EVP_MD* digest, std::string_view key, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> code{};
  unsigned int size = 0;
  if (HMAC(digest, key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), code.data(),
           &size) == nullptr) {
    Fail(ErrorKind::kSetup, "OpenSSL refuses the HMAC that the server's signatures need.");
  }
  return {code.begin(), code.begin() + size};
}

}  // namespace

std::string HmacSha1(std::string_view key, std::string_view text) {
  return Hmac(EVP_sha1(), key, text);
}

std::string DeriveV4Key(std::string_view secret, std::string_view day, std::string_view region,
                        std::string_view product) {
  std::string key = fmt::format("aliyun_v4{}", secret);
  for (const std::string_view step : {day, region, product, kV4Terminator})
    key = Hmac(EVP_sha256(), key, step);
  return key;
}

}  // namespace tailrace
