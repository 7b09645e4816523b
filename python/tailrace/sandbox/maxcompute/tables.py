"""Tables and partitions. Whoever changes one holds the catalogue's lock."""

import re
import secrets
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

from tailrace.sandbox.maxcompute.datatypes import INTEGER_BITS, Column, Row, Type

DEFAULT_SCHEMA = "default"
KINDS = ("MANAGED_TABLE", "EXTERNAL_TABLE", "VIRTUAL_VIEW")

Values = tuple[str, ...]
"""Names a partition, outermost level first. An unpartitioned table has the one partition ()."""

_LEVEL = re.compile(r"""\s*(\w+)\s*=\s*(['"]?)([^,/='"]+)\2\s*""")


def full_name(table: str, schema: str | None = None) -> str:
    return f"{schema or DEFAULT_SCHEMA}.{table}".lower().removeprefix(f"{DEFAULT_SCHEMA}.")


def now() -> int:
    return int(time.time())


@dataclass(frozen=True, eq=False)
class Partition:
    """Never changed, only replaced, so a session that holds one holds a snapshot."""

    rows: Sequence[Row] = ()
    created: int = field(default_factory=now)
    modified: int = field(default_factory=now)
    id: str = field(default_factory=lambda: secrets.token_hex(8))

    @cached_property
    def size(self) -> int:
        return sum(map(size_of, self.rows))


@dataclass(eq=False)
class Table:
    name: str
    columns: list[Column]
    levels: list[Column]
    primary_key: list[str]
    transactional: bool
    buckets: int
    kind: str
    schema_version: int = 0
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    created: int = field(default_factory=now)
    modified: int = field(default_factory=now)
    partitions: dict[Values, Partition] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = [column.name for column in (*self.columns, *self.levels)]
        if not re.fullmatch(r"(\w+\.)?\w+", self.name):
            raise ValueError(f"a table is named like orders or sales.orders, not {self.name!r}")
        if not self.columns or len(set(names)) < len(names):
            raise ValueError(f"table {self.name} needs a data column, and distinct column names")
        if unknown := set(self.primary_key) - {column.name for column in self.columns}:
            raise ValueError(f"the key column {min(unknown)} is not a data column of {self.name}")
        if any(
            level.type.kind not in (*INTEGER_BITS, "string", "varchar") for level in self.levels
        ):
            raise ValueError("a partition column is a string, a varchar or an integer")
        if self.kind not in KINDS or self.buckets < 1:
            raise ValueError(f"kind must be one of {KINDS}, and buckets at least 1")
        if not self.levels:
            self.partitions.setdefault((), Partition())

    def parse_partition(self, spec: str, *, complete: bool = True) -> Values:
        """Takes ds='1',hh='2', ds=1,hh=2 or ds=1/hh=2; if not `complete`, also leading levels."""
        levels = [_LEVEL.fullmatch(level) for level in re.split("[,/]", spec)] if spec else []
        given = {level[1].lower(): level[3] for level in levels if level}
        names = [level.name for level in self.levels]
        expected = names if complete else names[: len(levels)]
        if len(given) != len(levels) or given.keys() != set(expected):
            form = ",".join(f"{name}=..." for name in names)
            shape = f"has partitions like {form}" if names else "is not partitioned"
            raise ValueError(f"invalid partition spec {spec!r}: table {self.name} {shape}")
        for name, kind, _ in self.levels[: len(levels)]:
            if kind.kind in INTEGER_BITS and not re.fullmatch(r"-?\d+", given[name]):
                raise ValueError(f"invalid partition spec {spec!r}: {name} is a {kind}")
        return tuple(given[name] for name in expected)

    def spec(self, values: Values, form: str = "{}={}") -> str:
        return ",".join(map(form.format, (level.name for level in self.levels), values))

    def under(self, prefix: Values) -> dict[Values, Partition]:
        """The partitions that begin so, sorted."""
        found = sorted(self.partitions.items(), key=lambda item: item[0])
        return {values: partition for values, partition in found if values[: len(prefix)] == prefix}

    def level_row(self, values: Values) -> Row:
        return tuple(
            int(value) if level.type.kind in INTEGER_BITS else value.encode()
            for level, value in zip(self.levels, values, strict=True)
        )

    def key(self, row: Row) -> Row:
        return tuple(row[index] for index in self.key_positions)

    @cached_property
    def key_positions(self) -> list[int]:
        return list(map([column.name for column in self.columns].index, self.primary_key))

    def rows(self, values: Values) -> Sequence[Row]:
        return self.partitions[values].rows if values in self.partitions else ()

    def append(self, values: Values, rows: Iterable[Row], *, overwrite: bool = False) -> None:
        """Creates the partition if need be. In a table with a key, the last row of a key stays."""
        width = len(self.columns)  # A session may be older than the last column.
        kept = [*(() if overwrite else self.rows(values))]
        kept += (row + (None,) * (width - len(row)) for row in rows)
        if self.primary_key:
            kept = list({self.key(row): row for row in kept}.values())
        self.modified = now()
        self.partitions[values] = Partition(kept, self.partitions.get(values, Partition()).created)

    def add_column(self, column: Column) -> None:
        if any(column.name == other.name for other in (*self.columns, *self.levels)):
            raise ValueError(f"table {self.name} already has a column {column.name}")
        self.columns = [*self.columns, column]
        self.schema_version += 1
        for values, partition in tuple(self.partitions.items()):
            self.append(values, partition.rows, overwrite=True)


def check_rows(
    rows: Sequence[Row], columns: Sequence[Column], max_field_size: int = sys.maxsize
) -> None:
    for index, (name, kind, nullable) in enumerate(columns):
        values = [row[index] for row in rows if row[index] is not None]
        if not nullable and len(values) < len(rows):
            raise ValueError(f"column {name} cannot be null")
        if not _fit(values, kind, max_field_size):
            raise ValueError(f"a value of column {name} is too large for {kind}")


def _fit(values: list[Any], kind: Type, max_field_size: int) -> bool:
    if not values:
        return True
    if kind.kind in INTEGER_BITS:
        limit = 1 << INTEGER_BITS[kind.kind] - 1
        return bool(-limit <= min(values) and max(values) < limit)
    if kind.kind in ("char", "varchar"):
        return max(len(value.decode(errors="replace")) for value in values) <= kind.sizes[0]
    if kind.kind in ("string", "json", "binary"):
        return max(map(len, values)) <= max_field_size
    if kind.kind == "vector":
        return all(len(value) == kind.sizes[0] and None not in value for value in values)
    return all(
        _fit([part for part in parts if part is not None], child, max_field_size)
        for child, parts in zip(kind.children, _parts(values, kind), strict=True)
    )


def _parts(values: list[Any], kind: Type) -> Iterable[Iterable[Any]]:
    """The values of each child type."""
    if kind.kind == "struct":
        return zip(*values, strict=True)
    if kind.kind == "map":
        return chain.from_iterable(values), chain.from_iterable(map(dict.values, values))
    return [chain.from_iterable(values)] if kind.children else []


def size_of(value: Any) -> int:
    """Roughly the bytes that a value or a row takes up."""
    if isinstance(value, bytes):
        return len(value) + 1
    if isinstance(value, dict):
        return sum(map(size_of, value.items()))
    return sum(map(size_of, value)) if isinstance(value, list | tuple) else 8
