"""Folders, partitions and Parquet files that others wrote."""

import os
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import ids_of, raises, rows_of, wait_until
from every_file_type import ID_AND_NAME, MAPS, NESTED, SCALARS, T, assert_same, sample
from lake import numbered

import tailrace as pf


def put(path, table, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pq.write_table(pa.table(table), file, **options)
    return path


def damage_group(path, group, column=0):
    chunk = pq.read_metadata(path).row_group(group).column(column)
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
        file.write(b"\xff" * 16)


def test_every_type_is_read_as_declared_or_inferred(tmp_path):
    schema, table = sample(SCALARS | NESTED | MAPS)
    path = put(tmp_path / "all.parquet", table, row_group_size=3)
    assert_same(pf.read_parquet(path, schema=schema).to_arrow(), table)
    inferred = pf.read_parquet(f"file://{path}", schema="infer").to_arrow()
    assert repr(inferred.to_pylist()) == repr(table.to_pylist())


def test_other_layouts_and_types_are_brought_to_the_declared_ones(tmp_path):
    table = {
        "id": pa.array([1, 2], pa.uint8()),
        "kind": pa.array(["a", "a"]).dictionary_encode(),
        "whole": [3.0, None],
        "day": [date(2026, 1, 2), None],
        "prices": pa.array([[1], None], pa.large_list(pa.int32())),
        "point": [{"x": 1, "y": "b"}, None],
    }
    schema = {
        "id": T.int64(),
        "point": T.struct({"y": T.string().not_null()}),
        "kind": T.string(),
        "whole": T.int32(),
        "day": T.string(),
        "prices": T.list(T.decimal(3, 1)),
    }
    frame = pf.read_parquet(put(tmp_path / "a", table), schema=schema)
    assert [tuple(row.values()) for row in frame.to_arrow().to_pylist()] == [
        (1, {"y": "b"}, "a", 3, "2026-01-02", [Decimal("1.0")]),
        (2, None, "a", None, None, None),
    ]


@pytest.mark.parametrize(
    ("values", "declared", "error", "fact"),
    [
        ([300], T.int8(), pf.DataError, "Declare it int64"),
        ([1.5], T.int64(), pf.DataError, "Declare it float64"),
        (["1"], T.int64(), pf.SchemaError, "is string"),
        ([1, None], T.int64().not_null(), pf.DataError, "holds NULL"),
        (["abc"], T.fixed_size_string(2), pf.DataError, "too long"),
        ([b"\xff"], T.string(), pf.DataError, "Declare it binary"),
        ([datetime(2026, 1, 1, 0, 0, 0, 1)], T.timestamp(3), pf.DataError, "timestamp(6)"),
    ],
)
def test_a_value_is_never_changed_to_fit(tmp_path, values, declared, error, fact):
    path = put(tmp_path / "a.parquet", {"v": values})
    with raises(error, path, "'v'", fact):
        pf.read_parquet(path, schema={"v": declared}).collect()


def test_a_missing_column_is_an_error_unless_it_is_asked_to_be_null(tmp_path):
    path = put(tmp_path / "a", numbered(1))
    schema = {"id": T.int64(), "nmae": T.string()}
    with raises(pf.SchemaError, "Did you mean 'name'"):
        pf.read_parquet(path, schema=schema).collect()
    lenient = pf.read_parquet(path, schema=schema, format_options={"fail-on-missing-column": False})
    assert rows_of(lenient) == [(0, None)]


@pytest.mark.parametrize(
    ("zone", "int96", "declared", "utc", "expected"),
    [
        (None, False, T.timestamp(), None, datetime(2026, 1, 1, 12)),
        (None, False, T.timestamp_ltz(), None, datetime(2026, 1, 1, 4, tzinfo=UTC)),
        ("UTC", False, T.timestamp(), None, datetime(2026, 1, 1, 20)),
        (None, True, T.timestamp(), None, datetime(2026, 1, 1, 20)),
        (None, True, T.timestamp(), True, datetime(2026, 1, 1, 12)),
        (None, True, T.timestamp_ltz(), None, datetime(2026, 1, 1, 12, tzinfo=UTC)),
    ],
)
def test_timestamps_go_through_the_jobs_zone(tmp_path, zone, int96, declared, utc, expected):
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    noon = pa.array([datetime(2026, 1, 1, 12)], pa.timestamp("us", zone))
    path = put(tmp_path / "a", {"at": noon}, use_deprecated_int96_timestamps=int96)
    frame = pf.read_parquet(path, schema={"at": declared}, utc_timezone=utc)
    assert frame.to_arrow()["at"].to_pylist() == [expected]


@pytest.mark.parametrize("writer", ["pyarrow", "duckdb"])
def test_partitions_are_read_from_their_folders(tmp_path, writer):
    table = pa.table(
        {
            "id": [0, 1, 2],
            "city": ["a/b=c 100%", "Malmö", None],
            "day": [date(2026, 1, 2), None, date(2026, 1, 3)],
        }
    )
    if writer == "pyarrow":
        pq.write_to_dataset(table, tmp_path, ["city", "day"])
    else:
        duckdb.from_arrow(table).write_parquet(str(tmp_path), partition_by=["city", "day"])
    frame = pf.read_parquet(tmp_path, schema={"id": T.int64(), "city": T.string(), "day": T.date()})
    assert_same(frame.to_arrow(), table)
    assert frame.select("city").filter(pf.col("city") == "Malmö").to_arrow().num_rows == 1


def test_what_a_query_does_not_need_is_not_read(tmp_path):
    path = put(tmp_path / "day=1" / "a", numbered(300), row_group_size=100)
    damage_group(path, 0)
    damage_group(path, 2, column=1)
    (tmp_path / "day=2").mkdir()
    (tmp_path / "day=2" / "a").write_text("not Parquet")
    frame = pf.read_parquet(tmp_path, schema=ID_AND_NAME | {"day": T.int32()})
    first_day = frame.filter(pf.col("day") < 2)

    assert ids_of(first_day.filter(pf.col("id") >= 100).select("id")) == list(range(100, 300))
    assert ids_of(first_day.filter(pf.col("id").in_(100, 199))) == [100, 199]
    assert ids_of(first_day.filter(pf.col("id").between(100, 101))) == [100, 101]
    for needs_more in (first_day.filter(pf.col("id") >= 99), frame.filter(pf.col("id") == 100)):
        with raises(pf.DataError, "Cannot read", tmp_path):
            needs_more.select("id").collect()


def test_pruning_keeps_every_row_that_passes(tmp_path):
    names = [None, None, "a", "b", "é", "z", "z", "z"]
    table = {"id": range(8), "name": names, "real": [1.0, float("nan")] * 4}
    frame = pf.read_parquet(put(tmp_path / "a", table, row_group_size=2), schema="infer")
    whole = pf.from_arrow(pa.table(table))
    for condition in (
        "name > 'z'",
        "name <= 'a'",
        "'b' < name",
        "name <> 'z'",
        "name IS NULL",
        "id < 1 OR id > 6",
        "id NOT IN (2, 3)",
        "`real` <> 1.0",
    ):
        assert ids_of(frame.filter(condition)) == ids_of(whole.filter(condition)), condition


def test_threads_share_a_file_by_its_row_groups(tmp_path):
    path = put(tmp_path / "a", numbered(5000), row_group_size=300)
    frame = pf.read_parquet(
        path, schema=ID_AND_NAME, connector_options={"source.split-size": "5kb"}
    )
    assert ids_of(frame) == list(range(5000))


def test_hidden_empty_and_unmatched_files_are_passed_over(tmp_path):
    for first, name in enumerate(["a.parquet", "deep/b.parquet", os.fsdecode(b"caf\xe9.parquet")]):
        put(tmp_path / name, numbered(1, first))
    for name in ("_SUCCESS", ".a.crc", "notes.txt"):
        (tmp_path / name).write_text("other")
    (tmp_path / "empty.parquet").touch()
    frame = pf.read_parquet(tmp_path, schema=ID_AND_NAME, path_regex_pattern=r".*/[^n]*\.?\w*t")
    assert ids_of(frame) == [0, 1, 2]
    with raises(pf.DataError, "notes.txt", "path_regex_pattern"):
        pf.read_parquet(tmp_path, schema=ID_AND_NAME).collect()


def test_a_monitored_folder_gives_each_file_once(tmp_path, caplog):
    first = put(tmp_path / "a", numbered(1))
    frame = pf.read_parquet(tmp_path, schema=ID_AND_NAME, monitor_interval="20ms")
    with frame.iter_rows() as rows:
        assert next(rows)["id"] == 0
        put(tmp_path / ".a", numbered(2, 100)).rename(first)
        for n in (1, 2):
            put(tmp_path / ".next", numbered(1, n)).rename(tmp_path / f"file {n}")
            assert next(rows)["id"] == n
    wait_until(lambda: "has changed since it was read" in caplog.text)


def test_computed_columns_follow_the_stored_ones(tmp_path):
    path = put(tmp_path / "a", numbered(2))
    frame = pf.read_parquet(path, schema={"id": T.int64()}, computed_columns={"late": "id > 0"})
    assert rows_of(frame) == [(0, False), (1, True)]


@pytest.mark.parametrize(
    ("arguments", "error", "fact"),
    [
        ({"path": "oss://key:made-up-key@bucket/a"}, pf.UnsupportedError, "Only local paths"),
        ({"path": "file://host/a"}, pf.UnsupportedError, "Only local paths"),
        ({"path": "missing/*.parquet"}, pf.NotFoundError, "wildcard"),
        ({"path": ""}, ValueError, "'path'"),
        ({"path": 1}, TypeError, "path"),
        ({"schema": None}, ValueError, "schema"),
        ({"partition_by": "nmae"}, ValueError, "'name'"),
        ({"partition_by": "name"}, pf.SchemaError, "'name=...'"),
        ({"monitor_interval": "soon"}, ValueError, "monitor_interval"),
        ({"monitor_interval": "0s"}, ValueError, "monitor_interval"),
        ({"path_regex_pattern": "("}, ValueError, "regular expression"),
        ({"watermark": ("id", "id")}, pf.UnsupportedError, "watermark"),
        ({"format_options": {"utc-timezon": True}}, ValueError, "parquet.utc-timezone"),
        ({"connector_options": {"csv.header": True}}, ValueError, "format parquet"),
    ],
)
def test_a_bad_argument_is_named(tmp_path, arguments, error, fact):
    given = {"path": put(tmp_path / "a", numbered(1)), "schema": ID_AND_NAME} | arguments
    with raises(error, fact) as caught:
        pf.read_parquet(**given).collect()
    assert "made-up-key" not in str(caught.value)
