#include "hologres/codec/spelling.h"

#include <fmt/format.h>

#include "core/calendar.h"
#include "core/text.h"
#include "hologres/codec/binary_row.h"

namespace tailrace::hologres {

std::string SpellTimeWithZone(std::string_view bytes) {
  if (bytes.size() < 12) FailMalformed("a timetz of the wrong size");
  const auto micros = Load<int64_t>(bytes.data());
  const int64_t seconds_west = Load<int32_t>(bytes.data() + 8);
  const int64_t offset = std::abs(seconds_west);
  if (micros < 0 || micros > kMicrosPerDay || offset >= 86'400)
    FailMalformed("a timetz out of range");
  std::string zone = Format(Time{offset * kMicrosPerSecond});
  while (zone.ends_with(":00")) zone.resize(zone.size() - 3);
  return fmt::format("{}{}{}", micros == kMicrosPerDay ? "24:00:00" : Format(Time{micros}),
                     seconds_west > 0 ? '-' : '+', zone);
}

std::string Pad(std::string_view text, int length) {
  return std::string(text).append(std::max<int64_t>(0, length - CountCharacters(text)), ' ');
}

}  // namespace tailrace::hologres
