"""What takes more than one row or gives more than one column, as Flink's source and as a frame."""

from datetime import date
from math import inf

import pyarrow as pa
from flink_cases import Table, decimals, each, integers, python, text

import tailrace as pf
from tailrace import col, expressions

# Each column has nine rows. Those of the key "none" hold only NULL.
SALES = Table(
    "sales",
    {
        "k": text("a", "a", "a", "a", None, None, "none", "b", "b"),
        "i8": ("TINYINT", pa.int8(), [100, -7, -7, None, 1, 2, None, -1, -2]),
        "i32": integers(7, None, 7, -3, 2**30, 5, None, -(2**30), -4),
        "i64": ("BIGINT", pa.int64(), [2**62, 1, 1, None, -5, -6, None, 0, None]),
        "f32": ("FLOAT", pa.float32(), [0.5, 0.25, 0.25, None, inf, 1, None, -3e38, None]),
        "f64": ("DOUBLE", pa.float64(), [1.5, -2.25, 1.5, None, inf, 1, None, 1024, 0.125]),
        "d": decimals(10, 2, "99999999.99 0.01 0.01 NULL -0.05 -0.02 NULL 1 NULL"),
        "d38": decimals(38, 18, f"1 1 0 NULL -0.{'0' * 17}1 0 NULL 12345678901234567890.5 2"),
        "s": text("b", "", "é", "b", "B", "a", None, "日", None),
        "dt": ("DATE", pa.date32(), [date(2024, 2, 29), date(1969, 1, 1), None]),
        "flag": ("BOOLEAN", pa.bool_(), [True, False, None, True, None, False, None, True, True]),
    },
    [],
)

AGGREGATES = python(
    each("col({0!r}).{1}", "i8 i32 i64 f32 f64 d d38", "sum sum0 avg min max count")
    + "\n"
    + each("col({0!r}).{1}.distinct", "i32 f64 d", "sum avg count")
    + "\n"
    + each("col({0!r}).{1}", "s dt flag", "min max count count.distinct")
)
ALL = ", ".join(f"{one}.alias('c{n}')" for n, one in enumerate(AGGREGATES))


def aggregates():
    return eval(ALL, vars(expressions))


def keeping(order):
    ranked = f"SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY {order}, id) AS n FROM sales"
    return f"sql('SELECT k, id FROM ({ranked}) WHERE n = 1')"


def joining(how):
    def ours(sales, **_):
        other = sales.filter("id > 2").select(k2=col("k"), id2=col("id"))
        return sales.select("k", "id").join(other, left_on="k", right_on="k2", how=how)

    other = "SELECT k AS k2, id AS id2 FROM sales WHERE id > 2"
    return f"sql('SELECT k, id, k2, id2 FROM sales {how} JOIN ({other}) ON k = k2')", ours


QUERIES = {
    "aggregates by key": (
        f"table('sales').group_by(col('k')).select(col('k'), {ALL})",
        lambda sales, **_: sales.group_by("k").agg(*aggregates()),
    ),
    "aggregates with no name": (
        "table('sales').select(col('i32').max, col('s').count)",
        lambda sales, **_: sales.agg(col("i32").max, col("s").count),
    ),
    "a filter drops NULL": (
        "table('sales').filter(col('flag')).select(col('id'), col('id') + 1)",
        lambda sales, **_: sales.filter(col("flag")).select("id", col("id") + 1),
    ),
    "flatten": (
        "table('nested').select(col('id'), col('r').y.flatten)",
        lambda nested, **_: nested.select("id", col("r").y.flatten),
    ),
    "inner join": joining("inner"),
    "full join": joining("full"),
    "NULL is first ascending": (
        keeping("i32"),
        lambda sales, **_: sales.drop_duplicates(
            "k", keep="first", order_by=[col("i32").asc, "id"]
        ).select("k", "id"),
    ),
    "NULL is last descending": (
        keeping("i32 DESC"),
        lambda sales, **_: sales.drop_duplicates(
            "k", keep="first", order_by=[col("i32").desc, "id"]
        ).select("k", "id"),
    ),
}

#: The source for both, words of Flink's error, and the error here.
FAILURES = {
    "integer by zero": ("table('sales').select(1 / col('i64'))", "by zero", pf.DataError),
    "decimal by zero": ("table('sales').select(1 / col('d38'))", "by zero", pf.DataError),
    "cast": ("table('sales').select(col('s').cast(DataType.int32()))", "input", pf.DataError),
    "text and number": ("table('sales').select(col('s') == 1)", "Validation", TypeError),
}
