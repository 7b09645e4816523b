#include "core/cluster_config.h"

#include <absl/strings/ascii.h>

#include <array>

namespace tailrace {
namespace {

using Text = std::string_view;

constexpr auto kJobFamilies =
    std::to_array<Text>({"execution.", "jobmanager.adaptive-scheduler.", "jobmanager.execution.",
                         "parallelism.", "pipeline.", "restart-strategy.", "state.", "table."});

/// Of those, the ones that mean the same to both engines.
constexpr auto kShared = std::to_array<Text>(
    {"execution.runtime-mode", "execution.target", "parallelism.default", "pipeline.name",
     "table.exec.legacy-cast-behaviour", "table.exec.state.ttl", "table.local-time-zone"});

bool ReadIsRemote(OptionReader& read) {
  return read.Choice({"execution.target", "", "Where writes run."}, {"local", "remote"}, "local") ==
         "remote";
}

bool IsHost(Text address) {
  return !address.empty() && std::ranges::all_of(address, [](char symbol) {
    return absl::ascii_isalnum(symbol) || Contains(Text("-._:"), symbol);
  }) && std::ranges::count(address, ':') != 1;
}

}  // namespace

bool TargetsCluster(const Options& config) {
  OptionReader read(config);
  return ReadIsRemote(read);
}

std::optional<std::string> ReadClusterUrl(OptionReader& read) {
  constexpr int64_t kLastPort = 65'535;
  if (!ReadIsRemote(read)) read.SkipFromHere("execution.target is local");
  const auto address = read.Text({"rest.address", "", "The host of the cluster's job manager."});
  const int64_t port = read.Integer({"rest.port", "", "The port of its REST API."}, 1, 8081);
  const bool uses_tls = read.Flag({"security.ssl.rest.enabled", "", "Speaks HTTPS to it."}, false);
  read.SkipFromHere("");
  Require(port <= kLastPort, "rest.port must be from 1 to {}.", kLastPort);
  if (!address) return std::nullopt;
  Require(IsHost(*address),
          "rest.address is a host's name or address alone. The port goes in rest.port.");
  return fmt::format("http{}://{}:{}", uses_tls ? "s" : "",
                     Contains(*address, ':') ? '[' + *address + ']' : *address, port);
}

bool IsFlinksJobSetting(Text key) {
  return std::ranges::any_of(kJobFamilies, [&](Text family) { return key.starts_with(family); });
}

Options WithoutClustersSettings(Options config) {
  if (!TargetsCluster(config)) return config;
  std::erase_if(config, [](const auto& setting) {
    return IsFlinksJobSetting(setting.first) && !Contains(kShared, setting.first);
  });
  return config;
}

void RejectUnknownSettings(const OptionReader& read, const Options& config) {
  try {
    read.RejectUnknown();
  } catch (const Error& error) {
    const auto is_named = [&](const auto& setting) {
      return IsFlinksJobSetting(setting.first) &&
             Text(error.what()).starts_with(fmt::format("Unknown option '{}'", setting.first));
    };
    if (std::ranges::none_of(config, is_named)) throw;
    Fail(error.kind(), "{} For a setting of Flink's own, first set execution.target to remote.",
         error.what());
  }
}

}  // namespace tailrace
