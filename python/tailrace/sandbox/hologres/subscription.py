"""Reads START_REPLICATION, and renders records in the way that its options ask for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from tailrace.sandbox.hologres.binlog import Binlog, Column, Record, Table
from tailrace.sandbox.hologres.filters import Filter, parse_filters
from tailrace.sandbox.hologres.rows import FILTERED_ROW, encode_row
from tailrace.sandbox.hologres.switches import Engine, Feature
from tailrace.sandbox.hologres.tokens import split
from tailrace.sandbox.hologres.values import Type, Value, type_of
from tailrace.sandbox.hologres.wire import ServerError, unsupported

_OPTIONS = {
    "table_name": Feature.SLOTLESS_BINLOG,
    "parallel_index": None,
    "batch_size": None,
    "start_lsn": None,
    "start_time": None,
    "logical_partition_column_names": Feature.LOGICAL_PARTITIONS,
    "logical_partition_values": Feature.LOGICAL_PARTITIONS,
    "projection_column_names": Feature.BINLOG_PROJECTION,
    "enable_compression": Feature.BINLOG_COMPRESSION,
    "filter_pb_str": Feature.BINLOG_FILTERS,
    "consumer_group": Feature.CONSUMER_GROUPS,
}
_SYSTEM_FIELDS = dict.fromkeys(
    ("hg_binlog_lsn", "hg_binlog_event_type", "hg_binlog_timestamp_us"), type_of(20)
)
_QUOTED = r'"(?:[^"]|"")*+"'


class Options(dict[str, str]):
    """The options of a START_REPLICATION command."""

    @classmethod
    def parse(cls, command: str, engine: Engine) -> Self:
        statements = split(command)
        if len(statements) != 1 or not (sql := statements[0]).has("start_replication slot"):
            raise unsupported("a binlog connection takes only START_REPLICATION")
        if sql[2].name != "null":
            raise unsupported("the sandbox has no replication slots: use SLOT null and table_name")
        opening = sql.find("(")
        if not sql.has("logical", 3) or opening is None or sql.closing(opening) != len(sql) - 1:
            raise ServerError("42601", "expected START_REPLICATION SLOT null LOGICAL 0/0 (options)")
        options = cls()
        for item in sql.items(opening):
            name = item[0].name
            if len(item) != 2 or not item[1].text.startswith("'"):
                raise ServerError("42601", f'option "{name}" needs one value, in single quotes')
            if name not in _OPTIONS:
                raise _invalid(f'option "{name}" is unknown')
            if (feature := _OPTIONS[name]) and not engine.has(feature):
                raise _invalid(f'option "{name}" is unknown: {engine.lacks(feature)}')
            options[name] = item[1].value
        for name in ("table_name", "parallel_index"):
            if name not in options:
                raise _invalid(f'option "{name}" is required')
        return options

    def integer(self, name: str, *, least: int, default: int = 0) -> int:
        text = self.get(name, str(default))
        if not re.fullmatch(r"[0-9]{1,19}", text) or not least <= int(text) < 1 << 63:
            raise _invalid(f'option "{name}" must be an integer from {least} on, not "{text}"')
        return int(text)

    def flag(self, name: str) -> bool:
        if self.get(name, "false") not in ("true", "false"):
            raise _invalid(f'option "{name}" must be true or false')
        return self.get(name) == "true"

    def lists(self, name: str) -> list[list[str]]:
        """Reads `"a","b";"c","d"`."""
        text = self.get(name, "")
        if not re.fullmatch(rf"{_QUOTED}(?:[,;]{_QUOTED})*", text):
            raise _invalid(f'option "{name}" must be a list of double-quoted items')
        return [
            [item[1:-1].replace('""', '"') for item in re.findall(_QUOTED, group)]
            for group in re.findall(rf"{_QUOTED}(?:,{_QUOTED})*", text)
        ]


@dataclass
class Selection:
    """Which records and columns a stream carries. Columns go by number, which a rename keeps."""

    projection: set[int] | None = None
    filters: list[tuple[int | str, Filter]] = field(default_factory=list)
    partition_columns: list[int] = field(default_factory=list)
    partitions: set[tuple[bytes | None, ...]] | None = None

    @classmethod
    async def of(cls, options: Options, table: Table, binlog: Binlog) -> Self:
        selection = cls()
        if "projection_column_names" in options:
            columns = _columns(table, options.lists("projection_column_names")[0])
            selection.projection = {column.number for column in columns}
        if "filter_pb_str" in options:
            carried = selection._carried(table)
            types = {column.name: kind for column, kind in carried} | _SYSTEM_FIELDS
            numbers = {column.name: column.number for column, _ in carried}
            filters = parse_filters(options["filter_pb_str"], types)
            selection.filters = [(numbers.get(f.column, f.column), f) for f in filters]
        if options.keys() & {"logical_partition_column_names", "logical_partition_values"}:
            await selection._choose_partitions(options, table, binlog)
        return selection

    def covers(self, record: Record) -> bool:
        """Whether a record lies in one of the chosen logical partitions."""
        partition = tuple(map(record.values.get, self.partition_columns))
        return self.partitions is None or partition in self.partitions

    def render(self, table: Table, records: Iterable[Record], *, filtered: bool) -> list[bytes]:
        """Rows in the table's current schema, however old the records are."""
        carried = self._carried(table)
        types = [*_SYSTEM_FIELDS.values(), *(kind for _, kind in carried)]
        filters = self.filters if filtered else []
        rows = []
        for record in records:
            values: dict[int | str, Value] = dict(zip(_SYSTEM_FIELDS, record[:3], strict=True))
            for column, kind in carried:
                values[column.number] = kind.read(record.values.get(column.number))
            passes = all(test.accepts(values.get(key)) for key, test in filters)
            rows.append(encode_row(types, list(values.values())) if passes else FILTERED_ROW)
        return rows

    def _carried(self, table: Table) -> list[tuple[Column, Type]]:
        return [
            (column, type_of(column.type_oid, column.modifier))
            for column in table.columns
            if self.projection is None or column.number in self.projection
        ]

    async def _choose_partitions(self, options: Options, table: Table, binlog: Binlog) -> None:
        columns = _columns(table, options.lists("logical_partition_column_names")[0])
        for column in columns:
            if column.name not in table.partition_columns:
                raise _invalid(f'"{column.name}" is not a logical partition column')
        self.partition_columns = [column.number for column in columns]
        self.partitions = set()
        for texts in options.lists("logical_partition_values"):
            if len(texts) != len(columns):
                raise _invalid(f"each logical partition needs {len(columns)} values")
            pairs = zip(texts, columns, strict=True)
            self.partitions.add(tuple([await binlog.cast(t, c.type_name) for t, c in pairs]))


def _columns(table: Table, names: list[str]) -> list[Column]:
    by_name = {column.name: column for column in table.columns}
    for name in names:
        if name not in by_name:
            raise ServerError("42703", f'column "{name}" does not exist')
    return [by_name[name] for name in names]


def _invalid(message: str) -> ServerError:
    return ServerError("22023", message)
