#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "maxcompute/types.h"

namespace tailrace::fuzz {

/// The whole records with which a MaxCompute record stream begins, with their checksums put right
/// and a trailer to match. Without this, no altered value would get past the decoder.
std::string SealRecords(std::string_view stream, const std::vector<maxcompute::Column>& columns);

}  // namespace tailrace::fuzz
