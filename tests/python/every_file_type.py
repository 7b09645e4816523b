"""A table with edge values of every type, and the helpers that the tests of files share."""

import math
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa

import tailrace as pf

T = pf.DataType
ID_AND_NAME = {"id": T.int64(), "name": T.string()}

HOSTILE_TEXT = [
    "",
    " padded ",
    "007",
    "NULL",
    'say "hi", twice',
    "two\nlines\r\nand\rmore",
    "back\\slash\ttab\x00nul\x1f",
    "=1+1",
    "naïve 漢字 🙂",
]

SCALARS = {
    "flag": (T.bool(), pa.bool_(), [True, False]),
    "tiny": (T.int8(), pa.int8(), [-128, 127]),
    "small": (T.int16(), pa.int16(), [-32768, 32767]),
    "medium": (T.int32(), pa.int32(), [-(2**31), 2**31 - 1]),
    "big": (T.int64(), pa.int64(), [-(2**63), 2**63 - 1]),
    "single": (T.float32(), pa.float32(), [0.1, 3.4e38, -0.0]),
    "double": (T.float64(), pa.float64(), [0.1, 5e-324, 1e300, -0.0, math.nan, -math.inf, 100.0]),
    "money": (T.decimal(38, 10), pa.decimal128(38, 10), ["9" * 28 + ".0123456789", "-1e-10", "0"]),
    "text": (T.string(), pa.string(), HOSTILE_TEXT),
    "bytes": (T.binary(), pa.binary(), [b"", b"\x00\xff\x80"]),
    "pair": (T.fixed_size_binary(2), pa.binary(2), [b"\x00\xff"]),
    "day": (T.date(), pa.date32(), [date.min, date.max, date(1969, 12, 31)]),
    "clock": (T.time(0), pa.time32("s"), [time(0), time(23, 59, 59)]),
    "fine": (T.time(6), pa.time64("us"), [time.max, time(1, 2, 3, 400)]),
    "second": (T.timestamp(0), pa.timestamp("s"), [datetime(2026, 3, 29, 2, 30)]),
    "moment": (T.timestamp(6), pa.timestamp("us"), [datetime.min, datetime.max]),
    "instant": (
        T.timestamp_ltz(3),
        pa.timestamp("ms", "UTC"),
        [datetime(1969, 12, 31, 23, 59, 59, 120_000, UTC)],
    ),
}
NESTED = {
    "days": (T.list(T.date()), pa.list_(pa.date32()), [[], [date(2026, 1, 2), None]]),
    "point": (
        T.struct({"x": T.float64(), "tags": T.list(T.string())}),
        pa.struct({"x": pa.float64(), "tags": pa.list_(pa.string())}),
        [{"x": 1.5, "tags": ["a", None]}, {"x": None, "tags": None}],
    ),
}
MAPS = {
    "counts": (
        T.map(T.int32(), T.string()),
        pa.map_(pa.int32(), pa.string()),
        [[], [(2, "b"), (1, None)]],
    ),
}


def sample(columns):
    """The declared schema, and a table of ten rows that ends in NULLs."""
    schema, arrays = {"id": T.int64()}, {"id": pa.array(range(10))}
    for name, (declared, stored, values) in columns.items():
        given = [Decimal(value) for value in values] if name == "money" else values
        schema[name] = declared
        arrays[name] = pa.array(given + [None] * (10 - len(given)), stored)
    return schema, pa.table(arrays)


def assert_same(found, expected):
    """By their spelling, in which NaN is NaN and -0.0 is not 0.0."""
    assert found.schema.types == expected.schema.types
    by_id = sorted(found.to_pylist(), key=lambda row: row["id"])
    assert repr(by_id) == repr(expected.to_pylist())


def read_csv(path, schema=ID_AND_NAME, options=None):
    given = {"path": path, "format": "csv"} | (options or {})
    return pf.read_generic("filesystem", schema=schema, options=given)


def write_csv(frame, path, options=None):
    given = {"path": path, "format": "csv"} | (options or {})
    return frame.write_generic("filesystem", options=given)


def entries(folder):
    """All that is under a folder, hidden or not, with each file's bytes."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }
