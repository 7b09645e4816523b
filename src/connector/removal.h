#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "connector/source.h"

namespace tailrace {

/// An event that takes rows from a table with no change to say so. Splits store these numbers.
enum class Removal : uint8_t { kNone, kTruncate, kDroppedPartition };

/// False for `kNone`.
bool Ignores(const JobContext& context, Removal removal);

/// For an error: "set tailrace.on-truncate to 'ignore'".
std::string HowToIgnore(Removal removal);

/// Logs and counts one event that the job passes over. `event` and `effect` are sentences.
void NoteIgnored(const JobContext& context, Removal removal, std::string_view event,
                 std::string_view effect);

}  // namespace tailrace
