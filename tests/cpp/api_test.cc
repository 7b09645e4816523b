#include <arrow/c/abi.h>

#include "support/database.h"
#include "support/results.h"
#include "tailrace/tailrace.h"

namespace tailrace::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class PublicApi : public testing::Test {
 protected:
  PublicApi() {
    Run("CREATE TABLE t (id bigint PRIMARY KEY, value bigint); ALTER TABLE t REPLICA IDENTITY FULL;"
        "INSERT INTO t SELECT n, n FROM generate_series(1, 5) n");
  }

  Names Run(const std::string& sql) const { return database_.Run(sql); }

  DataFrame Scan(const std::string& table = "t", TableDefinition definition = {}) const {
    return ReadPostgres(database_.uri(), table, {{"source.binlog", "false"}},
                        std::move(definition));
  }

  DataFrame Follow() const {
    return ReadPostgres(database_.uri(), "t", {{"source.binlog.change-log-mode", "ALL"}});
  }

 private:
  Database database_;
};

TEST_F(PublicApi, AScanInfersItsSchemaAndFiltersSelectsAndLimits) {
  EXPECT_EQ(Scan().schema(),
            (Schema{{"id", DataType::Int64().NotNull()}, {"value", DataType::Int64()}}));
  const DataFrame frame = Scan().Filter(Col("value") > 2).Select({Col("id")}).Limit(2);
  EXPECT_THAT(frame.Preview().query, HasSubstr(R"(WHERE ("value" > 2) LIMIT 2)"));
  EXPECT_EQ(Collect(frame.Execute()), Inserts(3, 2));
}

TEST_F(PublicApi, ABatchGivesTypedValuesAndOutlivesItsJob) {
  Run("CREATE VIEW v AS SELECT true a, 1.5::float8 b, 'é' c, '\\x00'::bytea d, -1.5::numeric(4, 2) "
      "e, '1970-01-02'::date f, '00:00:01'::time g, '1970-01-01 00:00:02'::timestamp h, "
      "'1970-01-01 01:00:03+01'::timestamptz i, ARRAY[1, NULL] j");
  const Batch batch = Scan("v").Execute().NextWithin(kPatience).value();
  Names row;
  for (int column = 0; column < batch.num_columns(); ++column) {
    row.push_back(ToString(batch.At(0, column)));
  }
  EXPECT_THAT(
      row, ElementsAre("TRUE", "1.5", "'é'", "X'00'", testing::StartsWith("-1.50"), "1970-01-02",
                       "00:00:01", "1970-01-01 00:00:02", "1970-01-01 00:00:03 UTC", "[1, NULL]"));
  EXPECT_EQ(batch.column_name(9), "j");
  EXPECT_FAILS(kInvalidArgument, batch.At(1, 0));
  EXPECT_FAILS(kInvalidArgument, batch.At(0, 10));
  EXPECT_FAILS(kInvalidArgument, batch.Column(-1));
}

TEST_F(PublicApi, AStreamGivesTheSnapshotThenChangesAndLeavesNothingOnTheServer) {
  ResultStream stream = Follow().Execute();
  EXPECT_EQ(Take(stream, 5), Inserts(1, 5));
  Run("UPDATE t SET value = NULL WHERE id = 1; DELETE FROM t WHERE id = 2");
  EXPECT_EQ(Take(stream, 2), (Changes{{kUpdateBefore, 1, 1}, {kUpdateAfter, 1, {}}}));
  const Batch labelled = stream.NextWithin(kPatience).value().WithRowKind("op");
  EXPECT_EQ(ToString(labelled.At(0, 2)), "'-D'");

  stream.Close();
  EXPECT_THAT(Run("SELECT pubname FROM pg_publication"), testing::IsEmpty());
  EXPECT_TRUE(Eventually([&] {
    return Run("SELECT 1 FROM pg_replication_slots WHERE database = current_database()").empty();
  }));
}

TEST_F(PublicApi, FailuresCarryTheirKind) {
  EXPECT_FAILS(kNotFound, Scan("missing"));
  const DataFrame misdeclared = Scan("t", {Schema{{"value", DataType::Date()}}});
  EXPECT_FAILS(kSchema, misdeclared.Execute().WaitUntilStarted(kPatience));
  Run("INSERT INTO t VALUES (6, 128)");
  EXPECT_FAILS(kData, Collect(Scan("t", {Schema{{"value", DataType::Int8()}}}).Execute()));
}

TEST_F(PublicApi, AnExportedBatchOutlivesTheBatch) {
  ArrowArray array{};
  ArrowSchema schema{};
  Scan().Filter(Col("id") == 4).Execute().NextWithin(kPatience).value().ExportTo(&array, &schema);
  ASSERT_EQ(array.n_children, 2);
  EXPECT_STREQ(schema.children[1]->name, "value");
  EXPECT_STREQ(schema.children[1]->format, "l");
  const ArrowArray& values = *array.children[1];
  EXPECT_EQ(static_cast<const int64_t*>(values.buffers[1])[values.offset], 4);
  array.release(&array);
  schema.release(&schema);
}

TEST_F(PublicApi, AnExportedStreamGivesItsSchemaAllRowsAndAnEnd) {
  ArrowArrayStream stream{};
  Scan().Execute().ExportTo(&stream);
  ArrowSchema schema{};
  ASSERT_EQ(stream.get_schema(&stream, &schema), 0);
  EXPECT_EQ(schema.n_children, 2);
  schema.release(&schema);
  int64_t rows = 0;
  for (ArrowArray array{}; stream.get_next(&stream, &array) == 0 && array.release != nullptr;) {
    rows += array.length;
    array.release(&array);
  }
  EXPECT_EQ(rows, 5);
  EXPECT_EQ(stream.get_last_error(&stream), nullptr);
  stream.release(&stream);
}

TEST_F(PublicApi, AnExportedStreamReportsTheJobsFailure) {
  ArrowArrayStream stream{};
  Scan("missing", {IdAndValue()}).Execute().ExportTo(&stream);
  ArrowArray array{};
  ASSERT_NE(stream.get_next(&stream, &array), 0);
  EXPECT_THAT(stream.get_last_error(&stream), HasSubstr("missing"));
  stream.release(&stream);
}

TEST_F(PublicApi, AStreamWithUpdatesIsNotExported) {
  ArrowArrayStream stream{};
  EXPECT_FAILS(kInvalidArgument, Follow().Execute().ExportTo(&stream));
  EXPECT_EQ(stream.release, nullptr);
}

}  // namespace
}  // namespace tailrace::test
