#include "plan/flink_sql/settings.h"

#include <array>
#include <filesystem>

#include "core/cluster_config.h"
#include "plan/flink_sql/spelling.h"

namespace tailrace::flink_sql {
namespace {

constexpr const char* kMode = "execution.runtime-mode";
constexpr const char* kInterval = "execution.checkpointing.interval";

/// The cluster's machines may be in another zone than this one, so it is always named.
std::string JavaName(const TimeZone& zone) {
  constexpr std::string_view kFixed = "Fixed/UTC";
  constexpr std::string_view kFolder = "zoneinfo/";
  std::string name = zone.name();
  if (name.starts_with(kFixed)) return "GMT" + name.substr(kFixed.size(), std::size("+08:00") - 1);
  if (!name.starts_with('/')) return name;
  std::error_code unreadable;
  const std::string path = std::filesystem::canonical(name, unreadable);
  const size_t folder = path.rfind(kFolder);
  Require(folder != std::string::npos,
          "This machine's time zone has no name to give Flink. Set table.local-time-zone.");
  return path.substr(folder + kFolder.size());
}

/// As here, a folder turns them on. Without one they would hold 5 MB at most, and leave a slot on
/// the server that nothing can go on from.
void AddCheckpoints(Options& settings) {
  if (const auto folder = settings.find("execution.checkpointing.dir"); folder != settings.end()) {
    Require(Contains(folder->second, ':'),
            "On Flink, execution.checkpointing.dir is a URI that all machines share, such as "
            "file:///shared/checkpoints.");
    settings.try_emplace(kInterval, "1 s");
    settings.try_emplace("execution.checkpointing.externalized-checkpoint-retention",
                         "RETAIN_ON_CANCELLATION");
  }
  // A barrier waits for each part of a snapshot that is being read.
  if (settings.contains(kInterval)) settings.try_emplace("execution.checkpointing.timeout", "1 h");
}

}  // namespace

Options SettingsFor(const Options& config, const JobConfig& parsed, bool is_bounded) {
  for (const char* const key : {"tailrace.state.max-size", "metrics.reporter.prom.port"}) {
    if (!config.contains(key)) continue;
    Refuse(fmt::format("a job with the setting {}", key),
           "Leave it unset: memory and reporters are set for the whole cluster.");
  }
  Options settings = config;
  std::erase_if(settings, [](const auto& setting) {
    const std::string& key = setting.first;
    return key == "execution.target" || !(IsFlinksJobSetting(key) || key.starts_with("tailrace."));
  });
  settings["table.local-time-zone"] = JavaName(parsed.time_zone);
  const bool is_batch = is_bounded && AsciiLower(Trim(settings[kMode])) != "streaming";
  settings[kMode] = is_batch ? "BATCH" : "STREAMING";
  if (!is_batch) AddCheckpoints(settings);
  // Flink's 100 keys in flight would make each query tiny.
  settings.try_emplace("table.exec.async-lookup.buffer-capacity", "4096");
  return settings;
}

bool IsBatch(const Options& settings) { return settings.at(kMode) == "BATCH"; }

bool IsSecretSetting(std::string_view key) {
  constexpr std::array kWords{"password", "secret",      "token",      "apikey",
                              "api-key",  "service-key", "basic-auth", "jaas.config"};
  return std::ranges::any_of(
      kWords, [&](const char* word) { return AsciiLower(key).find(word) != std::string::npos; });
}

}  // namespace tailrace::flink_sql
