#include "tailrace/writers.h"

#include <utility>

#include "hologres/options.h"
#include "hologres/sink.h"

namespace tailrace {

Destination ToHologres(const Options& options, std::vector<std::string> primary_key) {
  return Destination(hologres::MakeSink(options, std::move(primary_key)));
}

Destination ToPostgres(const std::string& uri, const std::string& table_name, Options options,
                       std::vector<std::string> primary_key) {
  options["uri"] = uri;
  options["tablename"] = table_name;
  return ToHologres(options, std::move(primary_key));
}

std::vector<OptionInfo> WriteHologresOptions() { return hologres::WriterOptions::Declarations(); }

}  // namespace tailrace
