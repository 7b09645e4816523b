"""Blink binary rows, and the binlog messages that carry them."""

import struct
from collections.abc import Sequence
from itertools import accumulate

import pyarrow as pa

from tailrace.sandbox.hologres.values import Type, Value

# A row that a filter dropped: the top bit of its header byte is all that a client may look at.
FILTERED_ROW = b"\x80".ljust(8, b"\0")

_INLINE = 0x80
_HEADER_BITS = 8


def encode_row(types: Sequence[Type], values: Sequence[Value]) -> bytes:
    null_bits = _null_bits(values) << _HEADER_BITS
    head = null_bits.to_bytes(_head_size(len(values)), "little")
    return _with_slots(head, types, values)


def encode_message(schema_version: int, rows: Sequence[bytes]) -> bytes:
    index_size = _aligned(8 + 4 * len(rows))
    offsets = list(accumulate(map(len, rows), initial=index_size))[:-1]
    index = _padded(struct.pack(f"<ii{len(rows)}i", 0, len(rows), *offsets))
    return b"".join([struct.pack("!qq", 0, schema_version), index, *rows])


def compress(payload: bytes) -> bytes:
    """The size, then one raw LZ4 block."""
    block: bytes = pa.compress(payload, "lz4_raw", asbytes=True)
    return struct.pack("!i", len(payload)) + block


def decode_row(types: Sequence[Type], row: bytes) -> list[Value]:
    """Raises `struct.error` if the row is too short for what it claims to hold."""
    start = _head_size(len(types))
    null_bits = int.from_bytes(_take(row, 0, start), "little") >> _HEADER_BITS
    return [
        None if null_bits >> index & 1 else _decode_slot(kind, row, start + 8 * index)
        for index, kind in enumerate(types)
    ]


def _decode_slot(kind: Type, data: bytes, at: int) -> Value:
    if kind.slot:
        number: int | float = struct.unpack_from(f"<{kind.slot}", data, at)[0]
        return number
    slot = _take(data, at, 8)
    size, offset = (slot[7] & ~_INLINE, at) if slot[7] & _INLINE else struct.unpack("<II", slot)
    value = _take(data, offset, size)
    return _decode_array(kind.element, value) if kind.element else value


def _decode_array(element: Type, data: bytes) -> list[Value]:
    (count,) = struct.unpack_from("<I", data)
    nulls = _take(data, 4, 4 * ((count + 31) // 32))
    start, width = 4 + len(nulls), struct.calcsize(element.slot or "q")
    return [
        None if nulls[i // 8] >> i % 8 & 1 else _decode_slot(element, data, start + width * i)
        for i in range(count)
    ]


def _take(data: bytes, offset: int, size: int) -> bytes:
    return bytes(struct.unpack_from(f"{size}s", data, offset)[0])


def _head_size(count: int) -> int:
    return 8 * ((count + _HEADER_BITS + 63) // 64)


def _encode_array(element: Type, values: Sequence[Value]) -> bytes:
    count = len(values)
    null_bits = _null_bits(values).to_bytes(4 * ((count + 31) // 32), "little")
    head = struct.pack("<i", count) + null_bits
    if element.slot is None:
        return _with_slots(head, [element] * count, values)
    numbers = (0 if value is None else value for value in values)
    return _padded(head + struct.pack(f"<{count}{element.slot}", *numbers))


def _with_slots(head: bytes, types: Sequence[Type], values: Sequence[Value]) -> bytes:
    """After the head, eight bytes for each value, and then whatever did not fit into them."""
    slots, overflow = [head], []
    offset = _aligned(len(head) + 8 * len(values))
    for kind, item in zip(types, values, strict=True):
        value = (
            _encode_array(kind.element, item) if kind.element and isinstance(item, list) else item
        )
        if value is None:
            slots.append(bytes(8))
        elif not isinstance(value, bytes):
            slots.append(struct.pack(f"<{kind.slot}", value).ljust(8, b"\0"))
        elif len(value) < 8:
            slots.append(struct.pack("7sB", value, _INLINE | len(value)))
        else:
            slots.append(struct.pack("<II", len(value), offset))
            overflow.append(_padded(value))
            offset += len(overflow[-1])
    return _padded(b"".join(slots)) + b"".join(overflow)


def _null_bits(values: Sequence[Value]) -> int:
    return sum(1 << index for index, value in enumerate(values) if value is None)


def _aligned(size: int) -> int:
    return (size + 7) // 8 * 8


def _padded(data: bytes) -> bytes:
    return data.ljust(_aligned(len(data)), b"\0")
