"""What the comparison with Flink leaves open: errors, untaken branches, and extreme numbers."""

import decimal
import operator
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import product

import pyarrow as pa
import pytest
from checks import raises

import tailrace as pf
from tailrace import DataType, col, lit
from tailrace.expressions import (
    TimeIntervalUnit,
    call_sql,
    coalesce,
    current_timestamp,
    date_format,
    if_then_else,
    local_timestamp,
    to_timestamp_ltz,
)

a, b, s = col("a"), col("b"), col("s")


def values(expression, table):
    return pf.from_arrow(table).select(v=expression).to_arrow()["v"].to_pylist()


@pytest.fixture
def table():
    # A slice, whose validity bits do not start at a byte.
    return pa.table(
        {
            "a": [0, 0, 0, 6, 7, None, 2**63 - 1, -9],
            "b": [0, 0, 0, 3, 0, 0, 1, None],
            "s": ["", "", "", "12", "x", None, "7", "y"],
            "day": pa.array([date(2024, 2, 29)] * 8),
            "r": [{"name": "n", "flag": True}] * 8,
        }
    ).slice(3)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (if_then_else(b != 0, a / b, 0), [2, 0, 0, 2**63 - 1, 0]),
        (if_then_else(b == 0, 0, a % b), [0, 0, 0, 0, None]),
        ((b != 0) & (a / b > 2), [False, False, False, True, None]),
        ((b == 0) | (a / b > 2), [False, True, True, True, None]),
        (coalesce(a, a + 1, 0), [6, 7, 0, 2**63 - 1, -9]),
        (a.if_null(s.cast(DataType.int64())), [6, 7, None, 2**63 - 1, -9]),
        (if_then_else(b > 0, lit(1) / b.if_null(0), -1), [0, -1, -1, 1, -1]),
        (if_then_else(a > 2**64, lit(1) / 0, 1), [1] * 5),
        (
            if_then_else(s.regexp(r"^\d+$"), s.cast(DataType.int32()), None),
            [12, None, None, 7, None],
        ),
        ((b > 0).then((a < 9).then(a * 2 / b, 0), 1), [4, 1, 1, 0, 1]),
        (call_sql("CASE WHEN b = 0 THEN 0 WHEN a / b > 2 THEN 1 ELSE a + 1 END"), [7, 0, 0, 1, -8]),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_branch_that_is_not_taken_raises_nothing(table, expression, expected):
    assert values(expression, table) == expected


def test_one_filter_guards_the_next(table):
    frame = pf.from_arrow(table)
    for guarded in (frame.filter("b <> 0").filter("a / b = 2"), frame.filter(b != 0, a / b == 2)):
        assert guarded.to_arrow()["a"].to_pylist() == [6]
    assert len(frame.filter(b > 9).select(v=lit(1) / 0).to_arrow()) == 0


@pytest.mark.parametrize(
    ("expression", "facts"),
    [
        (a / b, ["(a / b)", "Division by zero"]),
        (a % b, ["Division by zero"]),
        (a.cast(DataType.decimal(30, 2)) / b, ["Division by zero"]),
        (if_then_else(b >= 0, a / b, 0), ["Division by zero"]),
        ((b == 0) & (a / b > 1), ["Division by zero"]),
        (a + 1, ["(a + 1)", "overflows int64()"]),
        (-(-a - 1), ["overflows int64()"]),
        (a.round(-1), ["overflows int64()"]),
        (a.cast(DataType.int32()), ["9223372036854775807 does not fit int32()", "try_cast"]),
        (s.cast(DataType.float64()), ["'x' does not fit float64()"]),
        (col("day") + a.years, ["beyond the range"]),
        (s.lpad(a, "*"), ["cannot be padded"]),
        (s.regexp(s + "("), ["'12('"]),
        (call_sql("JSON_VALUE(s, '$.k' ERROR ON ERROR)"), ["no string() at $.k in '12'"]),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_row_that_cannot_be_computed_fails_the_job(table, expression, facts):
    with raises(pf.DataError, *facts):
        values(expression, table)


@pytest.mark.parametrize(
    ("make", "error", "fact"),
    [
        (lambda: col("dayy") + 1, ValueError, "Did you mean 'day'?"),
        (lambda: s.uper_case, TypeError, "Did you mean 'upper_case'?"),
        (lambda: s.substrng(1), pf.UnsupportedError, "Did you mean 'substring'?"),
        (lambda: call_sql("uper(s)"), pf.UnsupportedError, "Did you mean 'UPPER'?"),
        (lambda: col("r").nmae, ValueError, "Did you mean 'name'?"),
        (lambda: call_sql("LPAD(s, 1)"), ValueError, "LPAD takes 3 arguments, not 2"),
        (lambda: s * 2, TypeError, "s is string(), where * needs a number"),
        (lambda: a.upper_case, TypeError, "needs text"),
        (lambda: s.substring(1.5), TypeError, "needs an integer"),
        (lambda: a.then(1, 2), TypeError, "needs a condition"),
        (lambda: a.if_null("none"), TypeError, "goes with int64()"),
        (lambda: a.cast(DataType.timestamp()), TypeError, "to_timestamp_ltz"),
        (lambda: a.cast("BIGINT"), TypeError, "DataType"),
        (lambda: a[1], TypeError, "a list or map"),
        (lambda: a.sum, ValueError, "agg()"),
        (lambda: a.distinct, ValueError, "count.distinct"),
        (lambda: a.stddev_pop, pf.UnsupportedError, "STDDEV_POP"),
        (a.list_agg, pf.UnsupportedError, "LISTAGG"),
        (lambda: a.sum.over(col("w")), pf.UnsupportedError, "group_by"),
        (lambda: lit(1).days, pf.UnsupportedError, "added to a date"),
        (lambda: a + lit(1).days, TypeError, "a date or time"),
        (lambda: col("day").extract("YEAR"), TypeError, "enums"),
        (lambda: call_sql("EXTRACT(AEON FROM `day`)"), ValueError, "AEON"),
        (lambda: date_format(col("day"), "YYYY-MM"), pf.UnsupportedError, "y (year)"),
        (lambda: to_timestamp_ltz(a, 6), ValueError, "not 6"),
        (lambda: s.regexp("(?<=a)b"), ValueError, "Look-around"),
        (lambda: s.regexp("[a-z&&[^b]]"), ValueError, "classes"),
        (lambda: s.regexp_extract("(a)", 2), ValueError, "no group 2"),
        (lambda: s.json_value("k"), ValueError, "starts with $"),
        (lambda: s.json_value("$..k"), pf.UnsupportedError, "names and indexes"),
        (lambda: s.json_value("$.k", DataType.date()), TypeError, "cast its text"),
    ],
)
def test_a_mistake_is_reported_before_any_job(table, make, error, fact):
    with raises(error, fact):
        pf.from_arrow(table).select(v=make())


@pytest.mark.parametrize(
    ("expression", "spelling"),
    [
        (a.count.distinct, "COUNT(DISTINCT a)"),
        (lit(1).count, "COUNT(1)"),
        ((a * b).sum0 / a.avg, "(SUM0((a * b)) / AVG(a))"),
        (call_sql("count(*) + Sum(DISTINCT -a)"), "(COUNT(*) + SUM(DISTINCT (- a)))"),
        (call_sql("MAX(a) FILTER (WHERE b > 0)"), "MAX(CASE WHEN (b > 0) THEN a ELSE NULL END)"),
        (col("r").name.try_cast(DataType.int8()), "TRY_CAST(r.name AS int8())"),
    ],
)
def test_an_expression_is_printed_as_sql(expression, spelling):
    assert repr(expression) == spelling


def test_what_flink_1_20_lacks(table):
    assert values(s.concat("!"), table) == ["12!", "x!", None, "7!", "y!"]
    assert values(a % 2.5, table.slice(0, 3)) == [1.0, 2.0, None]


def test_where_flink_is_wrong():
    moment = datetime(1969, 12, 31, 23, 59, 59, 999000)
    for sql, expected in [
        ("CAST(t AS DATE)", moment.date()),
        ("CAST(t AS TIME)", moment.time().replace(microsecond=0)),
        ("CAST(t AS TIMESTAMP(0))", moment.replace(microsecond=0)),
        ("FLOOR(t TO MONTH)", datetime(1969, 12, 1)),
        ("CEIL(t TO QUARTER)", datetime(1970, 1, 1)),
        ("CEIL(t TO WEEK)", datetime(1970, 1, 4)),
        ("YEAR(t) * 1000 + DAYOFYEAR(t)", 1969365),
        ("HOUR(t) * 100 + SECOND(t)", 2359),
        ("LPAD('a🙂', 3, '🙂')", "🙂a🙂"),
    ]:
        assert values(call_sql(sql), pa.table({"t": [moment]})) == [expected], sql


def test_a_field_can_be_a_predicate(table):
    assert len(pf.from_arrow(table).filter(col("r").flag).to_arrow()) == len(table)


def test_an_order_holds_its_expression():
    assert (repr(a.desc.expression), a.desc.descending, a.asc.descending) == ("a", True, False)


def test_a_timedelta_is_an_interval(table):
    day = col("day")
    assert values(day + timedelta(days=1), table)[0] == date(2024, 3, 1)
    assert values(day - timedelta(hours=47), table)[0] == date(2024, 2, 28)
    moment = day.cast(DataType.timestamp()) + timedelta(microseconds=-1)
    assert values(moment, table)[0] == datetime(2024, 2, 28, 23, 59, 59, 999999)


def test_the_current_time_is_that_of_the_job(table):
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    frame = pf.from_arrow(table).select(now=current_timestamp(), wall=local_timestamp())
    before = datetime.now(UTC) - timedelta(milliseconds=1)
    row = frame.to_arrow().to_pylist()[0]
    assert before <= row["now"] <= datetime.now(UTC)
    assert before <= row["wall"].replace(tzinfo=UTC) - timedelta(hours=8) <= datetime.now(UTC)


def test_nanoseconds_compare_with_any_year():
    table = pa.table({"t": pa.array([1, 1000], pa.timestamp("ns"))})
    assert values(col("t") < datetime(1970, 1, 1, 0, 0, 0, 1), table) == [True, False]
    assert values(col("t") < datetime(9999, 1, 1), table) == [True, True]
    assert values(col("t").floor(TimeIntervalUnit.DAY) == col("t"), table) == [False, False]


def cut_quotient(x, y):
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def check_each_row(expression, table, exact, fits):
    """Rows whose exact result fits give it, and each of the others fails."""
    good = [fits(number) for number in exact]
    assert values(expression, table.filter(good)) == [n for n in exact if fits(n)]
    for row in [row for row, fit in enumerate(good) if not fit][:5]:
        with raises(pf.DataError, "overflows"):
            values(expression, table.slice(row, 1))


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_integers_overflow_exactly_at_their_limits(bits):
    limit = 2 ** (bits - 1)
    pairs = list(product([-limit, 1 - limit, -1, 1, 2, limit // 2, limit - 1], repeat=2))
    columns = [pa.array(side, f"int{bits}") for side in zip(*pairs, strict=True)]
    table = pa.table(columns, ["a", "b"])
    for expression, exact in [
        (a + b, operator.add),
        (a - b, operator.sub),
        (a * b, operator.mul),
        (a / b, cut_quotient),
        (a % b, lambda x, y: x - y * cut_quotient(x, y)),
        (abs(a), lambda x, _: abs(x)),
    ]:
        results = [exact(*pair) for pair in pairs]
        check_each_row(expression, table, results, lambda n: -limit <= n < limit)


@pytest.mark.parametrize("places", [0, 2, 9])
def test_a_float_is_rounded_as_it_is_written(places):
    rng = random.Random(places)
    ends = ["5", "4", "6", "4999", "5001", "49999999999"]
    wholes = [rng.randrange(10 ** rng.randint(1, 16)) for _ in range(5000)]
    numbers = [float(f"{rng.choice('+-')}{n}.{rng.choice(ends)}e-{places}") for n in wholes]
    unit = Decimal(10) ** -places
    exact = [Decimal(repr(n)).quantize(unit, decimal.ROUND_HALF_UP) for n in numbers]
    table = pa.table({"a": numbers})
    assert values(a.cast(DataType.decimal(38, places)), table) == exact
    assert values(a.round(places), table) == [float(n) for n in exact]


def test_decimals_of_any_size_are_rounded_once():
    rng = random.Random(6)

    def column():
        precision = rng.choice([1, 9, 19, 20, 37, 38])
        scale = rng.choice([0, precision, rng.randint(0, precision)])
        sizes = (10 ** rng.choice([precision, rng.randint(1, precision)]) for _ in range(30))
        digits = [rng.choice([1, -1]) * rng.choice([n - 1, rng.randrange(1, n)]) for n in sizes]
        return pa.array(
            [Decimal(n).scaleb(-scale) for n in digits], pa.decimal128(precision, scale)
        )

    with decimal.localcontext(prec=200, rounding=decimal.ROUND_HALF_UP):
        for _ in range(40):
            table = pa.table({"a": column(), "b": column()})
            for apply in (operator.add, operator.sub, operator.mul, operator.truediv, operator.mod):
                empty = pf.from_arrow(table[:0]).select(v=apply(a, b)).to_arrow()
                result = empty["v"].type
                unit, limit = Decimal(10) ** -result.scale, 10 ** (result.precision - result.scale)
                exact = [apply(row["a"], row["b"]).quantize(unit) for row in table.to_pylist()]
                check_each_row(apply(a, b), table, exact, lambda n, limit=limit: abs(n) < limit)
