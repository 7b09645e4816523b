// Revenue by country through tailrace's C++ API, with its default options.

#include <tailrace/functions.h>
#include <tailrace/tailrace.h>

#include <iostream>
#include <string>

#include "meter.h"

int main() {
  using tailrace::Col;
  namespace fn = tailrace::fn;
  try {
    std::cout << "{}\n" << std::flush;
    const std::string uri = bench::Task("BENCH_URI");
    const auto orders = tailrace::ReadPostgres(uri, bench::Task("BENCH_TABLE"));
    const auto users = tailrace::ReadPostgres(uri, "users", {{"source.binlog", "false"}});
    orders.JoinAsof(users, {.by = {"user_id"}, .how = tailrace::JoinType::kLeft})
        .WithColumns({fn::IfNull(Col("country"), "unknown").Alias("country")})
        .Aggregate({Col("country")}, {fn::Sum(Col("amount")).Alias("revenue")})
        .Write(tailrace::ToPostgres(uri, "revenue"))
        .Wait();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
