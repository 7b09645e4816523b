#include "maxcompute/doctor.h"

#include "core/examination.h"
#include "core/fail.h"
#include "maxcompute/read/sessions.h"

namespace tailrace::maxcompute {

std::vector<Finding> Diagnose(const Options& options, TableUse use, const Names& columns,
                              const std::stop_token& stop) {
  if (use == TableUse::kWrite) {
    Fail(ErrorKind::kUnsupported, "A write to MaxCompute can be checked only by making it.");
  }
  const ReadOptions parsed = ReadOptions::Parse(options);
  Client client(parsed.login, parsed.retries, stop);
  Examination exam;
  Table table;
  const bool has_table = exam.Check("login and table", [&] {
    table = DescribeTable(client);
    return fmt::format("MaxCompute describes {}.", table.label);
  });
  if (!has_table) return exam.findings;

  exam.Check("types", [&] {
    const std::vector<Column> all = AllColumns(table);
    for (const std::string& name : columns.empty() ? NamesOf(all) : columns) {
      const int index = FindNamed(all, name);
      if (index < 0) Fail(ErrorKind::kSchema, "{} has no column '{}'.", table.label, name);
      InferType(all[index]);
    }
    return "Every column can be read.";
  });
  const std::vector<Partition> partitions = table.partition_columns.empty()
                                                ? std::vector{table.whole}
                                                : ListPartitions(client, table, {});
  if (partitions.empty()) {
    exam.findings.push_back(
        {"tunnel", Finding::Status::kWarning, "There is no partition to try a download of."});
    return exam.findings;
  }
  exam.Check("tunnel", [&] {
    OpenDownload(client, table, partitions.back().values);
    return fmt::format("It opens a download of {}.", table.Label(partitions.back().values));
  });
  return exam.findings;
}

}  // namespace tailrace::maxcompute
