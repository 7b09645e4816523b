// tailrace through its C++ API. The argument is `lookup`, which keeps the result, or `upsert`.

#include <arrow/c/abi.h>
#include <tailrace/tailrace.h>

#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include "meter.h"

namespace {

using bench::Task;

tailrace::DataFrame FetchInput() {
  ArrowArrayStream stream{};
  tailrace::ReadPostgres(Task("BENCH_URI"), Task("BENCH_INPUT"), {{"source.binlog", "false"}})
      .Execute({{"parallelism.default", "1"}})  // One reader keeps the rows' order.
      .ExportTo(&stream);
  return tailrace::FromArrow(&stream, tailrace::ArrowInput::kKeep);
}

/// The sum of each row's place times its `user_id`, wrapped around at 64 bits.
int64_t OrderedSum(const std::vector<tailrace::Batch>& table) {
  int64_t place = 0;
  uint64_t sum = 0;
  for (const tailrace::Batch& batch : table) {
    int column = 0;
    while (batch.column_name(column) != "user_id") ++column;
    for (const tailrace::Value& value : batch.Column(column)) {
      sum += static_cast<uint64_t>(++place * std::get<int64_t>(value));
    }
  }
  return static_cast<int64_t>(sum);
}

void MeasureLookup(const tailrace::DataFrame& probes) {
  tailrace::JoinOptions join{.how = tailrace::JoinType::kLeft};
  std::istringstream key(Task("BENCH_KEY"));
  for (std::string name; std::getline(key, name, ',');) join.by.emplace_back(name.c_str());
  const std::string cache_rows = Task("BENCH_CACHE_ROWS");
  tailrace::Options cache;
  if (cache_rows != "0") cache = {{"cache", "LRU"}, {"cacheSize", cache_rows}};
  const bench::Stopwatch stopwatch;

  const auto dimension = tailrace::ReadPostgres(Task("BENCH_URI"), Task("BENCH_TABLE"), cache);
  tailrace::ResultStream result = probes.JoinAsof(dimension, join).Execute();
  std::vector<tailrace::Batch> table;
  int64_t rows = 0;
  while (const auto batch = result.Next()) {
    rows += batch->num_rows();
    table.push_back(*batch);
  }

  std::cout << '{' << stopwatch.Read() << R"(, "rows": )" << rows << R"(, "ordered_sum": )"
            << OrderedSum(table) << "}\n"
            << std::flush;
}

void MeasureUpsert(const tailrace::DataFrame& rows) {
  const bench::Stopwatch stopwatch;
  rows.Write(tailrace::ToPostgres(Task("BENCH_URI"), Task("BENCH_TABLE"))).Wait();
  std::cout << '{' << stopwatch.Read() << "}\n" << std::flush;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const bool is_lookup = argc > 1 && std::string(argv[1]) == "lookup";
    (is_lookup ? MeasureLookup : MeasureUpsert)(FetchInput());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
