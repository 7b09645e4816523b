"""The conditions that a client can put on the records of a binlog stream."""

import base64
import operator
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from tailrace.sandbox.hologres.rows import decode_row
from tailrace.sandbox.hologres.values import CHAR, Type, Value, type_of
from tailrace.sandbox.hologres.wire import ServerError

_COMPARISONS: dict[int, Callable[[Any, Any], bool]] = {
    1: operator.gt,
    2: operator.ge,
    3: operator.lt,
    4: operator.le,
    5: operator.eq,
    6: operator.ne,
}
_IS_NULL, _IS_NOT_NULL = 7, 8


class Filter(NamedTuple):
    column: str
    kind: Type
    operation: int
    operand: Value

    def accepts(self, value: Value) -> bool:
        if self.operation in (_IS_NULL, _IS_NOT_NULL):
            return (value is None) == (self.operation == _IS_NULL)
        if value is None or self.operand is None:
            return False
        return _COMPARISONS[self.operation](self._ordered(value), self._ordered(self.operand))

    def _ordered(self, value: Value) -> Value:
        if isinstance(value, bytes) and pa.types.is_decimal(self.kind.arrow):
            return int.from_bytes(value, "little", signed=True)
        return value


def parse_filters(text: str, types: Mapping[str, Type]) -> list[Filter]:
    """Reads `filter_pb_str`. `types` has the fields of the stream, the only ones it may name."""
    try:
        entries = [value for _, value in _fields(base64.b64decode(text, validate=True))]
        return [_filter(dict(_fields(entry)), types) for entry in entries]
    except (ValueError, LookupError, TypeError, AttributeError, struct.error):
        raise ServerError("22023", "filter_pb_str is not a valid list of filters") from None


def _filter(fields: dict[int, Any], types: Mapping[str, Type]) -> Filter:
    operation, column = fields[1], fields[2].decode()
    if column not in types:
        raise ServerError("42703", f'filter column "{column}" is not among the columns to read')
    kind = types[column]
    if operation in (_IS_NULL, _IS_NOT_NULL):
        return Filter(column, kind, operation, None)
    if operation not in _COMPARISONS or kind.element or kind.arrow is None:
        raise ServerError("22023", f'filter operator {operation} does not apply to "{column}"')
    (operand,) = decode_row([kind], fields[3])
    if isinstance(operand, bytes) and kind is type_of(CHAR):
        operand = kind.convert(operand)  # Padding does not count.
    return Filter(column, kind, operation, operand)


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """The fields of a protocol buffer that has only integers and byte strings."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, position = _varint(message, position)
        if tag & 7 == 0:
            yield tag >> 3, number
        elif tag & 7 == 2 and position + number <= len(message):
            yield tag >> 3, message[position : position + number]
            position += number
        else:
            raise ValueError("unexpected field")


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while data[position] & 0x80:
        value |= (data[position] & 0x7F) << shift
        position, shift = position + 1, shift + 7
    return value | data[position] << shift, position + 1
