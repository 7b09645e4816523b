"""A location to read from: its columns, and the frame that reads them."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from tailrace import _native
from tailrace._expression import suggestion
from tailrace.cli.locations import Location
from tailrace.cli.reporting import say
from tailrace.dataframe import DataFrame
from tailrace.datatype import DataType
from tailrace.errors import SchemaError
from tailrace.files import read_generic

MODE = "source.binlog.change-log-mode"


class Source:
    def __init__(
        self,
        location: Location,
        types: Mapping[str, DataType],
        like: _native.TableDescription | None = None,
    ) -> None:
        """CSV and JSON have the columns of `like`, or else those of `types` alone."""
        self.location = location
        self._has_borrowed_columns = like is not None
        self.table = (
            _describe_files(location, types, like) if location.is_files else location.describe()
        )
        self.table.primary_key = location.primary_key or self.table.primary_key
        self._declared = {*types}
        for name, dtype in types.items():
            self.declare(name, dtype)
        if location.columns:
            self.keep(location.columns)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.table.columns]

    @property
    def schema(self) -> dict[str, DataType]:
        return {column.name: DataType(column.type) for column in self.table.columns}

    def declare(self, name: str, dtype: DataType) -> None:
        """Does nothing if there is no such column. What is read as text keeps its stored type."""

        def declared(column: _native.ColumnDescription) -> _native.ColumnDescription:
            is_required = DataType(column.type) == DataType(column.type).not_null()
            stored = column.stored_type if dtype == DataType.string() else ""
            new = dtype.not_null() if is_required else dtype
            return _native.ColumnDescription(name, new._native, stored, column.is_generated)

        self.table.columns = [
            declared(column) if column.name == name else column for column in self.table.columns
        ]

    def keep(self, names: Collection[str]) -> None:
        columns = {column.name: column for column in self.table.columns}
        for name in names:
            if name not in columns:
                hint = suggestion(name, [*columns])
                raise SchemaError(f"{self.location.label} has no column '{name}'.{hint}")
        self.table.columns = [columns[name] for name in names]
        if not {*self.table.primary_key} <= {*names}:
            self.table.primary_key = []
        self.table.partition_columns = [n for n in self.table.partition_columns if n in names]

    def read_bare_numerics_as_text(self, condition: str = "") -> None:
        """No decimal type holds every value of one, or keeps the scale that each value has.

        One that `condition` may name stays a number, or it would be compared as text.
        """
        for column in self.table.columns:
            name = re.escape(column.name.replace("`", "``"))
            is_compared = re.search(rf"(?<!\w){name}(?!\w)", condition, re.IGNORECASE)
            if column.stored_type == "numeric" and not (
                is_compared or column.name in self._declared
            ):
                self.declare(column.name, DataType.string())

    def drop_unlogged_columns(self) -> None:
        for column in self.table.columns:
            if column.is_generated and self.table.server == "PostgreSQL":
                say(
                    f"The generated column '{column.name}' is left out: its changes are not logged."
                )
                self.keep([name for name in self.names if name != column.name])

    def frame(self, defaults: Mapping[str, str], **extra: DataType) -> DataFrame:
        """`defaults` are options for PostgreSQL and Hologres. The location's own win."""
        options = dict(self.location.options)
        if self.location.connector == "hologres":
            physical = {"scan.prefer.physical-column.over.metadata-column": "true"}
            options = {**physical, **defaults, **options}
        is_lenient = options.get("json.ignore-parse-errors") == "true"
        if options.get("format") == "json" and self._has_borrowed_columns and not is_lenient:
            # Or a file with some of the columns would set the others to NULL in each stored row.
            options.setdefault("json.fail-on-missing-field", "true")
        return read_generic(
            self.location.connector,
            schema=extra | self.schema,
            primary_key=self.table.primary_key or None,
            options=options,
        )

    def check_is_endless(self, frame: DataFrame) -> None:
        remedies = {
            "hologres": "Leave binlog=false out",
            "odps": "To follow its new partitions, add ?start_partition=ds=20260428",
            "filesystem": "To follow its new files, add ?monitor_interval=10s",
        }
        if frame._native.is_bounded:
            raise ValueError(
                f"{self.location.label} has no changes to follow. "
                f"{remedies[self.location.connector]}; or use tailrace copy."
            )


def check_types_are_used(types: Collection[str], *sources: Source) -> None:
    known = [name for source in sources for name in source.names]
    for name in types:
        if name not in known:
            raise ValueError(f"--type names '{name}', which is not read.{suggestion(name, known)}")


def _describe_files(
    location: Location, types: Mapping[str, DataType], like: _native.TableDescription | None
) -> _native.TableDescription:
    if location.options["format"] == "parquet":
        frame = read_generic("filesystem", schema="infer", options=dict(location.options))
        schema = frame.schema.to_dict()
    elif like is not None:
        schema = {c.name: DataType(c.type).nullable() for c in like.columns if not c.is_generated}
    elif types:
        schema = dict(types)
        say(f"Only the columns that --type names are read: {', '.join(types)}.")
    else:
        raise ValueError(
            f"{location.label} does not say its types. Give each column with --type COLUMN TYPE, "
            "or copy it into a table that exists."
        )
    table = _native.TableDescription()
    table.columns = [
        _native.ColumnDescription(name, one._native, "", False) for name, one in schema.items()
    ]
    return table
