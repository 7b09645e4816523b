// Writes the squares of three ids to a table, in place of any rows with those ids.
//
//   CREATE TABLE numbers (id int PRIMARY KEY, number bigint) WITH (orientation = 'row');

#include <tailrace/datastream.h>

#include "run_example.h"

namespace {

using namespace tailrace;  // NOLINT(google-build-using-namespace)

void Write(Configuration config) {
  const auto env = StreamExecutionEnvironment::GetExecutionEnvironment();

  config.Set(HologresConfigs::TABLE, "numbers");
  const HologresConnectionParam param(config);

  const auto schema = TableSchema::Builder()
                          .Field("id", DataType::Int32().NotNull())
                          .Field("number", DataType::Int64())
                          .PrimaryKey({"id"})
                          .Build();

  const auto writer = HologresJDBCWriter::CreateRowDataWriter(
      param, schema, HologresTableSchema::Get(param), /*target_columns=*/{});
  const HologresSinkFunction sink(param, writer);

  env.FromData(TableSchema({{"id", DataType::Int32()}}), {{1}, {2}, {3}})
      .Map({"id"}, {{"number", DataType::Int64()}},
           [](RowData row) { return Values{row.GetInt("id") * row.GetInt("id")}; })
      .AddSink(sink);
  env.Execute();
}

}  // namespace

int main(int argc, char** argv) { return RunExample(argc, argv, Write); }
