#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// These are the same in every process and release, so they may be stored.
namespace tailrace {

uint64_t StableHash(std::string_view bytes);

/// Sixteen bytes that stand for `bytes`: no two inputs are expected ever to share them.
std::string Fingerprint(std::string_view bytes);

}  // namespace tailrace
