// Links an Arrow of its own, and imports into it a filtered scan that went through Parquet.

#include <arrow/c/bridge.h>
#include <arrow/config.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <tailrace/tailrace.h>

#include <iostream>

int main() {
  // Not pushed down, so the carried Arrow's kernels run while this one is in the global scope.
  const tailrace::Options options{{"source.binlog", "false"},
                                  {"source.scan.filter-push-down.enabled", "false"}};
  tailrace::ReadPostgres("", "orders", options)
      .Filter(tailrace::Col("amount") > 100)
      .Write(tailrace::ToParquet("large_orders", {{"sink.mode", "overwrite"}}))
      .Wait();
  ArrowArrayStream stream{};
  tailrace::ReadParquet("large_orders").Execute().ExportTo(&stream);

  const auto table = arrow::ImportRecordBatchReader(&stream).ValueOrDie()->ToTable().ValueOrDie();
  std::cout << "Arrow " << arrow::GetBuildInfo().version_string << '\n'
            << table->ValidateFull().ToString() << '\n'
            << table->num_rows() << " rows\n";
}
