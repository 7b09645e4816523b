"""MaxCompute's values in tailrace, and between it and the vendor's two SDKs."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from checks import raises, rows_of
from every_type import ROWS, TYPES
from odps_clients import JavaSdk, PyOdps

import tailrace as pf

T = pf.DataType
# What tailrace infers differs from what the sandbox gives only in these.
INFERRED = {"legacy": pa.decimal128(38, 18), "moment": pa.timestamp("ms", "UTC")}
SAMPLE = ROWS.set_column(
    ROWS.column_names.index("legacy"),
    "legacy",
    pa.array([Decimal("9" * 20), Decimal("-1e-18"), None], ROWS["legacy"].type),
)
OURS = SAMPLE.cast(pa.schema((one.name, INFERRED.get(one.name, one.type)) for one in SAMPLE.schema))


@pytest.fixture(scope="module")
def java():
    with JavaSdk() as sdk:
        yield sdk


@pytest.fixture(params=["pyodps", "java"])
def vendor(request, odps):
    odps.create_table("every", types=TYPES)
    connect = request.getfixturevalue("java").connect if request.param == "java" else PyOdps
    return connect(odps.sandbox)


@pytest.mark.parametrize("algorithm", ["RAW", "ZLIB", "SNAPPY"])
def test_what_an_sdk_wrote_is_read(odps, vendor, algorithm):
    vendor.write("every", SAMPLE, compression=algorithm)
    assert odps.scan("every", compress_algorithm=algorithm).to_arrow() == OURS


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("algorithm", ["RAW", "ZLIB", "SNAPPY"])
def test_an_sdk_reads_what_was_written(odps, vendor, algorithm, stream):
    odps.save(OURS, "every", compress_algorithm=algorithm, use_stream_tunnel=stream)
    assert vendor.read("every") == SAMPLE


def test_a_slice_of_every_type_is_written(odps):
    odps.create_table("every", types=TYPES)
    odps.save(OURS.slice(1), "every")
    assert odps.read("every") == SAMPLE.slice(1)


def test_the_storage_api_gives_the_same_values(odps):
    odps.create_table("every", SAMPLE, types=TYPES)
    columns = [name for name in TYPES if name != "document"]  # It has no JSON.
    assert odps.scan("every", columns=columns, use_arrow=True).to_arrow() == OURS.select(columns)


def test_anything_can_be_read_as_text(odps):
    odps.create_table(
        "every", ROWS.drop_columns("bytes"), types={k: TYPES[k] for k in TYPES if k != "bytes"}
    )
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    schema = {name: T.string() for name in TYPES if name != "bytes"}
    first, second, _ = (row.as_dict() for row in odps.scan("every", schema=schema).collect())
    assert first | {"words": ""} == {
        "id": "1", "flag": "true", "tiny": "-128", "small": "-32768", "regular": "-2147483648",
        "single": "1.5", "wide": "0.1", "price": "9.90", "exact": "12345678901.500000000000000000",
        "legacy": "9" * 30 + "." + "0" * 18, "words": "", "short": "杭州西湖", "fixed": "ab",
        "document": "[1]", "day": "2026-04-28", "moment": "2026-04-28 16:30:05.123",
        "instant": "2026-04-28 16:30:05.123456789", "wall": "2026-04-28 08:30:05.000000001",
        "numbers": "[1,null]", "pairs": '{"a":null}',
        "point": '{"at":"1970-01-01 08:00:00.000000001","prices":[1.50,null]}',
    }  # fmt: skip
    assert (second["legacy"], second["moment"]) == ("-0.000000000000000001", "1970-01-01 07:59:59")


def test_nested_values_become_rows_dicts_and_lists(odps):
    point = {"at": datetime(1970, 1, 1, tzinfo=UTC), "prices": [Decimal("1.50"), None]}
    points = pa.array([point, {}, None], ROWS["point"].type)
    odps.create_table("nested", {"pairs": ROWS["pairs"], "point": points})
    frame = odps.scan("nested")
    expected = [
        ({"a": None}, pf.Row(**point)),
        ({"b": date(1970, 1, 8)}, pf.Row(None, None)),
        (None, None),
    ]
    rows = frame.collect()
    assert list(map(tuple, rows)) == expected
    assert rows[0].point.prices[0] == Decimal("1.50")
    assert [tuple(row.values()) for row in frame.iter_rows()] == expected
    assert list(frame.to_pandas().itertuples(index=False, name=None)) == expected


@pytest.mark.parametrize("use_arrow", [False, True])
@pytest.mark.parametrize("zone", ["UTC", "Asia/Shanghai"])
def test_old_times_are_the_same_in_every_zone(odps, zone, use_arrow):
    pf.config.set("table.local-time-zone", zone)
    times = [datetime(year, 1, 1, 0, 0, 0, 999_000, UTC) for year in (1, 1900, 1920, 1966, 9999)]
    rows = pa.table({"at": pa.array(times, pa.timestamp("ms", "UTC"))})
    rows = rows.append_column("exact", rows["at"].cast(pa.timestamp("us", "UTC")))
    odps.create_table("old", types={"at": "datetime", "exact": "timestamp"})
    odps.save(rows, "old")
    schema = {"at": T.timestamp_ltz(3), "exact": T.timestamp_ltz(6)}
    assert rows_of(odps.scan("old", schema=schema, use_arrow=use_arrow)) == [(t, t) for t in times]
    assert odps.read("old", timestamp_unit="us")["exact"] == rows["exact"]
    with raises(pf.DataError, "'exact'", "0001-01-01", "precision of 6"):
        odps.scan("old").collect()


def test_the_storage_api_warns_that_it_drops_nanoseconds(odps, caplog):
    odps.create_table("fine", {"at": pa.array([1001], pa.timestamp("ns", "UTC"))})
    odps.scan("fine", use_arrow=True).to_arrow()
    assert "microsecond" not in caplog.text
    odps.scan("fine", use_arrow=True, schema={"at": T.timestamp_ltz(6)}).to_arrow()
    assert "digits below a microsecond from the column 'at'" in caplog.text


def test_a_wall_clock_time_goes_through_the_jobs_zone_both_ways(odps):
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    odps.create_table("times", types={"at": "datetime"})
    times = [datetime(1966, 5, 1, 8), datetime(2026, 4, 28, 8)]
    odps.save({"at": times}, "times")
    assert odps.read("times")["at"].to_pylist() == [time.replace(hour=0) for time in times]
    assert rows_of(odps.scan("times", schema={"at": T.timestamp(3)})) == [(t,) for t in times]


@pytest.mark.parametrize("use_arrow", [False, True])
def test_text_that_is_not_utf8_can_be_read_as_binary(odps, use_arrow):
    odps.create_table("raw", {"text": ["é".encode(), b"\xff"]}, types={"text": "string"})
    with raises(pf.DataError, "'text'", ".raw", "UTF-8", "binary()"):
        odps.scan("raw", use_arrow=use_arrow).collect()
    frame = odps.scan("raw", schema={"text": T.binary()}, use_arrow=use_arrow)
    assert rows_of(frame) == [("é".encode(),), (b"\xff",)]
    odps.save(frame, "raw")
    assert odps.read("raw")["text"].to_pylist()[2:] == ["é".encode(), b"\xff"]


@pytest.mark.parametrize("use_arrow", [False, True])
def test_a_declaration_fits_each_value_or_names_one_that_does(odps, use_arrow):
    odps.create_table("every", SAMPLE, types=TYPES)

    def first(column, declared):
        return odps.scan("every", schema={column: declared}, use_arrow=use_arrow).collect()[0][0]

    assert first("tiny", T.decimal(5, 1)) == Decimal("-128.0")
    assert first("exact", T.decimal(12, 1)) == Decimal("12345678901.5")
    assert first("single", T.float64()) == 1.5
    assert first("numbers", T.list(T.int8())) == [1, None]
    for column, declared, facts in [
        ("id", T.int32(), [2**63 - 1, "int64()"]),
        ("price", T.decimal(12, 1), ["-0.01", "decimal(12, 2)"]),
        ("price", T.decimal(2, 2), ["9.90"]),
        ("wide", T.float32(), ["0.1", "float64()"]),
        ("moment", T.timestamp(2), [".123", "timestamp_ltz(3)"]),
        ("short", T.fixed_size_string(3), ["string()"]),
        ("flag", T.bool().not_null(), ["NULL", "not_null()"]),
        ("numbers", T.list(T.int32().not_null()), ["NULL"]),
    ]:
        with raises(pf.DataError, f"'{column}'", *facts):
            first(column, declared)
    with raises(pf.SchemaError, "'words'", "int64()", "Declare it as string()"):
        first("words", T.int64())


@pytest.mark.parametrize(
    ("stored", "values", "error", "fact"),
    [
        ("tinyint", [128], pf.DataError, "128"),
        ("decimal(4,1)", [Decimal("0.25")], pf.DataError, "0.25"),
        ("varchar(2)", ["abc"], pf.DataError, "length"),
        ("datetime", [datetime(2026, 1, 1, 0, 0, 0, 1)], pf.DataError, ".000001"),
        ("bigint", ["1"], pf.SchemaError, "int64()"),
    ],
)
def test_a_write_never_alters_a_value(odps, stored, values, error, fact):
    odps.create_table("narrow", types={"value": stored})
    with raises(error, "'value'", stored, fact):
        odps.save({"value": values}, "narrow")
    assert not odps.read("narrow")
