"""Binlog rows written by the vendor's own row writer.

Call `golden_rows()`, or run this file to get the same as lines of JSON.
"""

import json
import re
import subprocess
from functools import cache
from typing import NamedTuple

from java_programs import java

LSN, INSERT, TIME_US = 9, 5, 1_700_000_000_000_000

# A type, and two values of it. A numeric has all the digits of its scale.
EVERY_TYPE = [
    ("bool", "true", "false"),
    ("int2", "32767", "-32768"),
    ("int4", "2147483647", "-2147483648"),
    ("int8", "9223372036854775807", "-9223372036854775808"),
    ("float4", "1.5", "-Infinity"),
    ("float8", "1e300", "-0.0"),
    ("numeric(12,2)", "1234567890.12", "-1.50"),
    ("numeric(38,0)", "9" * 38, "-" + "9" * 38),
    ("numeric(38,18)", "0.000000000000000001", "-10000.000000000000000000"),
    ("date", "2024-02-29", "0001-01-01"),
    ("time", "23:59:59.999999", "00:00:00"),
    ("timetz", "12:34:56.789012+08:00", "01:02:03-03:30"),
    ("timestamp", "9999-12-31T23:59:59.999999", "1969-12-31T23:59:59.000001"),
    ("timestamptz", "2024-02-29T12:34:56.789+08:00", "1969-12-31T23:59:59.999+00:00"),
    ("text", "short", "too long for a slot: 数据 🌊"),
    ("varchar(20)", "", "exactly8"),
    ("char(5)", "abcde", "ab"),
    ("json", '{"b": 1,  "a": [null]}', "null"),
    ("jsonb", '{"a": 1, "b": "text"}', "7"),
    ("bytea", r"\x00ff80", r"\x000102030405060708"),
    ("roaringbitmap", r"\x3a30000000000000", r"\x3a3000000100000000000000100000000700"),
    ("bool[]", "{true,false,true}", "{}"),
    ("int4[]", "{1,-2,3}", "{}"),
    ("int8[]", "{9223372036854775807,-1}", "{}"),
    ("float4[]", "{1.5,-2.25}", "{}"),
    ("float8[]", "{1e300}", "{}"),
    ("text[]", '{a,"",longer than seven,数据}', "{}"),
    ("varchar[]", "{1234567,12345678}", "{}"),
]


def _with_nulls(count, element):
    return "{" + ",".join("NULL" if i % 5 == 2 else element(i) for i in range(count)) + "}"


def _wide(count):
    """With the three system fields, 54 columns need a second word of null bits."""
    cycle = [("int4", "7"), ("text", "stored after the slots"), ("text", None)]
    return [*(cycle[i % 3] for i in range(count - 1)), ("int8", None)]


CASES = {
    "every type": [(kind, first) for kind, first, _ in EVERY_TYPE],
    "every type, other values": [(kind, second) for kind, _, second in EVERY_TYPE],
    "every type, all NULL": [(kind, None) for kind, _, _ in EVERY_TYPE],
    "strings of 0 to 17 bytes": [("text", "x" * size) for size in range(18)],
    "bytes of 0 to 17 bytes": [("bytea", r"\x" + "fe" * size) for size in range(18)],
    **{
        f"arrays of {count} with NULLs": [
            ("bool[]", _with_nulls(count, lambda i: "true" if i % 2 else "false")),
            *(
                (f"{kind}[]", _with_nulls(count, str))
                for kind in ("int4", "int8", "float4", "float8")
            ),
            ("text[]", _with_nulls(count, lambda i: "y" * (1 + i % 11))),
        ]
        for count in (3, 32, 33)
    },
    "53 columns": _wide(53),
    "54 columns": _wide(54),
}


class GoldenRow(NamedTuple):
    name: str
    types: list[str]
    values: list[str | None]
    """As text that PostgreSQL can cast to the type."""
    row: bytes
    """An insert at LSN and TIME_US."""
    is_skipped_when_marked: bool
    """Whether the vendor's reader takes the row for filtered out once its first byte is 0x80."""


def _request(columns):
    fields = [("int8", LSN), ("int8", INSERT), ("int8", TIME_US)]
    for kind, value in columns:
        name = re.match(r"\w+", kind).group()
        fields.append(
            (f"_{name}" if kind.endswith("[]") else name, "NULL" if value is None else value)
        )
    return "\t".join(f"{name}\t{value}" for name, value in fields) + "\n"


@cache
def golden_rows():
    requests = "".join(map(_request, CASES.values()))
    answers = subprocess.check_output(java("GoldenRows"), input=requests, encoding="utf-8")
    rows = []
    for (name, columns), answer in zip(CASES.items(), answers.splitlines(), strict=True):
        types, values = map(list, zip(*columns, strict=True))
        row, is_skipped = answer.split("\t")
        rows.append(GoldenRow(name, types, values, bytes.fromhex(row), is_skipped == "true"))
    return rows


if __name__ == "__main__":
    for golden in golden_rows():
        print(json.dumps(golden._replace(row=golden.row.hex())._asdict()))
