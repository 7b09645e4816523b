"""Frames of the program's own data, in every layout that it comes in."""

import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import raises

import tailrace as pf
from tailrace import DataType as T

TEXTS = ["a", None, "", "longer than twelve bytes", "a"]
LISTS = [[1, None], None, [], [2, 3], [4]]
MOMENTS = [datetime(2026, 1, 15, tzinfo=UTC), None, datetime(1960, 1, 1, tzinfo=UTC)]
ID = uuid.UUID(int=10)

LAYOUTS = [
    (pa.array(TEXTS, pa.large_string()), T.string()),
    (pa.array(TEXTS, pa.string_view()), T.string()),
    (pa.array(TEXTS).dictionary_encode(), T.string()),
    (pa.array(TEXTS).dictionary_encode(null_encoding="encode"), T.string()),
    (
        pa.DictionaryArray.from_arrays(
            pa.array([1, 0, None], pa.uint8()), pa.array(["a", "b"], pa.string_view())
        ),
        T.string(),
    ),
    (pc.run_end_encode(pa.array(["a", "a", None, "b"])), T.string()),
    (pa.array(["{}", None, "[]"], pa.json_()), T.string()),
    (pa.array([b"a", None, b"\0"], pa.binary_view()), T.binary()),
    (pa.array([255, None, 0], pa.uint8()), T.int16()),
    (pa.array([0, None, 2**32 - 1], pa.uint32()), T.int64()),
    (pa.array([0, None, 2**64 - 1], pa.uint64()), T.decimal(20, 0)),
    (pa.array([0.5, None, -2.0], pa.float32()).cast(pa.float16()), T.float32()),
    (pa.array([Decimal("1.5"), None, Decimal(-2)], pa.decimal256(9, 1)), T.decimal(9, 1)),
    (pa.array([Decimal("1.5"), None, Decimal(-2)], pa.decimal32(5, 1)), T.decimal(5, 1)),
    (pa.array([date(2026, 1, 15), None, date(1, 1, 1)], pa.date64()), T.date()),
    (pa.array([time(1), None, time(2)], pa.time32("s")), T.time(0)),
    (pa.array(MOMENTS, pa.timestamp("ns", "Asia/Shanghai")), T.timestamp_ltz(9)),
    (pa.array([True, None, False]), T.bool()),
    (pa.nulls(3), T.null()),
    (pa.array(LISTS, pa.large_list(pa.uint8())), T.list(T.int16())),
    (pa.array(LISTS, pa.list_view(pa.int32())), T.list(T.int32())),
    (pa.array(LISTS, pa.list_(pa.field("element", pa.int32()))), T.list(T.int32())),
    (pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int32(), 2)), T.list(T.int32())),
    (
        pa.array([TEXTS, None, ["b"]], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
        T.list(T.string()),
    ),
    (
        pa.array([{"a": "x"}, None, {"a": None}], pa.struct({"a": pa.large_string()})),
        T.struct({"a": T.string()}),
    ),
    (
        pa.array([[("k", 1)], None, [("l", None)]], pa.map_(pa.large_string(), pa.uint8())),
        T.map(T.string(), T.int16()),
    ),
]


@pytest.mark.parametrize(("array", "expected"), LAYOUTS, ids=[str(one.type) for one, _ in LAYOUTS])
def test_every_layout_keeps_its_values_also_sliced_and_in_chunks(array, expected):
    column = pa.chunked_array([array, array.slice(0, 0), array.slice(1), array.slice(2, 1)])
    frame = pf.from_arrow(pa.table({"x": column}))
    assert frame.schema.get_field_data_type("x") == expected
    result = frame.to_arrow()
    result.validate(full=True)
    assert result["x"].to_pylist() == column.to_pylist()


def test_sliced_and_encoded_input_is_written_right(db):
    db.create_table("result", "id int PRIMARY KEY, name text, ok bool, tags smallint[], key uuid")
    table = pa.table(
        {
            "id": pa.array(range(5), pa.uint64()),
            "name": pa.array(TEXTS).dictionary_encode(),
            "ok": [True, False, None, True, False],
            "tags": [[2**40], *LISTS[1:]],
            "key": pa.array([ID.bytes] * 5, pa.uuid()),
        }
    ).slice(1)
    db.write(pf.from_arrow(table))
    assert db.contents() == [tuple(row.values()) for row in table.to_pylist()]


def test_tables_of_other_libraries_can_be_used_again_and_again():
    for table in [pl.DataFrame({"a": ["x"], "b": [[1]]}), duckdb.sql("SELECT 'x' a, [1] b")]:
        frame = pf.from_arrow(table, schema=["name", "list"])
        assert frame.take(5) == frame.take(5) == [{"name": "x", "list": [1]}]


def reader_of(batches):
    return pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches)


def test_a_stream_is_read_as_the_job_goes_and_only_once():
    endless = reader_of(pa.record_batch({"id": range(n, n + 1000)}) for n in range(0, 2**60, 1000))
    frame = pf.from_arrow(endless)
    assert frame.take(2) == [{"id": 0}, {"id": 1}]
    with raises(pf.ContinuityError, "read_all()"):
        frame.collect()


def test_a_stream_that_fails_fails_the_job():
    def batches():
        yield pa.record_batch({"id": [1]})
        raise OSError("the disk is gone")

    with raises(pf.Error, "the disk is gone"):
        pf.from_arrow(reader_of(batches())).collect()


def test_from_pandas_drops_the_index_and_takes_a_copy():
    pdf = pd.DataFrame(
        {
            "n": [1.5, None],
            7: pd.Categorical(["a", None]),
            "i": pd.array([1, None], "Int8"),
            "t": pd.to_datetime(["2026-01-15", None]),
            "k": [1, 2],
        },
        index=["x", "y"],
    )
    frame = pf.from_pandas(pdf)
    pdf.iloc[0, 4] = 9
    assert frame.take(2) == [
        {"n": 1.5, "7": "a", "i": 1, "t": datetime(2026, 1, 15), "k": 1},
        {"n": None, "7": None, "i": None, "t": None, "k": 2},
    ]


def test_a_timestamp_keeps_its_nanoseconds():
    moments = [pd.Timestamp(1_500, tz="UTC"), None, pd.Timestamp(2_000, tz="Asia/Shanghai")]
    assert pf.from_dict({"t": moments}).to_arrow()["t"].to_pylist() == moments


def test_nested_values_are_kept_exactly():
    at = pd.Timestamp(1_500)
    rows = [{"day": date(2026, 1, 15), "at": at, "all": [at, None], "n": [0.5], "ok": True}, None]
    assert pf.from_dict({"x": rows}).to_arrow()["x"].to_pylist() == rows


def test_a_dictionary_is_decoded_in_batches_of_the_usual_size():
    column = pa.DictionaryArray.from_arrays(pa.repeat(0, 5000), ["x" * 10_000])
    decoded = pf.from_arrow(pa.table({"x": column})).to_arrow()
    assert decoded.num_rows == 5000
    assert max(batch.nbytes for batch in decoded.to_batches()) < 5_000_000


def test_records_may_be_dicts_named_tuples_or_tuples():
    class User(NamedTuple):
        id: int
        name: str | None

    expected = [{"id": 1, "name": "a"}, {"id": 2, "name": None}]
    assert pf.from_records(expected).take(5) == expected
    assert pf.from_records([User(1, "a"), User(2, None)]).take(5) == expected
    assert pf.from_records([(1, "a"), [2, None]], ["id", "name"]).take(5) == expected
    assert pf.from_records([User(1, "a")], ["name"]).take(5) == [{"name": "a"}]
    assert (
        pf.from_dict({"name": ["a", None], "x": [], "id": (1, 2)}, ["id", "name"]).take(5)
        == expected
    )


NOT_UTF8 = pa.array([b"\xff"]).view(pa.string())


@pytest.mark.parametrize(
    ("error", "fact", "make"),
    [
        (TypeError, "not an Arrow table", lambda: pf.from_arrow([1])),
        (TypeError, "stream of rows", lambda: pf.from_arrow(pa.chunked_array([[1]]))),
        (TypeError, "'x'", lambda: pf.from_arrow(pa.table({"x": pa.array([1], pa.duration("s"))}))),
        (pf.DataError, "UTF8", lambda: pf.from_arrow(pa.table({"x": NOT_UTF8}))),
        (
            ValueError,
            "used twice",
            lambda: pf.from_pandas(pd.DataFrame([[1, 2]], columns=["a", "a"])),
        ),
        (ValueError, "2 names", lambda: pf.from_arrow(pa.table({"x": [1]}), ["a", "b"])),
        (pf.UnsupportedError, "watermark", lambda: pf.from_dict({"t": [1]}, watermark=("t", "t"))),
        (ValueError, "equally long", lambda: pf.from_dict({"a": [1], "b": [1, 2]})),
        (TypeError, "list or a tuple", lambda: pf.from_dict({"a": "text"})),
        (TypeError, "'a'", lambda: pf.from_dict({"a": [1, "x"]})),
        (TypeError, "'a'", lambda: pf.from_dict({"a": [2**60 + 1, 0.5]})),
        (
            TypeError,
            "dates and naive datetimes",
            lambda: pf.from_dict({"a": [date(2026, 1, 1), datetime(2026, 1, 1, 8)]}),
        ),
        (TypeError, "with a zone", lambda: pf.from_dict({"a": [MOMENTS[0], datetime(2026, 1, 1)]})),
        (TypeError, "dates and", lambda: pf.from_dict({"a": [[date.min, datetime.max]]})),
        (TypeError, "dates and", lambda: pf.from_dict({"a": [{date.min}, {datetime.max}]})),
        (TypeError, "dates and", lambda: pf.from_dict({"a": [np.array([date.min, datetime.max])]})),
        (
            TypeError,
            "with a zone",
            lambda: pf.from_dict({"a": [{"at": datetime(2026, 1, 1)}, {"at": MOMENTS[0]}]}),
        ),
        (ValueError, "nanoseconds", lambda: pf.lit(pd.Timestamp(1_500))),
        (ValueError, "nanoseconds", lambda: pf.lit(pd.Timedelta(1_500))),
        (TypeError, "Booleans and numbers", lambda: pf.from_dict({"a": [1.5, True]})),
        (TypeError, "Booleans and numbers", lambda: pf.from_dict({"a": [2, np.True_]})),
        (ValueError, "empty", lambda: pf.from_records([])),
        (ValueError, "schema must name", lambda: pf.from_records([(1,)])),
        (ValueError, "Record 1", lambda: pf.from_records([{"a": 1}, {"a": 1, "b": 2}])),
        (ValueError, "Record 1", lambda: pf.from_records([(1,), (1, 2)], ["a"])),
        (
            pf.DataError,
            "nanoseconds",
            lambda: pf.from_arrow(pa.table({"t": pa.array([1], pa.timestamp("ns"))})).collect(),
        ),
    ],
)
def test_bad_data_is_refused_with_its_cause(error, fact, make):
    with raises(error, fact):
        make()


def test_rename_takes_a_dict_a_function_or_pairs():
    frame = pf.from_dict({"a": [1], "b": [2]})
    assert frame.rename({"a": "b", "b": "a", "other": "x"}).take(1) == [{"b": 1, "a": 2}]
    assert frame.rename_columns(str.upper).columns == ["A", "B"]
    assert frame.rename("a", "x", "b", "y").columns == ["x", "y"]
    assert frame.rename(mapping={"b": "y"}).columns == ["a", "y"]
    with raises(ValueError, "used twice"):
        frame.rename("a", "b")
    with raises(ValueError, "pairs"):
        frame.rename("a", "x", "b")
