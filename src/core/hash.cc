#include "core/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tailrace {

uint64_t StableHash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string Fingerprint(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {reinterpret_cast<const char*>(&hash), sizeof(hash)};
}

}  // namespace tailrace
