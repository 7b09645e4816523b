"""Column types and table schemas."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping

from tailrace import _native, _unsupported


@_unsupported.methods
class DataType:
    """A column's type, made by one of the class methods. It is nullable until `not_null()`."""

    __slots__ = ("_native",)

    def __init__(self, native: _native.DataType) -> None:
        self._native = native

    def not_null(self) -> DataType:
        return DataType(self._native.not_null())

    def nullable(self) -> DataType:
        return DataType(self._native.nullable())

    def __eq__(self, other: object) -> builtins.bool:
        return isinstance(other, DataType) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return str(self._native)

    def __repr__(self) -> str:
        return f"DataType.{self}"

    def __deepcopy__(self, memo: object) -> DataType:
        return self

    @classmethod
    def null(cls) -> DataType:
        return cls(_native.DataType.null())

    @classmethod
    def bool(cls) -> DataType:
        return cls(_native.DataType.boolean())

    @classmethod
    def int8(cls) -> DataType:
        return cls(_native.DataType.int8())

    @classmethod
    def int16(cls) -> DataType:
        return cls(_native.DataType.int16())

    @classmethod
    def int32(cls) -> DataType:
        return cls(_native.DataType.int32())

    @classmethod
    def int64(cls) -> DataType:
        return cls(_native.DataType.int64())

    @classmethod
    def float32(cls) -> DataType:
        return cls(_native.DataType.float32())

    @classmethod
    def float64(cls) -> DataType:
        return cls(_native.DataType.float64())

    @classmethod
    def decimal(cls, precision: int, scale: int) -> DataType:
        """An exact number of up to 38 digits, `scale` of them after the point."""
        return cls(_native.DataType.decimal(precision, scale))

    @classmethod
    def string(cls) -> DataType:
        return cls(_native.DataType.string())

    @classmethod
    def fixed_size_string(cls, length: int) -> DataType:
        """Text of at most `length` characters."""
        return cls(_native.DataType.fixed_size_string(length))

    @classmethod
    def binary(cls) -> DataType:
        return cls(_native.DataType.binary())

    @classmethod
    def fixed_size_binary(cls, length: int) -> DataType:
        return cls(_native.DataType.fixed_size_binary(length))

    @classmethod
    def date(cls) -> DataType:
        return cls(_native.DataType.date())

    @classmethod
    def time(cls, precision: int = 0) -> DataType:
        """A time of day, with `precision` digits after the second."""
        return cls(_native.DataType.time(precision))

    @classmethod
    def timestamp(cls, precision: int = 6) -> DataType:
        """A wall-clock reading with no time zone."""
        return cls(_native.DataType.timestamp(precision))

    @classmethod
    def timestamp_ltz(cls, precision: int = 6) -> DataType:
        """An instant."""
        return cls(_native.DataType.timestamp_ltz(precision))

    @classmethod
    def list(cls, dtype: DataType) -> DataType:
        return cls(_native.DataType.list_of(native_type(dtype)))

    @classmethod
    def map(cls, key_type: DataType, value_type: DataType) -> DataType:
        return cls(_native.DataType.map(native_type(key_type), native_type(value_type)))

    @classmethod
    def struct(cls, fields: Mapping[str, DataType] | Iterable[tuple[str, DataType]]) -> DataType:
        return cls(_native.DataType.struct(native_fields(fields)))

    bigint = int64
    boolean = bool
    row = struct


def native_type(dtype: object) -> _native.DataType:
    if not isinstance(dtype, DataType):
        raise TypeError(f"Expected a DataType, such as DataType.int64(), and got {dtype!r}.")
    return dtype._native


def native_fields(
    fields: Mapping[str, DataType] | Iterable[tuple[str, DataType]],
) -> list[_native.Field]:
    pairs = list(fields.items() if isinstance(fields, Mapping) else fields)
    if not all(isinstance(name, str) for name, _ in pairs):
        raise TypeError("Column names must be strings.")
    return [_native.Field(name, native_type(dtype)) for name, dtype in pairs]


class TableSchema:
    """The names and types of a frame's columns."""

    def __init__(self, fields: Mapping[str, DataType]) -> None:
        self._fields = dict(fields)

    def get_field_count(self) -> int:
        return len(self._fields)

    def get_field_names(self) -> list[str]:
        return list(self._fields)

    def get_field_data_types(self) -> list[DataType]:
        return list(self._fields.values())

    def get_field_name(self, field_index: int) -> str | None:
        return dict(enumerate(self._fields)).get(field_index)

    def get_field_data_type(self, field: int | str) -> DataType | None:
        name = self.get_field_name(field) if isinstance(field, int) else field
        return None if name is None else self._fields.get(name)

    def to_dict(self) -> dict[str, DataType]:
        """The schema as a reader takes it, to change a column's type and read again."""
        return dict(self._fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TableSchema) and self._pairs() == other._pairs()

    def __hash__(self) -> int:
        return hash(self._pairs())

    def __repr__(self) -> str:
        return f"TableSchema({self._fields})"

    def _pairs(self) -> tuple[tuple[str, DataType], ...]:
        return tuple(self._fields.items())
