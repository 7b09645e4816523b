"""A written value, read back by another client, is exact; or the write fails and says where."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest
from checks import bag, raises
from test_hologres_types import OPAQUE, TYPES
from test_types import MAPPING, UUID, create_samples

import tailrace as pf
from tailrace import DataType as T

ROUNDS = {"extra_options": {"sink.round-values.enabled": True}}
MOMENT = datetime(2026, 1, 15, 8, 0, 0, 123456)
NANOS = pa.array([1_500], pa.timestamp("ns"))


def as_text(db, table):
    return db.column(f"SELECT t::text FROM {table} t ORDER BY id")


@pytest.mark.parametrize("key", ["PRIMARY KEY (id)", None], ids=["upsert", "append"])
def test_every_type_is_copied_exactly_as_itself_and_as_text(db, key):
    create_samples(db, "int")
    for number, (column_type, (_, inputs)) in enumerate(MAPPING.items()):
        source = f"source{number}"
        db.execute(f"CREATE TABLE {source} (id int, reading {column_type})")
        for row in enumerate([*inputs, None]):
            db.execute(f"INSERT INTO {source} VALUES (%s, %s)", row)
        for schema in ["infer", {"id": T.int32(), "reading": T.string()}]:
            db.execute(f"CREATE TABLE result (LIKE {source} {f', {key}' if key else ''})")
            db.write(db.scan(source, schema=schema))
            # A bare numeric is read with 18 decimal places.
            shown = "trim_scale(reading)" if column_type == "numeric" else "reading"
            query = f"SELECT concat(num_nulls(reading), {shown}) FROM {{}} ORDER BY id"
            assert db.column(query.format("result")) == db.column(query.format(source)), column_type
            db.execute("DROP TABLE result")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"write_mode": "COPY_STREAM"},
        {"write_mode": "COPY_STREAM", "copy_format": "text"},
        {"write_mode": "COPY_STREAM", "copy_format": "binaryrow"},
        {"write_mode": "COPY_BULK_LOAD"},
    ],
    ids=str,
)
def test_every_hologres_type_is_copied_exactly(holo, options):
    holo.switches.engine_version = "4.1"
    samples = {name: values for name, (_, values) in TYPES.items()}
    samples |= {name: [value] for name, value in OPAQUE.items()}
    columns = "id int PRIMARY KEY" + "".join(f', "{name}" {name}' for name in samples)
    rows = [
        (n, *[[*values, None][n % (len(values) + 1)] for values in samples.values()])
        for n in range(8)
    ]
    holo.create_table("source", columns, *rows)
    holo.create_table("result", columns)
    source = pf.from_arrow(holo.scan("source").to_arrow())
    if options.get("write_mode") == "COPY_BULK_LOAD":
        holo.write(source, **options)
    else:  # Column by column, as one column's type can decide the format for all.
        for name in samples:
            holo.write(source.select("id", name), **options)
    assert as_text(holo, "result") == as_text(holo, "source")


def write_one(db, column_type, values, **options):
    create_samples(db, column_type)
    db.write(pf.from_arrow(pa.table({"id": [42], "reading": values})), "samples", **options)
    return db.value("SELECT concat(reading) FROM samples")


@pytest.mark.parametrize(
    ("column_type", "values", "stored"),
    [
        ("numeric", [2**63 - 1], "9223372036854775807"),
        ("numeric(18,6)", [Decimal("3000000000.000007")], "3000000000.000007"),
        ("numeric(6,2)", [Decimal("1.50000")], "1.50"),
        ("numeric(6,2)", [9.9], "9.90"),
        ("numeric(6,2)", ["1.2340e1"], "12.34"),
        ("numeric(5,-2)", [1200], "1200"),
        ("numeric", [1e-7], "0.0000001"),
        ("smallint", [3.0], "3"),
        ("int", [Decimal("7.00")], "7"),
        ("real", [0.1], "0.1"),
        ("float8", [Decimal("0.10")], "0.1"),
        ("text", [12], "12"),
        ("varchar(3)", ["日本語"], "日本語"),
        ("char(2)", ["a    "], "a "),
        ("uuid", ["{" + UUID.upper() + "}"], UUID),
        ("date", [datetime(2026, 1, 15)], "2026-01-15"),
        ("timestamp", [date(2026, 1, 15)], "2026-01-15 00:00:00"),
        ("timestamp", pa.array([2_000], pa.timestamp("ns")), "1970-01-01 00:00:00.000002"),
        ("timestamp", ["infinity"], "infinity"),
        ("date", ["0044-03-15 BC"], "0044-03-15 BC"),
        ("int[]", [[[1, 2], [3, None]]], "{{1,2},{3,NULL}}"),
        ("numeric(3,1)[]", [[1, 2]], "{1.0,2.0}"),
        ("int", [None], ""),
    ],
)
def test_a_value_is_converted_to_its_column(db, column_type, values, stored):
    assert write_one(db, column_type, values) == stored


@pytest.mark.parametrize(
    ("column_type", "values", "rounded"),
    [
        ("varchar(3)", ["abcdef"], None),
        ("varchar(3)", ["abc  "], None),
        ("varchar(2)[]", [["ab", "abc"]], None),
        ("bit(3)", ["1010"], None),
        ("text", ["a\0b"], None),
        ("smallint", [2**15], None),
        ("int", [float("nan")], None),
        ("int", ["seven"], None),
        ("int", [2.5], "3"),
        ("int", [Decimal("-2.5")], "-3"),
        ("numeric(4,2)", [100], None),
        ("numeric(4,2)", [Decimal("1.005")], "1.01"),
        ("numeric(4,2)", [0.1 + 0.2], "0.30"),
        ("numeric(4,2)", ["1005e-3"], "1.01"),
        ("numeric(5,-2)", [1250], "1300"),
        ("price", [Decimal("1.005")], "1.01"),
        ("score", [-1], None),
        ("real", [0.123456789012], "0.12345679"),
        ("real", [1e300], None),
        ("real", ["16777217"], "1.6777216e+07"),
        ("float8", [2**53 + 1], "9.007199254740992e+15"),
        ("date", [MOMENT], None),
        ("date", ["2026-01-15 08:00"], None),
        ("date", ["01/02/2026"], None),
        ("date", pa.array([2**31 - 1], pa.date32()), None),
        ("timestamp(3)", [MOMENT], "2026-01-15 08:00:00.123"),
        ("timestamp(0)", ["2026-01-15 08:00:00.5"], "2026-01-15 08:00:01"),
        ("timestamp", ["2026-01-15 08:00:00.1234567"], None),
        ("timestamp", NANOS, "1970-01-01 00:00:00.000002"),
        ("time(0)", [time(1, 2, 3, 400_000)], "01:02:03"),
        ("uuid", ["no uuid"], None),
        ("mood", ["glum"], None),
        ("jsonb", ["{"], None),
        ("bytea", ["text"], None),
        ("int[]", [[[1, 2], [3]]], None),
    ],
)
def test_a_value_that_would_change_is_refused_unless_rounding_is_asked_for(
    db, column_type, values, rounded
):
    with raises(pf.DataError, "samples", "'reading'", "(id) = (42)"):
        write_one(db, column_type, values, retry_sleep_step_ms=600_000)
    assert db.contents("samples") == []
    if rounded is not None:
        db.write(pf.from_arrow(pa.table({"id": [42], "reading": values})), "samples", **ROUNDS)
        assert db.value("SELECT concat(reading) FROM samples") == rounded


def test_wall_clock_times_and_instants_convert_through_the_jobs_zone(either):
    pf.config.set("table.local-time-zone", "Europe/Stockholm")
    either.create_table("result", "id int PRIMARY KEY, instant timestamptz, wall timestamp")
    noon = datetime(2026, 1, 15, 12)
    either.write(pf.from_dict({"id": [1], "instant": [noon], "wall": [noon.replace(tzinfo=UTC)]}))
    either.write(
        pf.from_dict({"id": [2], "instant": ["2026-01-15 12:00"], "wall": ["2026-01-15T12:00:00Z"]})
    )
    expected = (noon.replace(hour=11, tzinfo=UTC), noon.replace(hour=13))
    assert either.contents() == [(1, *expected), (2, *expected)]
    with raises(pf.DataError, "'instant'", "skips or repeats"):
        either.write(pf.from_dict({"id": [3], "instant": [datetime(2026, 3, 29, 2, 30)]}))


def test_hologres_keeps_only_the_milliseconds_of_an_instant(holo):
    holo.create_table("result", "id int PRIMARY KEY, at timestamptz")
    rows = pf.from_dict({"id": [1], "at": [MOMENT.replace(tzinfo=UTC)]})
    with raises(pf.DataError, "'at'", "sink.round-values.enabled"):
        holo.write(rows)
    holo.write(rows, **ROUNDS)
    assert holo.contents() == [(1, MOMENT.replace(microsecond=123_000, tzinfo=UTC))]


def test_names_and_values_stay_text(either):
    either.create_table('"My; T"', '"Order" text PRIMARY KEY, "a""b" text, "old" text, "n" text')
    texts = ["'); DROP TABLE items; --", '{"a",NULL}', "\\N", "\\.", "$1", "Connection refused"]
    for mode in ["INSERT", "COPY_BULK_LOAD_ON_CONFLICT"]:
        either.write(
            pf.from_dict(dict.fromkeys(["Order", 'a"b', "old", "n"], texts)),
            '"My; T"',
            write_mode=mode,
        )
        assert bag(either.contents('"My; T"')) == bag([(text,) * 4 for text in texts])
