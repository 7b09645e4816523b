#include "connector/removal.h"

#include <fmt/format.h>

#include "core/log.h"

namespace tailrace {
namespace {

std::string_view SettingFor(Removal removal) {
  return removal == Removal::kTruncate ? "tailrace.on-truncate" : "tailrace.on-dropped-partition";
}

}  // namespace

bool Ignores(const JobContext& context, Removal removal) {
  const Tolerances& tolerances = context.config.tolerances;
  return (removal == Removal::kTruncate && tolerances.ignores_truncates) ||
         (removal == Removal::kDroppedPartition && tolerances.ignores_dropped_partitions);
}

std::string HowToIgnore(Removal removal) {
  return fmt::format("set {} to 'ignore'", SettingFor(removal));
}

void NoteIgnored(const JobContext& context, Removal removal, std::string_view event,
                 std::string_view effect) {
  LogWarning(fmt::format("{} That is ignored, as {} asks. {}", event, SettingFor(removal), effect));
  ++(*context.metrics)[removal == Removal::kTruncate ? "source.ignored_truncates"
                                                     : "source.ignored_dropped_partitions"];
}

}  // namespace tailrace
