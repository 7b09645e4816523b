"""Each Hologres type reads the same in a scan, a snapshot and the binlog."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from checks import bag, rows_of
from warehouse import EARLIEST, ENGINES, TRANSPORTS, by_transport

import tailrace as pf
from tailrace import DataType

T = DataType
NAN, INFINITY = float("nan"), float("inf")
TEXTS = ["", "7 bytes", "8 bytes.", 'a,"b"\n\\.', "NULL", "日本語 🦀", "x" * 3000]
MOMENTS = [datetime(1, 1, 2), datetime(1969, 12, 31, 23, 59, 59, 999000), datetime(2026, 1, 15, 8)]
BITMAP = bytes.fromhex("3a3000000100000000000000100000000700")

# The inferred type, and values that go in and come out as they are.
TYPES = {
    "bool": (T.bool(), [True, False]),
    "int2": (T.int16(), [-(2**15), 2**15 - 1]),
    "int4": (T.int32(), [-(2**31), 2**31 - 1]),
    "int8": (T.int64(), [-(2**63), 2**63 - 1]),
    "float4": (T.float32(), [1.5, -0.0, NAN, -INFINITY, 2.0**100]),
    "float8": (T.float64(), [0.1, -0.0, NAN, INFINITY, 5e-324, 1e15, 123456.789]),
    "numeric(5,2)": (T.decimal(5, 2), [Decimal("-1.50"), Decimal("999.99"), Decimal("0.00")]),
    "numeric(38,10)": (T.decimal(38, 10), [Decimal(f"-{'9' * 38}e-10"), Decimal("1e-10")]),
    "date": (T.date(), [date.min, date(1969, 12, 31), date.max]),
    "time": (T.time(6), [time.min, time(1, 2, 3, 400), time.max]),
    "timestamp": (T.timestamp(6), [*MOMENTS, datetime.max]),
    "timestamptz": (T.timestamp_ltz(3), [moment.replace(tzinfo=UTC) for moment in MOMENTS]),
    "timetz": (T.string(), ["01:02:03.5+08", "23:00:00-03:30", "00:00:00+00"]),
    "text": (T.string(), TEXTS),
    "varchar(9)": (T.string(), ["", "trail  "]),
    "char(4)": (T.string(), ["    ", "é   ", "full"]),
    "json": (T.string(), ['{"b":1,  "a":[]}', "null"]),
    "jsonb": (T.string(), ['{"a": [], "b": 1}', '"é"']),
    "bytea": (T.binary(), [b"", b"\0\xff", bytes(range(256))]),
    "roaringbitmap": (T.binary(), [BITMAP]),
    "bool[]": (T.list(T.bool()), [[], [True, None, False]]),
    "int4[]": (T.list(T.int32()), [[None], list(range(-20, 20))]),
    "int8[]": (T.list(T.int64()), [[2**63 - 1, None, -1]]),
    "float4[]": (T.list(T.float32()), [[1.5, NAN, None]]),
    "float8[]": (T.list(T.float64()), [[0.1, -INFINITY]]),
    "text[]": (T.list(T.string()), [[], [*TEXTS, None]]),
    "varchar[]": (T.list(T.string()), [["a b", "{}"]]),
}
OPAQUE = {
    "uuid": "00000000-0000-0000-0000-00000000000a",
    "interval": "1 day 02:00:00",
    "inet": "127.0.0.1/8",
    "int2[]": "{1,NULL}",
}


def create_samples(holo, samples):
    """The table `samples`, with a column for each type and a last row of NULLs."""
    columns = "".join(f', "{name}" {name}' for name in samples)
    holo.create("samples", f"id int PRIMARY KEY{columns}", shard_count=2)
    count = max(map(len, samples.values())) + 1
    padded = [values + [None] * (count - len(values)) for values in samples.values()]
    rows = list(zip(range(count), *padded, strict=True))
    for row in rows:
        holo.execute(f"INSERT INTO samples VALUES ({', '.join(['%s'] * len(row))})", row)
    return rows


@pytest.fixture
def samples(holo):
    return create_samples(holo, {name: values for name, (_, values) in TYPES.items()})


def first_rows(holo, count, **options):
    return [change[1:] for change in holo.open(holo.read("samples", **options)).take(count)]


EVERY_WAY = {
    **{name: {"binlog": False, **by_transport(name)} for name in TRANSPORTS},
    "snapshot": {},
    "binlog": EARLIEST,
}


def test_every_type_is_inferred(holo, samples):
    inferred = holo.scan("samples").schema.to_dict()
    assert inferred == {"id": T.int32().not_null()} | {name: TYPES[name][0] for name in TYPES}


@pytest.mark.parametrize(
    ("engine", "framing"), [*((engine, "legacy") for engine in ENGINES), ("4.0", "current")]
)
def test_every_type_reads_the_same_in_every_way(holo, samples, engine, framing):
    holo.switches.engine_version = engine
    holo.switches.arrow_framing = framing
    holo.switches.arrow_batch_rows = 3
    for way, options in EVERY_WAY.items():
        assert bag(first_rows(holo, len(samples), **options)) == bag(samples), way


def test_every_type_survives_being_rewound_to_before_a_change(holo, samples):
    with holo.faults.hold("^COPY", times=None):
        stream = holo.open(holo.read("samples"))
        holo.execute("DELETE FROM samples")
    assert bag(stream.take(len(samples))) == bag(("+I", *row) for row in samples)


def test_every_type_declared_as_text_is_what_the_server_prints_in_utc(holo, samples):
    schema = dict.fromkeys(["id", *TYPES], T.string())
    printed = holo.execute("SELECT * FROM samples").pgresult
    cells = [[printed.get_value(n, i) for i in range(len(schema))] for n in range(len(samples))]
    expected = [[None if cell is None else cell.decode() for cell in row] for row in cells]
    for way, options in EVERY_WAY.items():
        assert bag(first_rows(holo, len(samples), schema=schema, **options)) == bag(expected), way


def test_a_declaration_that_holds_the_values_converts_them(holo):
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    noon = datetime(2026, 1, 15, 12)
    conversions = {
        "int8": (-128, T.int8(), -128),
        "int2": (7, T.decimal(4, 2), Decimal("7.00")),
        "numeric(9,2)": (Decimal("12.00"), T.int32(), 12),
        "numeric(9,3)": (Decimal("1.500"), T.decimal(2, 1), Decimal("1.5")),
        "float4": (1.5, T.float64(), 1.5),
        "float8": (0.25, T.float32(), 0.25),
        "text": ("abc", T.fixed_size_string(3), "abc"),
        "bytea": (b"ab", T.fixed_size_binary(2), b"ab"),
        "time": (time(1, 2, 3), T.time(0), time(1, 2, 3)),
        "timestamp": (noon, T.timestamp_ltz(0), noon.replace(hour=4, tzinfo=UTC)),
        "timestamptz": (noon.replace(tzinfo=UTC), T.timestamp(6), noon.replace(hour=20)),
        "int8[]": ([1, None], T.list(T.int16()), [1, None]),
    }
    create_samples(holo, {name: [stored] for name, (stored, _, _) in conversions.items()})
    schema = {name: declared for name, (_, declared, _) in conversions.items()}
    expected = {0: tuple(value for *_, value in conversions.values()), 1: (None,) * len(schema)}
    for way, options in EVERY_WAY.items():
        rows = first_rows(holo, 2, schema={"id": T.int32()} | schema, **options)
        assert {row[0]: row[1:] for row in rows} == expected, way


@pytest.mark.parametrize(
    ("name", "value", "declared"),
    [
        ("int4", 128, T.int8()),
        ("int4", None, T.int32().not_null()),
        ("numeric(5,2)", Decimal("1.25"), T.decimal(5, 1)),
        ("numeric(5,2)", Decimal("1.25"), T.int64()),
        ("int8", 1000, T.decimal(3, 0)),
        ("float8", 1e300, T.float32()),
        ("timestamp", datetime(2026, 1, 15, 0, 0, 0, 1), T.timestamp(3)),
        ("time", time(0, 0, 0, 1000), T.time(2)),
        ("text", "long", T.fixed_size_string(3)),
        ("int4[]", [None], T.list(T.int32().not_null())),
    ],
    ids=str,
)
def test_a_value_that_its_declaration_cannot_hold_is_a_data_error(holo, name, value, declared):
    create_samples(holo, {name: [value]})
    for way in ("bulk_read", "binlog"):
        frame = holo.read("samples", schema={name: declared}, **EVERY_WAY[way])
        holo.open(frame).fails(pf.DataError, "samples", name)


def test_other_types_are_scanned_as_text_and_must_be_left_out_of_a_stream(holo):
    rows = create_samples(holo, {name: [text] for name, text in OPAQUE.items()})
    for transport in TRANSPORTS:
        assert rows_of(holo.scan("samples", **by_transport(transport))) == rows
    for name in OPAQUE:
        holo.refuses(pf.SetupError, name, "columns", table="samples", columns=["id", name])
    for projects in (False, True):
        options = {"columns": ["id"], "binlog_project_columns": projects, **EARLIEST}
        assert sorted(first_rows(holo, 2, **options)) == [(0,), (1,)]


def test_jsonb_in_its_private_form_is_refused_with_the_remedy(holo):
    setting = "hg_experimental_enable_binlog_jsonb"
    holo.execute("ALTER TABLE items ADD document jsonb")
    holo.execute(f"ALTER DATABASE sandbox SET {setting} = off")
    holo.refuses(pf.SetupError, setting)
    holo.follow_live(columns=["id"])
