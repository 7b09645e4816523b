#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "tailrace/data_frame.h"
#include "tailrace/export.h"
#include "tailrace/options.h"
#include "tailrace/readers.h"
#include "tailrace/write_job.h"

namespace tailrace {

/// Reads through "filesystem", "datagen", "hologres" or "odps", given its `WITH` keys. It opens a
/// file or a connection only to infer a schema, which `stop` interrupts.
TAILRACE_EXPORT DataFrame ReadGeneric(const std::string& connector, const Options& options,
                                      TableDefinition table = {}, const std::stop_token& stop = {});

/// "filesystem", "print", "blackhole", "hologres" or "odps", given its `WITH` keys.
TAILRACE_EXPORT Destination ToGeneric(const std::string& connector, const Options& options,
                                      std::vector<std::string> primary_key = {});

/// A local file, or all under a folder: "filesystem" with `path` and `format` filled in.
TAILRACE_EXPORT DataFrame ReadParquet(const std::string& path, TableDefinition table = {},
                                      Options options = {});
TAILRACE_EXPORT DataFrame ReadJson(const std::string& path, TableDefinition table,
                                   Options options = {});

/// A local folder, likewise.
TAILRACE_EXPORT Destination ToParquet(const std::string& path, Options options = {});
TAILRACE_EXPORT Destination ToJson(const std::string& path, Options options = {});

/// Every option of that connector. In those of "datagen", `#` stands for a field's name.
TAILRACE_EXPORT std::vector<OptionInfo> FilesystemOptions();
TAILRACE_EXPORT std::vector<OptionInfo> DatagenOptions();
TAILRACE_EXPORT std::vector<OptionInfo> PrintOptions();

}  // namespace tailrace
