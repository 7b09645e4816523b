#include "hologres/options.h"

#include "hologres/login.h"

namespace tailrace::hologres {
namespace {

void ReadLogin(OptionReader& read, postgres::Login& login) {
  const bool signs =
      read.Flag({"connection.akv4.enabled", "", "Logs in with an AKv4 signature."}, false);
  const auto region =
      read.Text({"connection.akv4.region", "", "Its region, if the endpoint does not say."});
  const auto token = read.Text({"connection.sts.token", "", "The token of a temporary key."});
  if (signs)
    login.adjustments.emplace_back([region](auto& resolved) { SignWithAkV4(region, resolved); });
  if (token)
    login.adjustments.emplace_back(
        [token = *token](auto& resolved) { AddStsToken(token, resolved); });
}

LogicalPartitions ReadLogicalPartitions(OptionReader& read) {
  const auto columns = read.Text({"source.binlog.logical-partition-filter-column-names", "",
                                  "The columns of the logical partitions to read: `ds,region`."});
  const auto values = read.Text({"source.binlog.logical-partition-filter-column-values", "",
                                 "Their values: `20260115,eu;20260116,eu`."});
  if (!columns && !values) return {};
  LogicalPartitions partitions{SplitList(columns.value_or(""), ','), {}};
  for (const std::string& one : SplitQuoted(values.value_or(""), ';')) {
    partitions.values.push_back(SplitList(one, ','));
    if (!columns || one.empty() || partitions.values.back().size() != partitions.columns.size()) {
      Fail(
          ErrorKind::kInvalidArgument,
          "Set both logical-partition-filter options: the column names as 'ds,region', and a value "
          "for each, for each partition, as '20260115,eu;20260116,eu'.");
    }
  }
  return partitions;
}

std::optional<Version> ReadVersion(OptionReader& read) {
  const auto text =
      read.Text({"hologres.server.version", "", "The engine's version, in place of asking."});
  if (!text) return std::nullopt;
  if (const auto version = Version::Find(*text)) return version;
  Fail(ErrorKind::kInvalidArgument, "hologres.server.version cannot be '{}'. Write it as 3.1.",
       *text);
}

HologresOptions ReadConnections(OptionReader& read, postgres::Login& login) {
  HologresOptions options;
  read.SkipFromHere({});
  ReadLogin(read, login);
  read.SkipFromHere("on PostgreSQL, or an engine that lacks it");
  options.version = ReadVersion(read);
  options.direct_connections = read.Flag(
      {"connection.direct.enabled", "", "Bypasses the gateway, if the front end can be reached."},
      false);
  options.fixed_connections = read.Flag(
      {"connection.fixed.enabled", "connection_fixed",
       "Uses fixed connections where they can serve; unset, the engine's version decides."});
  options.serverless = read.Flag({"serverless-computing.enabled", "serverless_computing",
                                  "Scans and bulk loads run on serverless compute."},
                                 false);
  return options;
}

HologresOptions ReadHologres(OptionReader& read, postgres::ReadOptions& common) {
  read.SkipFromHere({});
  LogicalPartitions logical_partitions = ReadLogicalPartitions(read);
  HologresOptions options = ReadConnections(read, common.client.login);
  options.logical_partitions = std::move(logical_partitions);
  options.scan_mode =
      read.Choice({"source.scan.read-mode", "", "How a scan is transported."},
                  {"auto", "select", "bulk_read", "bulk_read_compressed"}, ScanMode::kAuto);

  if (!common.stream) read.SkipFromHere("binlog is off");
  options.wants_holohub =
      read.Choice({"source.binlog.read-mode", "binlog_read_mode", "`HOLOHUB` is refused."},
                  {"AUTO", "JDBC", "HOLOHUB"}, "AUTO") == "HOLOHUB";
  options.project_binlog =
      read.Flag({"source.binlog.project-columns.enabled", "binlog_project_columns",
                 "Asks the binlog only for the columns that are used; on unless set."})
          .value_or(true);
  options.compress_binlog = read.Flag({"source.binlog.compression.enabled", "binlog_compression",
                                       "Asks for the binlog in LZ4; on unless set."})
                                .value_or(true);
  options.allow_duplicates =
      read.Flag({"source.binlog.initial.allow-duplicates", "",
                 "Lets a change made during the snapshot of a table with no key count twice."},
                false);
  options.binlog_stayed_on = read.Flag(
      {"source.binlog.assume-stayed-on", "",
       "Goes on after changes to the table that could have turned its binlog off and on."},
      false);
  const int64_t minutes =
      read.Integer({"source.binlog.partition-binlog-lateness-timeout-minutes",
                    "partition_binlog_lateness_timeout_minutes",
                    "How long `DYNAMIC` keeps a partition open after its time."},
                   0, 60);
  options.lateness = Milliseconds(std::min(minutes, kForever.count()) * 60'000);
  return options;
}

ConnectorOptions ReadReader(OptionReader& read, bool has_primary_key) {
  ConnectorOptions options{.common = postgres::ReadOptions::Read(read, has_primary_key)};
  options.hologres = ReadHologres(read, options.common);
  return options;
}

WriterOptions ReadWriter(OptionReader& read) {
  WriterOptions options{.common = postgres::WriteOptions::Read(read)};
  options.hologres = ReadConnections(read, options.common.client.login);
  return options;
}

/// Programs often give one set of options to their readers and writers alike.
template <typename Parsed>
Parsed Finish(Parsed options, OptionReader& read, const std::vector<OptionInfo>& others,
              std::string_view reason) {
  Require(!read.IsGiven({"connector"}), "'connector' is reserved, and cannot be set.");
  read.SkipFromHere(reason);
  for (const OptionInfo& other : others) {
    if (std::ranges::find(read.declared(), other.key, &OptionInfo::key) == read.declared().end()) {
      read.Text({other.key, other.keyword, ""}, other.fallback);
    }
  }
  read.RejectUnknown();
  CheckComplete(options.common.client, options.common.table);
  options.skipped = read.skipped();
  return options;
}

}  // namespace

ConnectorOptions ConnectorOptions::Parse(const Options& options, bool has_primary_key) {
  OptionReader read(options);
  return Finish(ReadReader(read, has_primary_key), read, WriterOptions::Declarations(),
                "for writers only");
}

std::vector<OptionInfo> ConnectorOptions::Declarations() {
  OptionReader read({});
  ReadReader(read, /*has_primary_key=*/true);
  return read.declared();
}

WriterOptions WriterOptions::Parse(const Options& options) {
  OptionReader read(options);
  return Finish(ReadWriter(read), read, ConnectorOptions::Declarations(), "for readers only");
}

std::vector<OptionInfo> WriterOptions::Declarations() {
  OptionReader read({});
  ReadWriter(read);
  return read.declared();
}

}  // namespace tailrace::hologres
