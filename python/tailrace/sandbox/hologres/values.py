"""Converts values between PostgreSQL's binary format and the form in which Hologres stores them.

The binlog, Arrow export and binaryrow COPY carry that form: a number, bytes, or a list of either.
"""

import struct
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from tailrace.sandbox.hologres.wire import ServerError, read_values, sized, unsupported

Value = int | float | bytes | list[Any] | None

NUMERIC, CHAR, JSONB = 1700, 1042, 3802

_DAYS_TO_2000 = 10_957
_MICROSECONDS_TO_2000 = _DAYS_TO_2000 * 86_400_000_000
_FIRST_USER_OID = 16_384  # The only user type that Hologres has is roaringbitmap.


class Type(NamedTuple):
    convert: Callable[[bytes], Value]
    arrow: pa.DataType | None
    """What an export calls it, if it can be exported."""
    slot: str | None = None
    """The `struct` code of a value of fixed width."""
    element: "Type | None" = None
    restore: Callable[[Any], bytes] | None = None
    """The inverse of `convert`, if a binary row can bring the type in."""

    def read(self, data: bytes | None) -> Value:
        return None if data is None else self.convert(data)

    def write(self, value: Value) -> bytes | None:
        return None if value is None or self.restore is None else self.restore(value)


def _number(code: str, arrow: pa.DataType) -> Type:
    layout = struct.Struct(f"!{code}")
    return Type(lambda data: layout.unpack(data)[0], arrow, code, restore=layout.pack)


def _moment(code: str, arrow: pa.DataType, shift: int, divisor: int = 1) -> Type:
    def restore(since_1970: int) -> bytes:
        return struct.pack(f"!{code}", since_1970 * divisor - shift)

    return Type(partial(_since_1970, shift, divisor), arrow, code, restore=restore)


def _since_1970(shift: int, divisor: int, data: bytes) -> int:
    since_2000 = int.from_bytes(data, signed=True)
    if abs(since_2000) >= (1 << (8 * len(data) - 1)) - 1:
        raise ServerError("22008", "Hologres has no infinite dates or timestamps")
    return (since_2000 + shift) // divisor


def _time_with_zone(data: bytes) -> bytes:
    return struct.pack("<qi4x", *struct.unpack("!qi", data))


def _restore_time_with_zone(value: bytes) -> bytes:
    return struct.pack("!qi", *struct.unpack("<qi4x", value))


def _decimal(scale: int, data: bytes) -> bytes:
    count, weight, sign = struct.unpack_from("!hhH", data)
    if sign not in (0, 0x4000):
        raise ServerError("22003", "Hologres has no numeric NaN")
    digits = 0
    for group in struct.unpack_from(f"!{count}h", data, 8):
        digits = digits * 10_000 + group
    exponent = 4 * (weight + 1 - count) + scale
    unscaled: int = digits * 10 ** max(exponent, 0) // 10 ** max(-exponent, 0)
    return (-unscaled if sign else unscaled).to_bytes(16, "little", signed=True)


def _restore_decimal(scale: int, value: bytes) -> bytes:
    (value,) = struct.unpack("16s", value)
    unscaled = int.from_bytes(value, "little", signed=True)
    digits = abs(unscaled) * 10 ** (-scale % 4)
    groups = [digits // 10_000**place % 10_000 for place in reversed(range(11))]
    weight = len(groups) - 1 - (scale + 3) // 4
    return struct.pack("!hhHh11h", len(groups), weight, 0x4000 * (unscaled < 0), scale, *groups)


def _array(element: Type, data: bytes) -> list[Value]:
    dimensions = int.from_bytes(data[:4])
    if dimensions > 1:
        raise unsupported("Hologres has only arrays of one dimension")
    return [element.read(item) for item in read_values(data, 12 + 8 * dimensions)]


def _restore_array(element_oid: int, values: list[Value]) -> bytes:
    head = struct.pack("!5i", 1, None in values, element_oid, len(values), 1)
    return head + sized(map(_TYPES[element_oid].write, values))


_TEXT = Type(bytes, pa.string(), restore=bytes)
_BYTES = Type(bytes, pa.binary(), restore=bytes)
_TYPES = {
    16: _number("B", pa.uint8()),  # bool
    17: _BYTES,
    19: _TEXT,  # name
    20: _number("q", pa.int64()),
    21: _number("h", pa.int16()),
    23: _number("i", pa.int32()),
    25: _TEXT,
    114: _TEXT,  # json
    700: _number("f", pa.float32()),
    701: _number("d", pa.float64()),
    CHAR: _TEXT._replace(convert=lambda data: data.rstrip(b" ")),  # The vendor's clients pad it.
    1043: _TEXT,  # varchar
    1082: _moment("i", pa.date32(), _DAYS_TO_2000),
    1083: _number("q", pa.time64("us")),
    1114: _moment("q", pa.timestamp("us"), _MICROSECONDS_TO_2000),
    1184: _moment("q", pa.date64(), _MICROSECONDS_TO_2000, 1000),
    1266: Type(_time_with_zone, pa.binary(16), restore=_restore_time_with_zone),
    JSONB: Type(lambda data: data[1:], pa.binary()),  # After a version byte comes the text.
}
_ELEMENT_OIDS = {1000: 16, 1005: 21, 1007: 23, 1009: 25, 1015: 1043, 1016: 20, 1021: 700, 1022: 701}

# Hologres sends these in an internal form. Bytes that spell nothing keep a client from guessing.
OPAQUE = Type(lambda data: b"\xff" + bytes(byte ^ 0xA5 for byte in data), None)


def type_of(oid: int, modifier: int = -1) -> Type:
    if oid == NUMERIC and modifier >= 4:
        precision, scale = divmod(modifier - 4, 1 << 16)
        if scale <= precision <= 38:
            restore = partial(_restore_decimal, scale)
            return Type(partial(_decimal, scale), pa.decimal128(precision, scale), restore=restore)
    if oid in _ELEMENT_OIDS:
        element = _TYPES[_ELEMENT_OIDS[oid]]
        restore = partial(_restore_array, _ELEMENT_OIDS[oid])
        return Type(partial(_array, element), pa.list_(element.arrow), None, element, restore)
    return _BYTES if oid >= _FIRST_USER_OID else _TYPES.get(oid, OPAQUE)
