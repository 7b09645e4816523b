"""A table with every type that both SDKs read and write."""

from datetime import date
from decimal import Decimal

import pyarrow as pa

_POINT = pa.struct([("at", pa.timestamp("ns", "UTC")), ("prices", pa.list_(pa.decimal128(5, 2)))])
_COLUMNS = {
    "id": ("bigint", pa.int64(), [1, 2**63 - 1]),
    "flag": ("boolean", pa.bool_(), [True, False]),
    "tiny": ("tinyint", pa.int8(), [-128, 127]),
    "small": ("smallint", pa.int16(), [-32768, 32767]),
    "regular": ("int", pa.int32(), [-(2**31), 2**31 - 1]),
    "single": ("float", pa.float32(), [1.5, -0.25]),
    "wide": ("double", pa.float64(), [0.1, -1e300]),
    "price": ("decimal(12,2)", pa.decimal128(12, 2), [Decimal("9.90"), Decimal("-0.01")]),
    "exact": ("decimal(38,18)", pa.decimal128(38, 18), [Decimal("12345678901.5"), Decimal(0)]),
    "legacy": ("decimal", pa.decimal256(54, 18), [Decimal("9" * 30), Decimal("-1e-18")]),
    "words": ("string", pa.string(), ["it's 杭州 🌊", ""]),
    "short": ("varchar(4)", pa.string(), ["杭州西湖", ""]),
    "fixed": ("char(2)", pa.string(), ["ab", "cd"]),
    "document": ("json", pa.string(), ["[1]", "{}"]),
    "bytes": ("binary", pa.binary(), [b"\xff\x00", b""]),
    "day": ("date", pa.date32(), [date(2026, 4, 28), date(1969, 12, 31)]),
    "moment": ("datetime", pa.timestamp("ms"), [1777365005123, -1000]),
    "instant": ("timestamp", pa.timestamp("ns", "UTC"), [1777365005123456789, -(10**9)]),
    "wall": ("timestamp_ntz", pa.timestamp("ns"), [1777365005000000001, 0]),
    "numbers": ("array<int>", pa.list_(pa.int32()), [[1, None], []]),
    "pairs": ("map<string,date>", pa.map_(pa.string(), pa.date32()), [[("a", None)], [("b", 7)]]),
    "point": (
        "struct<at:timestamp,prices:array<decimal(5,2)>>",
        _POINT,
        [(1, [Decimal("1.50"), None]), (None, None)],
    ),
}

TYPES = {name: declared for name, (declared, _, _) in _COLUMNS.items()}
ROWS = pa.table(
    {
        name: pa.array([*values, 3 if name == "id" else None], arrow)
        for name, (_, arrow, values) in _COLUMNS.items()
    }
)
