#pragma once

#include "core/job_config.h"

namespace tailrace::flink_sql {

/// What of `config` goes to Flink, with the defaults that make a job there behave as one here.
Options SettingsFor(const Options& config, const JobConfig& parsed, bool is_bounded);

/// Of what `SettingsFor` gave.
bool IsBatch(const Options& settings);

/// As Flink tells by its key that a value must not be shown.
bool IsSecretSetting(std::string_view key);

}  // namespace tailrace::flink_sql
