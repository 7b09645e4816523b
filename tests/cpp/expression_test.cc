#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <fmt/format.h>

#include "core/arrow_bridge.h"
#include "expression/evaluator.h"
#include "expression/node.h"
#include "expression/resolve.h"
#include "support/checks.h"
#include "tailrace/functions.h"
#include "tailrace/sql.h"

namespace tailrace::test {
namespace {

using testing::ElementsAre;

Schema Columns() {
  return {{"n", DataType::Int64()},
          {"d", DataType::Decimal(10, 2)},
          {"s", DataType::String()},
          {"r", DataType::Struct({{"x", DataType::Int32()}, {"y", DataType::String()}})}};
}

Expression Resolved(const Expression& expression) {
  return Resolve(expression, Columns(), TimeZone());
}

/// For the rows in which `n` is 0 and 4.
Names Evaluate(const Expression& expression) {
  const Schema schema{Columns().front()};
  arrow::Int64Builder numbers;
  Check(numbers.AppendValues({0, 4}));
  const auto rows = arrow::RecordBatch::Make(ToArrow(schema), 2, {Unwrap(numbers.Finish())});
  const auto results = Compile(Resolved(expression), schema)(*rows);
  return {ToString(ValueAt(*results, 0)), ToString(ValueAt(*results, 1))};
}

TEST(Functions, ComposeWithOperatorsAndPlainValues) {
  const Expression n = Col("n");
  EXPECT_THAT(Evaluate(fn::IfThenElse(n != 0, 9 / n, -n - 1)), ElementsAre("-1", "2"));
  EXPECT_THAT(Evaluate(fn::Cast(n, DataType::Decimal(3, 1)) * Decimal{"0.5"}),
              ElementsAre("0.00", "2.00"));
  EXPECT_THAT(Evaluate(fn::Call("lpad", {fn::Concat({n % 3, "x"}), 3, "-"})),
              ElementsAre("'-0x'", "'-1x'"));
  EXPECT_THAT(Evaluate(fn::DateFormat(Date{0} + fn::Interval(n, "MONTH"), "MMM yy")),
              ElementsAre("'Jan 70'", "'May 70'"));
  EXPECT_FAILS(kData, Evaluate(9 / n));
}

TEST(Functions, TheLeastLengthTakesNoCharacters) {
  EXPECT_THAT(Evaluate(ParseSql("LEFT('abc', n - 9223372036854775807 - 1)")),
              ElementsAre("''", "''"));
}

TEST(Functions, GreatestAndLeastTakeInstants) {
  const std::string instants = "(TO_TIMESTAMP_LTZ(n, 0), TO_TIMESTAMP_LTZ(2, 0))";
  EXPECT_THAT(Evaluate(ParseSql("GREATEST" + instants)),
              ElementsAre("1970-01-01 00:00:02 UTC", "1970-01-01 00:00:04 UTC"));
  EXPECT_THAT(Evaluate(ParseSql("LEAST" + instants)),
              ElementsAre("1970-01-01 00:00:00 UTC", "1970-01-01 00:00:02 UTC"));
}

TEST(Functions, ATimeThatIsTooFarOffNeverWrapsAround) {
  EXPECT_THAT(Evaluate(ParseSql("FROM_UNIXTIME(9223372036854775807 - n)")),
              ElementsAre("NULL", "NULL"));

  std::string time = "TIMESTAMPADD(SECOND, 1152921504606846976 - n, TIMESTAMP '2026-01-15')";
  EXPECT_FAILS(kData, Evaluate(ParseSql(time)));  // A `Value` counts microseconds.
  for (int i = 0; i < 8; ++i)
    time = fmt::format("TIMESTAMPADD(SECOND, 1152921504606846976, {})", time);
  EXPECT_FAILS(kData, Evaluate(ParseSql(time + " IS NULL")));

  EXPECT_FAILS(kInvalidArgument, Resolved(ParseSql("TIMESTAMP '2026-01-15' < "
                                                   "DATE '2026-01-15' + INTERVAL '999999' YEAR")));
}

TEST(Functions, TimesOfDifferentUnitsAreComparedAtAnyDistance) {
  // These are 0 or 4 million years off, and microseconds reach only 290,000.
  for (const char* start : {"DATE '2026-01-15'", "TIMESTAMP '2026-01-15 00:00:00'",
                            "TIMESTAMP '2026-01-15 00:00:00.000'"}) {
    const std::string time = fmt::format("TIMESTAMPADD(YEAR, n * 1000000, {})", start);
    EXPECT_THAT(Evaluate(ParseSql(time + " > TIMESTAMP '2026-01-15 00:00:00.000001'")),
                ElementsAre("FALSE", "TRUE"));
    EXPECT_THAT(Evaluate(ParseSql(time + " IN (TIMESTAMP '2026-01-15 00:00:00')")),
                ElementsAre("TRUE", "FALSE"));
  }
}

TEST(Sql, AnExpressionThatDoublesAtEachLevelIsRefused) {
  const auto nested = [](std::string_view before, std::string_view after) {
    std::string text = "n = 1";
    for (int i = 0; i < 21; ++i) text = std::string(before).append(text).append(after);
    return ParseSql(text);
  };
  EXPECT_FAILS(kInvalidArgument, nested("NULLIF(", ", TRUE)"));
  EXPECT_FAILS(kInvalidArgument, nested("CAST(", " AS BOOLEAN NOT NULL)"));
  EXPECT_FAILS(kInvalidArgument, Resolved(nested("(", ") IN (n = 2, n = 3)")));
}

TEST(Sql, TextThatIsNotUtf8IsRefused) {
  EXPECT_FAILS(kInvalidArgument, ParseSql("LPAD(s, 9, '\x80')"));
}

TEST(Sql, NamingAWideTypeTakesNoRoom) {
  const int64_t before = arrow::default_memory_pool()->total_bytes_allocated();
  ParseSql("CAST(s AS BINARY(100000000))");
  EXPECT_LT(arrow::default_memory_pool()->total_bytes_allocated() - before, 1 << 20);
}

TEST(Functions, ConstantsAreFoldedUnlessTheyFailOrChange) {
  EXPECT_EQ(Resolved(ParseSql("n > 2 * 3 + CHAR_LENGTH('ab')")).ToString(), "(n > 8)");
  EXPECT_EQ(Resolved(ParseSql("1 / 0")).ToString(), "(1 / 0)");
  EXPECT_FALSE(IsDeterministic(Resolved(ParseSql("YEAR(CURRENT_DATE) > n"))));
  EXPECT_TRUE(IsDeterministic(ParseSql("YEAR(DATE '2026-01-15') > n")));
}

TEST(Functions, SayWhetherARowCanMakeThemFail) {
  for (const char* sql : {"n + 1 > 0", "d / d", "CAST(s AS INT)", "NOT s LIKE s", "1 / 0"}) {
    EXPECT_TRUE(CanFail(Resolved(ParseSql(sql)), Columns())) << sql;
  }
  for (const char* sql : {"d * d", "n % 2 = 0", "n / 2e0", "TRY_CAST(s AS INT)", "s LIKE 'a%'"}) {
    EXPECT_FALSE(CanFail(Resolved(ParseSql(sql)), Columns())) << sql;
  }
}

TEST(Functions, ACommonTypeIsNullableIfEitherIs) {
  const DataType whole = DataType::Int32().NotNull();
  EXPECT_EQ(CommonType(whole, DataType::Int8().NotNull()), whole);
  EXPECT_EQ(CommonType(whole, DataType::Decimal(5, 2)), DataType::Decimal(12, 2));
  EXPECT_EQ(CommonType(DataType::List(whole), DataType::List(DataType::Int64())),
            DataType::List(DataType::Int64()));
  EXPECT_EQ(CommonType(whole, DataType::String()), std::nullopt);
}

TEST(Functions, FlatteningGivesAColumnForEachField) {
  const Expression flattened = fn::Call("FLATTEN", {Col("r")});
  Names spellings;
  for (const Expression& column : ExpandFlattened({Col("n"), flattened}, Columns())) {
    spellings.push_back(column.ToString() + ' ' + column.node().alias.value_or("-"));
  }
  EXPECT_THAT(spellings, ElementsAre("n -", "r.x r$x", "r.y r$y"));
  EXPECT_FAILS(kInvalidArgument, Resolved(flattened.IsNull()));
}

}  // namespace
}  // namespace tailrace::test
