// Prints the orders above 100, then their changes until Ctrl-C. The table needs the columns
// order_id and amount, and REPLICA IDENTITY FULL.
//
//   large_orders [URI]    Without a URI, the PG* variables name the server.

#include <tailrace/tailrace.h>

#include <chrono>
#include <csignal>
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <tuple>
#include <utility>

namespace {

using namespace std::chrono_literals;
using tailrace::Col;

volatile std::sig_atomic_t interrupted = 0;

tailrace::DataFrame LargeOrders(const std::string& uri, tailrace::Options options) {
  return tailrace::ReadPostgres(uri, "orders", std::move(options))
      .Filter(Col("amount") > 100)
      .Select({Col("order_id"), Col("amount")});
}

void Print(const tailrace::Batch& batch) {
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    std::cout << ToString(batch.kind(row));
    for (int column = 0; column < batch.num_columns(); ++column) {
      std::cout << ' ' << batch.column_name(column) << '=' << ToString(batch.At(row, column));
    }
    std::cout << '\n';
  }
  std::cout << std::flush;
}

void Scan(const std::string& uri) {
  auto rows = LargeOrders(uri, {{"source.binlog", "false"}}).Execute();
  while (const auto batch = rows.Next()) Print(*batch);
}

// Without the start-up mode, one stream would give the rows and then their changes, with no gap.
void Follow(const std::string& uri) {
  // Leaving the loop lets the job remove its publication from the server.
  std::ignore = std::signal(SIGINT, [](int /*signal*/) { interrupted = 1; });

  const tailrace::Options options{{"source.binlog.startup-mode", "LATEST_OFFSET"},
                                  {"source.binlog.change-log-mode", "ALL"}};
  auto changes = LargeOrders(uri, options).Execute();
  while (!changes.WaitUntilStarted(100ms)) {
    if (interrupted != 0) return;
  }
  std::cout << "Following changes\n" << std::flush;
  while (interrupted == 0) {
    if (const auto batch = changes.NextWithin(100ms)) Print(*batch);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::string uri = argc > 1 ? argv[1] : "";
    Scan(uri);
    Follow(uri);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
