// tailrace through its C++ API. The argument is `scan`, which keeps the table, or `changes`.

#include <tailrace/tailrace.h>

#include <iostream>
#include <string>
#include <vector>

#include "meter.h"

namespace {

using bench::Task;

int64_t SumOf(const tailrace::Batch& batch, int column) {
  int64_t sum = 0;
  for (const tailrace::Value& value : batch.Column(column)) sum += std::get<int64_t>(value);
  return sum;
}

void Measure(bool is_scan) {
  const tailrace::Options scan{{"source.binlog", "false"}};
  const tailrace::Options changes{{"source.binlog.change-log-mode", "ALL"},
                                  {"source.binlog.startup-mode", "EARLIEST_OFFSET"},
                                  {"slot.name", Task("BENCH_SLOT")},
                                  {"publication.name", Task("BENCH_PUBLICATION")}};
  const int64_t wanted = std::stoll(Task("BENCH_ROWS"));
  const bench::Stopwatch stopwatch;

  tailrace::ResultStream result =
      tailrace::ReadPostgres(Task("BENCH_URI"), Task("BENCH_TABLE"), is_scan ? scan : changes)
          .Execute();
  std::vector<tailrace::Batch> table;
  int64_t rows = 0;
  int64_t key_sum = 0;
  while (const auto batch = is_scan || rows < wanted ? result.Next() : std::nullopt) {
    rows += batch->num_rows();
    if (is_scan) {
      table.push_back(*batch);
    } else {
      key_sum += SumOf(*batch, 0) + SumOf(*batch, 1);
    }
  }

  std::cout << '{' << stopwatch.Read() << R"(, "rows": )" << rows;
  if (!is_scan) std::cout << R"(, "key_sum": )" << key_sum;
  std::cout << "}\n" << std::flush;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Measure(argc > 1 && std::string(argv[1]) == "scan");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
