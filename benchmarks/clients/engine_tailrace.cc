// Filters and groups the changes of `workloads/engine.py`, which a custom source makes row by row.

#include <arrow/c/abi.h>
#include <tailrace/datastream.h>
#include <tailrace/functions.h>

#include <algorithm>
#include <iostream>
#include <string>

#include "meter.h"

namespace {

using tailrace::Col;
using tailrace::RowKind;

tailrace::SourceFunction Changes(int64_t versions, int64_t groups) {
  return [versions, groups, n = int64_t{0}](tailrace::Collector& out, auto /*deadline*/,
                                            const std::stop_token& /*stop*/) mutable {
    const auto collect = [&](RowKind kind, int64_t id, int64_t version) {
      const int64_t noise = version * 2654435761 % 4294967291;
      out.Collect({id, noise % groups, noise % 997}, kind);
    };
    constexpr int64_t kVersionsPerCall = 40'000;  // As many changes as Flink's mini-batch.
    for (const int64_t end = std::min(n + kVersionsPerCall, versions); n < end; ++n) {
      if (const int64_t replaced = n / 4; n % 4 == 3) {
        collect(RowKind::kUpdateBefore, replaced, replaced + (replaced / 3));
        collect(RowKind::kUpdateAfter, replaced, n);
      } else {
        collect(RowKind::kInsert, n - replaced, n);
      }
    }
    return n < versions;
  };
}

/// Of the rows that are live after all changes so far.
struct Fold {
  void Add(const tailrace::Batch& batch) {
    ArrowArray rows{};
    ArrowSchema schema{};
    batch.ExportTo(&rows, &schema);
    const auto values = [&](int column) {
      const ArrowArray& array = *rows.children[column];
      return static_cast<const uint64_t*>(array.buffers[1]) + array.offset;
    };
    for (int64_t row = 0; row < rows.length; ++row) {
      const RowKind kind = batch.kind(row);
      const int64_t sign = kind == RowKind::kInsert || kind == RowKind::kUpdateAfter ? 1 : -1;
      groups += sign;
      checksum += sign * (values(0)[row] + 1) * values(1)[row] * values(2)[row];
    }
    rows.release(&rows);
    schema.release(&schema);
  }

  int64_t groups = 0;
  uint64_t checksum = 0;
};

void Measure(int64_t changes, int64_t groups) {
  namespace fn = tailrace::fn;
  const auto number = tailrace::DataType::Int64();
  const tailrace::TableSchema schema({{"id", number}, {"shop", number}, {"amount", number}});
  const bench::Stopwatch stopwatch;

  // Not declared as bounded, or the aggregate would give only its final rows.
  tailrace::ResultStream totals =
      tailrace::StreamExecutionEnvironment::GetExecutionEnvironment()
          .AddSource("changes", schema, Changes(changes / 5 * 4, groups),
                     {.change_mode = tailrace::ChangeMode::kRetract})
          .ToDataFrame()
          .Filter(Col("amount") >= 100)
          .Aggregate({Col("shop")},
                     {fn::Sum(Col("amount")).Alias("total"), fn::Count().Alias("orders")})
          .Execute();
  Fold fold;
  while (const auto batch = totals.Next()) fold.Add(*batch);

  std::cout << '{' << stopwatch.Read() << R"(, "groups": )" << fold.groups << R"(, "checksum": )"
            << static_cast<int64_t>(fold.checksum) << "}\n"
            << std::flush;
}

}  // namespace

int main() {
  try {
    Measure(std::stoll(bench::Task("BENCH_ROWS")), std::stoll(bench::Task("BENCH_GROUPS")));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
