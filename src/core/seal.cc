#include "core/seal.h"

#include "core/bytes.h"
#include "core/fail.h"
#include "core/hash.h"

namespace tailrace {

std::string Seal(uint8_t version, std::string_view content) {
  std::string sealed(1, static_cast<char>(version));
  sealed += content;
  AppendBigEndian(sealed, StableHash(sealed));
  return sealed;
}

std::string_view Unseal(uint8_t version, std::string_view sealed) {
  const std::string_view hashed = sealed.substr(0, sealed.size() - sizeof(uint64_t));
  if (sealed.size() <= sizeof(uint64_t) ||
      LoadBigEndian<uint64_t>(&sealed[hashed.size()]) != StableHash(hashed)) {
    Fail(ErrorKind::kContinuity, "The saved state is damaged. Start from a new snapshot.");
  }
  if (const auto found = static_cast<uint8_t>(hashed.front()); found != version) {
    Fail(ErrorKind::kContinuity,
         "The saved state has format version {}, and this tailrace reads version {}. Upgrade "
         "tailrace.",
         found, version);
  }
  return hashed.substr(1);
}

}  // namespace tailrace
