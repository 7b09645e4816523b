// Looks three ids up in a table, and prints each with its number.
//
//   CREATE TABLE numbers (id int PRIMARY KEY, number bigint) WITH (orientation = 'row');

#include <tailrace/datastream.h>

#include "run_example.h"

namespace {

using namespace tailrace;  // NOLINT(google-build-using-namespace)

void LookUp(Configuration config) {
  const auto env = StreamExecutionEnvironment::GetExecutionEnvironment();

  config.Set(HologresConfigs::TABLE, "numbers");
  const HologresConnectionParam param(config);

  const auto schema = TableSchema::Builder()
                          .Field("id", DataType::Int32().NotNull())
                          .Field("number", DataType::Int64())
                          .PrimaryKey({"id"})
                          .Build();

  const auto table = HologresTableSchema::Get(param);
  const auto cache = CacheConfig::CreateCacheConfig(config, "NONE");
  const auto& keys = table.primary_key();
  const auto reader = HologresJDBCReader::CreateTableReader(param, schema, keys, table);
  const HologresLookupFunction lookup("dim_table", schema, keys, cache.cache_strategy(), reader,
                                      /*has_primary_key=*/true);

  env.FromData(TableSchema({{"id", DataType::Int32()}}), {{1}, {2}, {3}})
      .Lookup(lookup, {"id"}, JoinType::kLeft)
      .Print();
  env.Execute();
}

}  // namespace

int main(int argc, char** argv) { return RunExample(argc, argv, LookUp); }
