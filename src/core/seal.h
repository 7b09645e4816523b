#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The envelope of stored bytes: one byte for the format's version, the content, and a hash of both.
namespace tailrace {

std::string Seal(uint8_t version, std::string_view content);
/// Throws unless the bytes are whole and of this version.
std::string_view Unseal(uint8_t version, std::string_view sealed);

}  // namespace tailrace
