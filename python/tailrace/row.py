"""The rows that `DataFrame.collect` returns."""

import enum
from collections.abc import Iterator
from typing import Any


class RowKind(enum.Enum):
    INSERT = 0
    UPDATE_BEFORE = 1
    UPDATE_AFTER = 2
    DELETE = 3

    def __str__(self) -> str:
        return ("+I", "-U", "+U", "-D")[self.value]


class Row:
    """Values that can be reached by position, by name and as attributes."""

    __slots__ = ("_names", "_values")

    def __init__(self, /, *values: Any, **named: Any) -> None:
        if values and named:
            raise ValueError("Give a Row its values by position or by name, not both.")
        self._names = tuple(named)
        self._values = values or tuple(named.values())

    def get_row_kind(self) -> RowKind:
        """A finished result holds only its final rows, so this is always an insert."""
        return RowKind.INSERT

    def as_dict(self) -> dict[str, Any]:
        return dict(zip(self._names, self._values, strict=True))

    def __getitem__(self, item: int | slice | str) -> Any:
        return self.as_dict()[item] if isinstance(item, str) else self._values[item]

    def __getattr__(self, name: str) -> Any:
        if name in Row.__slots__ or name not in self._names:
            raise AttributeError(name)
        return self._values[self._names.index(name)]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Row):
            return NotImplemented
        if self._names and other._names:
            return self.as_dict() == other.as_dict()
        return self._values == other._values

    def __hash__(self) -> int:
        return hash(frozenset(self._values))

    def __repr__(self) -> str:
        labels = [f"{name}=" for name in self._names] or [""] * len(self)
        fields = (f"{label}{value!r}" for label, value in zip(labels, self._values, strict=True))
        return f"Row({', '.join(fields)})"


def rows_from_columns(names: tuple[str, ...], columns: list[list[Any]]) -> Iterator[Row]:
    for values in zip(*columns, strict=True):
        row = object.__new__(Row)
        row._names = names
        row._values = values
        yield row
