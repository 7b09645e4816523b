#include "tailrace/files.h"

#include <utility>

#include "core/option_reader.h"
#include "files/connectors.h"
#include "files/options.h"
#include "plan/plan.h"
#include "tailrace/odps.h"
#include "tailrace/writers.h"

namespace tailrace {
namespace {

[[noreturn]] void RefuseConnector(const std::string& connector, std::string_view verb,
                                  const Names& known) {
  Require(!connector.empty(), "connector cannot be empty. It takes: {}.", Join(known));
  Fail(ErrorKind::kUnsupported, "The connector '{}' is not supported for {}. These are: {}.{}",
       connector, verb, Join(known), SuggestNearest(connector, known));
}

Options OfFiles(const std::string& path, const char* format, Options options) {
  options["path"] = path;
  options["format"] = format;
  return options;
}

}  // namespace

DataFrame ReadGeneric(const std::string& connector, const Options& options, TableDefinition table,
                      const std::stop_token& stop) {
  if (connector == "hologres") return ReadHologres(options, std::move(table), stop);
  if (connector == "odps") return ReadOdps(options, std::move(table), stop);
  if (connector == "filesystem") {
    return DataFrame(PlanRead(files::MakeFileSource(options, std::move(table), stop)));
  }
  if (connector == "datagen") {
    return DataFrame(PlanRead(files::MakeDatagenSource(options, std::move(table))));
  }
  RefuseConnector(connector, "reading", {"filesystem", "datagen", "hologres", "odps"});
}

Destination ToGeneric(const std::string& connector, const Options& options,
                      std::vector<std::string> primary_key) {
  if (connector == "hologres") return ToHologres(options, std::move(primary_key));
  if (connector == "odps") {
    Require(primary_key.empty(),
            "MaxCompute upserts by the table's own key, so leave primary_key out.");
    return ToOdps(options);
  }
  if (connector == "filesystem")
    return Destination(files::MakeFileSink(options, std::move(primary_key)));
  if (connector == "print")
    return Destination(files::MakePrintSink(options, std::move(primary_key)));
  if (connector == "blackhole")
    return Destination(files::MakeBlackholeSink(options, std::move(primary_key)));
  RefuseConnector(connector, "writing", {"filesystem", "print", "blackhole", "hologres", "odps"});
}

DataFrame ReadParquet(const std::string& path, TableDefinition table, Options options) {
  return ReadGeneric("filesystem", OfFiles(path, "parquet", std::move(options)), std::move(table));
}

DataFrame ReadJson(const std::string& path, TableDefinition table, Options options) {
  return ReadGeneric("filesystem", OfFiles(path, "json", std::move(options)), std::move(table));
}

Destination ToParquet(const std::string& path, Options options) {
  return ToGeneric("filesystem", OfFiles(path, "parquet", std::move(options)));
}

Destination ToJson(const std::string& path, Options options) {
  return ToGeneric("filesystem", OfFiles(path, "json", std::move(options)));
}

std::vector<OptionInfo> FilesystemOptions() { return files::FileOptions::Declarations(); }

std::vector<OptionInfo> DatagenOptions() { return files::DatagenDeclarations(); }

std::vector<OptionInfo> PrintOptions() { return files::PrintDeclarations(); }

}  // namespace tailrace
