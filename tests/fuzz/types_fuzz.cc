// Types as MaxCompute spells them, and as Flink's SQL does.

#include <arrow/array.h>

#include "core/arrow_bridge.h"
#include "expression/sql_types.h"
#include "maxcompute/codec/convert.h"
#include "maxcompute/codec/wire_column.h"
#include "target.h"

namespace tailrace::fuzz {
namespace {

enum Dialect : uint8_t { kMaxCompute, kFlink, kDialects };

/// A type that is accepted can be shown, and can hold a column.
void RequireUsable(const DataType& type) {
  Require(!type.ToString().empty(), "a type with no name");
  RequireValid(*Unwrap(arrow::MakeEmptyArray(ToArrow(type))));
}

void ParseMaxCompute(std::string_view text) {
  const maxcompute::Column column{"c", maxcompute::StoredType::Parse(text)};
  const DataType type = InferType(column);
  RequireUsable(type);

  const auto list = maxcompute::StoredType::Parse("ARRAY< " + std::string(text) + " >");
  if (list.kind != maxcompute::StoredType::Kind::kUnknown) {
    Require(maxcompute::InferType({"c", list}) == DataType::List(type),
            "another type within a list");
  }
  maxcompute::WireColumn values(column.type);
  values.AppendNull();
  RequireValid(*maxcompute::Convert(arrow::MakeArray(values.ToArrow()), type, type, {}));
}

void Run(Input& input) {
  if (input.Choice(kDialects) == kMaxCompute) {
    ParseMaxCompute(input.Piece());
  } else {
    sql::Cursor cursor(input.Piece());
    RequireUsable(sql::TakeType(cursor).type);
  }
}

Names Seeds() {
  Names seeds;
  for (const char* text : {
           "map<string,decimal(9,3)>",
           "struct<a:tinyint, `b``c`:ARRAY<varchar(10)>, d:char(2), e:decimal, f:json>",
           "struct<a:boolean,b:smallint,c:int,d:bigint,e:binary,f:date,g:datetime,h:timestamp>",
           "struct<a:timestamp_ntz,b:interval_year_month,c:interval_day_time,d:vector(float,3)>",
           "vector(double, 1536)",
       }) {
    seeds.push_back(Input::Of({kMaxCompute}, {text}));
  }
  for (const char* text : {
           "MAP<STRING NOT NULL, DECIMAL(9, 3) ARRAY>",
           "ROW<a TINYINT 'small', `b c` ARRAY<VARCHAR(10)> NULL, \"d\" CHAR(2), e BINARY(4)>",
           "ROW(a BOOLEAN, b SMALLINT, c INT, d BIGINT, e FLOAT, f DOUBLE PRECISION, g BYTES)",
           "ROW<a DATE, b TIME(3) WITHOUT TIME ZONE, c TIMESTAMP(9) WITH LOCAL TIME ZONE>",
           "/* a comment */ NUMERIC(38) -- and another",
       }) {
    seeds.push_back(Input::Of({kFlink}, {text}));
  }
  return seeds;
}

const Target kTarget("types", Seeds, Run);

}  // namespace
}  // namespace tailrace::fuzz
