// Prints a table's rows, and then its changes until Ctrl-C.
//
//   CREATE TABLE users (id bigint PRIMARY KEY, name text) WITH (binlog_level = 'replica');

#include <tailrace/datastream.h>

#include <chrono>
#include <csignal>
#include <tuple>

#include "run_example.h"

namespace {

using namespace tailrace;  // NOLINT(google-build-using-namespace)

volatile std::sig_atomic_t interrupted = 0;

void Follow(Configuration config) {
  const auto env = StreamExecutionEnvironment::GetExecutionEnvironment();

  config.Set(HologresConfigs::TABLE, "users")
      .Set(HologresConfigs::BINLOG, true)
      .Set(HologresConfigs::BINLOG_CHANGE_LOG_MODE, BinlogChangeLogMode::kAll);
  const HologresConnectionParam param(config);

  const auto schema = TableSchema::Builder()
                          .Field("id", DataType::Int64())
                          .Field("name", DataType::String())
                          .Build();

  const HologresBinlogSource source(param, schema, config, StartupMode::kInitial, "users",
                                    /*predicate=*/"", /*max_records=*/-1, /*null_values=*/{},
                                    /*metadata_columns=*/{});

  env.FromSource(source, WatermarkStrategy::NoWatermarks(), "Holo source").Print();

  // `env.Execute()` would do, but leaving this loop lets the job tidy up on the server.
  std::ignore = std::signal(SIGINT, [](int /*signal*/) { interrupted = 1; });
  JobClient job = env.ExecuteAsync();
  while (interrupted == 0 && !job.Wait(std::chrono::milliseconds(100))) {
  }
}

}  // namespace

int main(int argc, char** argv) { return RunExample(argc, argv, Follow); }
