"""Python functions: the forms that they take, their types, and where they stand in a plan."""

import asyncio
import dataclasses
import functools
import itertools
import threading
from collections import namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from typing import NotRequired, Optional, TypedDict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import DEADLINE, bag, exact, fold, raises, rows_of
from database import UPSERT

import tailrace as pf
from tailrace import DataType, col, udf

PEOPLE = pf.from_dict({"id": [1, 2, 3], "name": ["ann", None, "cy"], "age": [30, 40, None]})
PAIR = DataType.struct({"a": DataType.int64(), "b": DataType.string()})


class Person(TypedDict):
    id: int
    greeting: str | None
    note: NotRequired[str]


def column(expression, frame=PEOPLE):
    return [value for _, value in rows_of(frame.select("id", expression))]


def returning(value, dtype, **options):
    """What comes of a function that returns `value` for its one row."""
    return column(udf(lambda _: value, return_dtype=dtype, **options)(col("id")), pf.range(1))[0]


def add(x: int, y: int = 1) -> int:
    return x + y


async def add_later(x: int) -> int:
    await asyncio.sleep(0.01 / x)
    return x + 1


def add_series(x: pd.Series) -> pd.Series:
    return x + 1


def add_array(x: "pa.Array"):
    return pc.add(x, 1)


async def add_series_later(x: pd.Series):
    return x + 1


class Adder:
    def __call__(self, x: int) -> "int":
        return x + 1


class Opened(pf.ScalarFunction):
    def open(self, function_context):
        self.step = int(function_context.get_job_parameter("step", "1"))

    def eval(self, x) -> int:
        return x + self.step


class OpenedAsync(pf.AsyncScalarFunction):
    def open(self, function_context):
        self.loop = asyncio.get_event_loop()

    async def eval(self, x) -> int:
        return await self.loop.run_in_executor(None, add, x)


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (add, None),
        (lambda x: x + 1, int),
        (lambda x: x + 1, "BIGINT"),
        (functools.partial(add, y=1), None),
        (functools.cache(add), None),
        (add_later, None),
        (add_series, int),
        (add_array, int),
        (add_series_later, int),
        (Adder, None),
        (Adder(), None),
        (Opened, None),
        (Opened(), None),
        (OpenedAsync, None),
    ],
)
def test_every_form_of_function_is_called(function, dtype):
    call = udf(function, return_dtype=dtype)(col("id"))
    assert column(call) == [2, 3, 4]
    assert PEOPLE.select(call).schema.to_dict() == {"_c0": DataType.int64()}


def test_arguments_are_columns_constants_formulas_and_other_calls():
    show = udf(lambda *values: repr(values), return_dtype=str)
    inner = udf(add)(col("id"), 10)
    assert column(show(col("name"), None, 2.5, col("id") > 1, inner, inner))[:2] == [
        "('ann', None, 2.5, False, 11, 11)",
        "(None, None, 2.5, True, 12, 12)",
    ]
    assert column(show()) == ["()"] * 3
    assert column(udf(str, return_dtype=str)(col("id"))) == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("hint", "dtype"),
    [
        (bool, DataType.bool()),
        (Optional[float], DataType.float64()),  # noqa: UP045
        (bytes | None, DataType.binary()),
        (Decimal, DataType.decimal(38, 18)),
        (time, DataType.time(6)),
        (datetime, DataType.timestamp()),
        (dict[str, list[date]], DataType.map(DataType.string(), DataType.list(DataType.date()))),
        (TypedDict("Pair", {"a": int, "b": str}), PAIR),
        ("DECIMAL(10, 2)", DataType.decimal(10, 2)),
    ],
    ids=str,
)
def test_a_hint_names_a_type(hint, dtype):
    assert udf(add, return_dtype=hint).return_dtype == dtype


EVERY_TYPE = pa.table(
    {
        "id": [1, 2, 3],
        "flag": [True, False, None],
        "small": pa.array([-128, 127, None], pa.int8()),
        "large": [2**63 - 1, -(2**63), None],
        "single": pa.array([0.1, -0.0, None], pa.float32()),
        "double": [float("inf"), 5e-324, None],
        "exact": pa.array([Decimal("1e-18"), Decimal("-1.5"), None], pa.decimal128(38, 18)),
        "text": ["", "é\0😀", None],
        "data": [b"", b"\xff\0", None],
        "day": [date.min, date.max, None],
        "clock": [time.min, time.max, None],
        "moment": [datetime(1969, 12, 31, 23, 59, 59, 1), datetime(2262, 1, 1), None],
        "instant": [datetime(2026, 1, 1, tzinfo=UTC), datetime(1900, 1, 1, tzinfo=UTC), None],
        "items": [[2**62 + 1, None], [], None],
        "entries": pa.array([{"k": 1}, {}, None], pa.map_(pa.string(), pa.int64())),
        "fields": [{"a": 2**62 + 1, "b": None}, {"a": None, "b": "x"}, {"a": 1, "b": ""}],
    }
)


@pytest.mark.parametrize("func_type", ["general", "pandas", "arrow"])
def test_every_type_comes_back_as_it_went(func_type):
    frame = pf.from_arrow(EVERY_TYPE)
    types = frame.schema.to_dict()
    same = functools.partial(udf, lambda value: value, func_type=func_type)
    calls = {name: same(return_dtype=dtype)(col(name)) for name, dtype in types.items()}
    assert frame.select(**calls).to_arrow().equals(frame.to_arrow())
    mapping = frame.map if func_type == "general" else frame.map_batches
    assert mapping(same(return_dtype=DataType.struct(types))).to_arrow().equals(frame.to_arrow())


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (np.int16(3), int, 3),
        (np.bool_(True), bool, True),
        (3, float, 3.0),
        (pd.NA, int, None),
        (pd.NaT, datetime, None),
        (bytearray(b"x"), bytes, b"x"),
        (Decimal(2) / 3, DataType.decimal(5, 2), Decimal("0.67")),
        (7, DataType.decimal(5, 2), Decimal("7.00")),
        (
            datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=-8))),
            DataType.timestamp_ltz(),
            datetime(2026, 1, 1, 8, tzinfo=UTC),
        ),
        (np.array([1, 2]), list[int], [1, 2]),
        ((1, "x"), PAIR, pf.Row(a=1, b="x")),
        ({"a": 1, "extra": 2}, PAIR, pf.Row(a=1, b=None)),
        (pf.Row(b="x", a=1), PAIR, pf.Row(a=1, b="x")),
        (namedtuple("Pair", "b a")("x", 1), PAIR, pf.Row(a=1, b="x")),  # noqa: PYI024
        (dataclasses.make_dataclass("Pair", ["b", "a"])("x", 1), PAIR, pf.Row(a=1, b="x")),
    ],
)
def test_a_result_is_read_as_its_declared_type(value, dtype, expected):
    assert exact(returning(value, dtype)) == exact(expected)


@pytest.mark.parametrize(
    ("value", "dtype", "error", "fact"),
    [
        ("1", int, TypeError, "str"),
        (1.5, int, TypeError, "float"),
        (1, bool, TypeError, "int"),
        ("1.5", float, TypeError, "str"),
        (0.1, Decimal, TypeError, "float"),
        ("ab", list[str], TypeError, "str"),
        ((1,), PAIR, TypeError, "tuple"),
        (datetime(2026, 1, 1), date, TypeError, "datetime"),
        (datetime(2026, 1, 1), DataType.timestamp_ltz(), TypeError, "without a zone"),
        (2**63, int, pf.DataError, "int64"),
        (128, DataType.int8(), pf.DataError, "int8"),
        (Decimal(1000), DataType.decimal(5, 2), pf.DataError, "decimal(5, 2)"),
        (time(0, 0, 0, 1), DataType.time(3), pf.DataError, "time(3)"),
        (None, DataType.int64().not_null(), pf.DataError, "NOT NULL"),
        ({"id": 1}, Person, ValueError, "greeting"),
    ],
)
def test_a_result_that_does_not_fit_is_refused(value, dtype, error, fact):
    with raises(error, "<lambda>", fact):
        returning(value, dtype)


@pytest.mark.parametrize(
    ("value", "dtype", "error", "fact"),
    [
        (1, int, TypeError, "Series"),
        (pd.Series([1, 2]), int, ValueError, "2 results for 1"),
        (pd.Series([1.5]), int, pf.DataError, "1.5"),
        (pd.Series(["1"]), int, TypeError, "string"),
        (pd.Series([1]), datetime, TypeError, "int64"),
        (pd.Series([datetime(2026, 1, 1)]), DataType.timestamp_ltz(), TypeError, "timestamp_ltz"),
        (pd.DataFrame({"a": [1]}), PAIR, ValueError, "'b'"),
    ],
)
def test_a_column_that_does_not_fit_is_refused(value, dtype, error, fact):
    with raises(error, "<lambda>", fact):
        returning(value, dtype, func_type="pandas")


@pytest.mark.parametrize(
    ("declare", "error", "fact"),
    [
        (lambda: udf(lambda x: -x), TypeError, "return_dtype"),
        (lambda: udf(add_series), TypeError, "return_dtype"),
        (lambda: udf(add, return_dtype=int | str), TypeError, "int | str"),
        (lambda: udf(3), TypeError, "int"),
        (lambda: udf(add, func_type="numpy"), ValueError, "numpy"),
        (lambda: udf(add, batch_size=10), ValueError, "batch_size"),
        (lambda: udf(add, concurrency=0), ValueError, "concurrency"),
        (lambda: udf(add, num_gpus=1, gpu_type="A10"), pf.UnsupportedError, "num_gpus"),
        (udf(add_series, return_dtype=int), ValueError, "argument"),
        (lambda: PEOPLE.select(udf(add)(col("aeg"))), ValueError, "'age'"),
        (lambda: PEOPLE.filter(udf(add)(col("id"))), TypeError, "condition"),
        (lambda: PEOPLE.map(add), TypeError, "struct"),
        (lambda: PEOPLE.map(add, return_dtype=DataType.struct({})), TypeError, "fields"),
        (lambda: PEOPLE.map_batches(add, return_dtype=PAIR), ValueError, "batch_format"),
        (lambda: PEOPLE.map_batches(udf(add)), ValueError, "general"),
    ],
)
def test_a_mistake_is_reported_before_any_job(declare, error, fact):
    with raises(error, fact):
        declare()


def greet(row) -> Person:
    return {"id": row["id"], "greeting": row["name"] and f"hi {row['name']}", "unused": object()}


async def greet_later(row) -> Person:
    return greet(row)


@pytest.mark.parametrize("function", [greet, greet_later, udf(greet)])
def test_map_replaces_the_columns(function):
    greeted = PEOPLE.map(function)
    assert greeted.columns == ["id", "greeting", "note"]
    assert rows_of(greeted) == [(1, "hi ann", None), (2, None, None), (3, "hi cy", None)]


def test_map_needs_every_declared_field():
    with raises(ValueError, "'b'"):
        PEOPLE.map(lambda row: {"a": 1}, return_dtype=PAIR).collect()


def test_a_vectorised_function_may_change_its_input_and_reuse_its_output():
    sizes, output = [], np.zeros(7)

    def double(columns):
        ids = columns["id"]
        sizes.append(len(ids))
        ids.iloc[:] *= 2
        output[: len(ids)] = ids
        return {"id": output[: len(ids)]}

    numbers = pf.range(100)
    dtype = DataType.struct({"id": DataType.float64()})
    doubled = numbers.map_batches(double, return_dtype=dtype, batch_format="pandas", batch_size=7)
    assert doubled.to_arrow()["id"].to_pylist() == list(range(0, 200, 2))
    assert max(sizes) == 7
    assert numbers.to_arrow()["id"].to_pylist() == list(range(100))


NOON = datetime(2026, 1, 15, 12)
INTEGERS = DataType.list(DataType.int64())


def vectorised_results(values, dtype):
    function = udf(lambda ids: [values[n] for n in ids], return_dtype=dtype, func_type="pandas")
    return pf.range(len(values)).select(x=function(col("id"))).to_arrow()["x"].to_pylist()


@pytest.mark.parametrize(
    ("error", "dtype", "values"),
    [
        (pf.DataError, INTEGERS, [[1], [1.5]]),
        (pf.DataError, INTEGERS, [np.array([1.5])]),
        (pf.DataError, DataType.struct({"n": DataType.int64()}), [(1.5,)]),
        (pf.DataError, DataType.map(DataType.string(), INTEGERS), [{"a": [1.5]}]),
        (pf.DataError, DataType.map(DataType.string(), INTEGERS), [[("a", [1.5]), ("a", [1])]]),
        (pf.DataError, DataType.list(DataType.timestamp(0)), [[NOON.replace(microsecond=1)]]),
        (pf.DataError, DataType.timestamp(), [pd.Timestamp(1_500)]),
        (TypeError, DataType.list(DataType.date()), [[NOON]]),
        (TypeError, DataType.list(DataType.timestamp()), [[5]]),
        (TypeError, DataType.date(), [NOON.date(), NOON]),
    ],
)
def test_a_vectorised_result_is_not_altered_to_fit(error, dtype, values):
    with raises(error, "<lambda>"):
        vectorised_results(values, dtype)


def test_a_nested_vectorised_result_may_be_of_any_type_that_fits():
    lists = [[1.0, float("nan")], np.array([2], np.int8), None]
    assert vectorised_results(lists, INTEGERS) == [[1, None], [2], None]
    row = DataType.struct({"at": DataType.timestamp(0), "day": DataType.date()})
    stored = vectorised_results([[("a", {"at": NOON})]], DataType.map(DataType.string(), row))
    assert stored == [[("a", {"at": NOON, "day": None})]]


def test_a_row_functions_nanoseconds_are_not_dropped():
    function = udf(lambda _: pd.Timestamp(1_500), return_dtype=datetime)
    with raises(pf.DataError, "nanoseconds"):
        pf.range(1).select(function(col("id"))).collect()


@pytest.mark.parametrize(("deterministic", "calls"), [(None, 3), (True, 3), (False, 6)])
def test_equal_calls_are_made_once_unless_the_function_forbids_it(deterministic, calls):
    seen = []
    note = udf(lambda x: seen.append(x) or x, return_dtype=int, deterministic=deterministic)
    both = PEOPLE.select(a=note(col("id")), b=note(col("id")).between(2, 3))
    assert rows_of(both) == [(1, False), (2, True), (3, True)]
    assert len(seen) == calls


def test_calls_that_only_look_alike_stay_apart():
    first, second = udf(lambda x: f"{x!r}", return_dtype=str), udf(lambda x: "", return_dtype=str)
    named = PEOPLE.select("id", **{"<lambda>(id)": col("name")})
    calls = named.select(first(1), first(1.0), first(col("id")), second(col("id")), "<lambda>(id)")
    assert tuple(calls.collect()[0]) == ("1", "1.0", "1", "", "ann")


def test_a_function_sees_only_the_rows_that_earlier_conditions_keep():
    is_short = udf(lambda name: len(name) < 3, return_dtype=bool)
    short = PEOPLE.filter(col("name").is_not_null & is_short(col("name")))
    assert rows_of(short) == [(3, "cy", None)]


def test_a_call_can_be_the_key_of_a_lookup():
    following = pf.range(2).rename({"id": "previous"})
    joined = following.join_asof(PEOPLE, left_by=udf(add)(col("previous")), right_by="id")
    assert rows_of(joined) == [(0, 1, "ann", 30), (1, 2, None, 40)]


def test_concurrency_calls_that_many_at_once_and_keeps_the_order():
    together = threading.Barrier(4, timeout=DEADLINE)

    def meet(x: int) -> int:
        together.wait()
        return x

    met = pf.range(4).select(x=udf(meet, concurrency=4)(col("id")))
    assert met.to_arrow()["x"].to_pylist() == [0, 1, 2, 3]


def test_ten_coroutines_wait_at_once():
    waiting = []

    async def count_others(x: int) -> int:
        waiting.append(x)
        await asyncio.sleep(0.001)
        others = len(waiting)
        waiting.remove(x)
        return others

    assert max(column(udf(count_others)(col("id")), pf.range(100))) == 10


def test_a_retraction_gets_the_result_that_its_row_got(db):
    tickets = itertools.count()
    ticket = udf(lambda _: next(tickets), return_dtype=int)
    stream = db.open(db.read().select("id", ticket(col("qty"))))
    stream.take(1)
    db.execute("UPDATE items SET qty = 11")
    db.execute("DELETE FROM items")
    db.drain(stream)
    assert fold(stream.seen) == bag([stream.seen[-1][1:]])


@pytest.mark.parametrize(("deterministic", "keeps_state"), [(None, True), (True, False)])
def test_a_promise_of_determinism_saves_the_state(db, capsys, deterministic, keeps_state):
    frame = db.read().select("id", udf(add, deterministic=deterministic)(col("qty")))
    frame.explain()
    assert ("state:" in capsys.readouterr().out) == keeps_state
    stream = db.open(frame)
    stream.take(1)
    db.execute("UPDATE items SET qty = 11")
    assert stream.take(2) == [("-U", 1, 11), ("+U", 1, 12)]


@pytest.mark.parametrize("deterministic", [None, True])
def test_a_function_never_gets_the_blanks_of_a_delete(db, deterministic):
    db.execute("ALTER TABLE items REPLICA IDENTITY DEFAULT")
    plus = udf(add, deterministic=deterministic)
    stream = db.open(db.read(**UPSERT).select("id", plus(col("qty"))))
    stream.take(1)
    db.execute("DELETE FROM items")
    db.drain(stream)
    assert fold(stream.seen, "UPSERT") == bag([(-1, 10)])


@pytest.mark.parametrize("mode", ["ALL", "UPSERT"])
def test_a_mapped_stream_keeps_a_table_in_step(db, mode):
    db.create_table("result", "a bigint PRIMARY KEY, b text")
    mapped = db.read(binlog_change_log_mode=mode).map(
        lambda row: {"a": row["qty"], "b": str(row["id"])}, return_dtype=PAIR
    )
    job = db.write(mapped)
    db.wait_for_rows(job, [(10, "1")])
    db.execute("UPDATE items SET qty = 11; INSERT INTO items VALUES (2, 20), (3, 30)")
    db.execute("DELETE FROM items WHERE id = 2")
    db.wait_for_rows(job, "SELECT qty::bigint, id::text FROM items")
