// SQL text, from its tokens to the column that it computes. Its constants reach the parsers of
// JSON paths, time patterns, LIKE patterns and casts.

#include <arrow/array.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>

#include "core/arrow_bridge.h"
#include "expression/builtin.h"
#include "expression/evaluator.h"
#include "expression/resolve.h"
#include "sql_columns.h"
#include "tailrace/sql.h"

namespace tailrace::fuzz {
namespace {

using T = DataType;

constexpr int64_t kMaxCalls = 2000;

/// Ordinary values, NULLs, and the extremes.
struct Table {
  Table() {
    Add("b", T::Bool(), "[true, null, false, true]");
    Add("i", T::Int32(), "[3, null, -2147483648, 2147483647]");
    Add("n", T::Int64(), "[-7, null, -9223372036854775808, 9223372036854775807]");
    Add("f", T::Float64(), "[0.5, null, NaN, -1.7e308]");
    Add("d", T::Decimal(10, 2), R"(["1.25", null, "-99999999.99", "0.00"])");
    Add("s", T::String(), R"(["2026-01-15 08:30:00", null, "", "{\"é\": [1, \"字\"]}"])");
    Add("x", T::Binary(), R"(["ab", null, "", "c"])");
    Add("day", T::Date(), "[20468, null, -2147483648, 2147483647]");
    Add("t", T::Timestamp(), "[1768465800000000, null, -9223372036854775808, 9223372036854775807]");
    Add("z", T::TimestampLtz(9), "[1, null, -9223372036854775808, 9223372036854775807]");
    Add("l", T::List(T::Int32()), "[[1, null], null, [], [2]]");
    Add("m", T::Map(T::String(), T::Int32()), R"([[["k", 1]], null, [], [["", null]]])");
    Add("r", T::Struct({{"y", T::String()}}), R"([["a"], null, [null], [""]])");
  }

  void Add(const char* name, const DataType& type, const char* json) {
    schema.push_back({name, type});
    columns.push_back(Unwrap(arrow::json::ArrayFromJSONString(ToArrow(type), json)));
  }

  Schema schema;
  arrow::ArrayVector columns;
};

bool IsWide(const DataType& type) {
  return type.length() > 1000 || std::ranges::any_of(type.children(), IsWide, &Field::type);
}

/// True if it may rightly take more memory than a run has.
bool MayBeHuge(const Expression& expression, bool is_replaced = false) {
  if (const auto* literal = As<Literal>(expression)) return IsWide(literal->type);
  const auto* call = As<Call>(expression);
  if (call == nullptr) return false;
  const std::string_view name = call->builtin != nullptr ? call->builtin->name : "";
  if (name.ends_with("REPLACE") && is_replaced) return true;
  if (name.ends_with("PAD")) {
    const auto length = ParseNumber<int>(call->arguments[1].ToString());
    if (!length || *length > 1000) return true;
  }
  return std::ranges::any_of(call->arguments, [&](const Expression& argument) {
    return MayBeHuge(argument, is_replaced || name.ends_with("REPLACE"));
  });
}

/// Well-formed text, which edits of bytes seldom give. Its calls have the right number of operands.
std::string Compose(Input& input, const Schema& schema, int depth = 0) {
  static const Names kConstants = SplitQuoted(
      "NULL; 0; 1; -1; 39; 2147483647; -9223372036854775808; 0.5; 1e308; "
      "99999999999999999999999999999999999999; 0.00000000000000000000000000000000000001; ''; "
      "'DAY'; 'YEAR'; 'WEEK'; 'MICROSECOND'; DATE '9999-12-31'; TIME '23:59:59.5'; "
      "TIMESTAMP '2026-03-29 02:30:00'; INTERVAL '9999999999' YEAR; INTERVAL '-1.5' SECOND",
      ';');
  static const Names kOperators = SplitQuoted("+ - * / % || = < AND OR IN LIKE", ' ');
  static const Names kTypes = SplitQuoted(
      "BOOLEAN; TINYINT; INT; BIGINT; FLOAT; DOUBLE; DECIMAL(38, 0); DECIMAL(38, 38); STRING; "
      "CHAR(2); BYTES; BINARY(2); DATE; TIME(9); TIMESTAMP(0); TIMESTAMP(9); TIMESTAMP_LTZ(0); "
      "TIMESTAMP_LTZ(4); ARRAY<DOUBLE>; MAP<STRING, BIGINT>; INT NOT NULL",
      ';');
  const auto part = [&] { return Compose(input, schema, depth + 1); };
  switch (input.Choice(depth < 5 ? 8 : 3)) {
    case 0:
      return input.OneOf(schema).name;
    case 1:
      return input.OneOf(kConstants);
    case 2:
      return '\'' + std::string(input.Piece()) + '\'';
    case 3:
      return Join({"(", part(), input.OneOf(kOperators), "(", part(), "))"}, " ");
    case 4:
      return Join(
          {input.Choice(2) == 0 ? "CAST(" : "TRY_CAST(", part(), "AS", input.OneOf(kTypes), ")"},
          " ");
    default:
      const Builtin& function = input.OneOf(Builtins());
      Names operands(std::min(function.least + input.Choice(3), function.most));
      std::ranges::generate(operands, part);
      if (function.name.starts_with("TIMESTAMP")) std::erase(operands[0], '\'');
      return std::string(function.name) + '(' + Join(operands) + ')';
  }
}

void Run(Input& input) {
  static const Table kTable;
  static const auto kRows = arrow::RecordBatch::Make(ToArrow(kTable.schema), 4, kTable.columns);

  const Expression parsed =
      input.Choice(2) == 0 ? ParseSql(input.Piece()) : ParseSql(Compose(input, kTable.schema));
  if (parsed.node().calls > kMaxCalls || MayBeHuge(parsed)) return;
  const std::string text = parsed.ToString();
  const Expression resolved = Resolve(parsed, kTable.schema, Zone());
  if (resolved.node().calls > kMaxCalls) return;
  const DataType type = ResultType(resolved, kTable.schema);
  const Evaluator evaluate = Compile(resolved, kTable.schema);
  // An extreme that is refused must not hide the others.
  for (const auto& rows : {kRows->Slice(0, 2), kRows->Slice(2, 1), kRows->Slice(3, 1)}) {
    try {
      const auto values = evaluate(*rows);
      RequireValid(*values);
      Require(values->length() == rows->num_rows(), text + " gives another number of rows");
      Require(values->type()->Equals(ToArrow(type)), text + " gives another type");
      Require(type.nullable() || values->null_count() == 0, text + " gives a NULL");
    } catch (const Error& error) {
      Require(CanFail(resolved, kTable.schema), text + " was not to fail: " + error.what());
    }
  }
}

Names Seeds() {
  Names seeds{
      "i * 2 BETWEEN SYMMETRIC 10 AND 20.50 AND NOT b OR `n` NOT IN (1, -2, 3e0) -- why",
      "CASE WHEN d > 7 THEN 'it''s' ELSE r.y END || CASE i WHEN 1, 2 THEN s END",
      "(l[1] + m['k']) % 3 IS NOT DISTINCT FROM CARDINALITY(l) /* why */ AND x <> X'00ff'",
      "COALESCE(NULLIF(i, 3), IFNULL(n, 0), IF(b IS TRUE, GREATEST(d, 1), LEAST(f, 2)))",
      "CAST(s AS VARCHAR(3)) || CAST(t AS STRING) || CAST(f AS CHAR(9) NOT NULL)",
      "TRY_CAST('1.5e2' AS DECIMAL(5, 1)) / CAST(d AS TINYINT) - CAST(TRUE AS FLOAT)",
      "TRY_CAST(s AS TIMESTAMP_LTZ(3)) > TIMESTAMP '2026-01-15 23:59:59.5'",
      "CAST(l AS ARRAY<BIGINT>)",
      "CAST(z AS TIME(3)) = TIME '23:59:59' OR CAST(t AS DATE) < DATE '2026-01-15'",
      "ROUND(d, 1) + TRUNCATE(n, -2) + ABS(i) * SIGN(f) + MOD(n, 7) + FLOOR(d) + CEIL(f)",
      "POWER(f, 2) + SQRT(i) + LOG(2, d) + EXP(1) + ATAN2(f, PI()) + DEGREES(COT(f))",
      "SUBSTRING(s FROM 2 FOR i) || LEFT(s, 2) || RIGHT(s, n) || TRIM(LEADING '2' FROM s)",
      "CONCAT_WS('-', UPPER(s), INITCAP(s), REPLACE(s, '0', 'é'), SPLIT_INDEX(s, '-', 1))",
      "LPAD(s, 5, 'ab') || RPAD(MD5(s), 40, '字') || SHA256(s)",
      "POSITION('1' IN s) + CHAR_LENGTH(s)",
      "s LIKE '20_6!%%' ESCAPE '!' OR s NOT SIMILAR TO '(2|3)[0-9]+%' OR REGEXP(s, '^\\d{4}')",
      "REGEXP_REPLACE(REGEXP_EXTRACT(s, '(\\d+)-(.*)', 2), '(0)', '$1\\$')",
      "JSON_VALUE(s, 'lax $.é[0]' RETURNING INT DEFAULT 1 ON EMPTY NULL ON ERROR)",
      R"(JSON_VALUE('{"a b": {"c": [true, 1.5e3]}}', 'strict $["a b"].c[1]' ERROR ON ERROR))",
      "t + INTERVAL '1 02:30:00.5' DAY TO SECOND > day - INTERVAL '1-6' YEAR TO MONTH",
      "EXTRACT(EPOCH FROM z) + WEEK(day) + TIMESTAMPDIFF(MONTH, t, TIMESTAMPADD(HOUR, i, t))",
      "FLOOR(t TO QUARTER) < CEIL(z TO MINUTE)",
      "DATE_FORMAT(t, 'yyyy-MM-dd''T''HH:mm:ss.SSS EEE a') || FROM_UNIXTIME(n, 'MMM yy')",
      "TO_TIMESTAMP('15/01/2026 08', 'dd/MM/yyyy HH') > TO_DATE(s) AND UNIX_TIMESTAMP(s) > 0",
      "CONVERT_TZ(s, 'UTC', 'GMT+08:00') || CAST(TO_TIMESTAMP_LTZ(n, 3) AS STRING)",
  };
  for (std::string& seed : seeds) seed = Input::Of({0}, {seed});
  seeds.push_back(Input::Of({1, 3, 0, 1, 0, 1, 2}, {}));  // i + 1
  return seeds;
}

const Target kTarget("sql", Seeds, Run);

}  // namespace
}  // namespace tailrace::fuzz
