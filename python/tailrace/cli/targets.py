"""A location to write to: finding or making its table, and the write."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from tailrace import _native
from tailrace.cli.locations import Location, visible_files
from tailrace.cli.sources import Source
from tailrace.dataframe import DataFrame
from tailrace.datatype import DataType
from tailrace.errors import NotFoundError, SchemaError
from tailrace.expressions import lit
from tailrace.files import read_generic
from tailrace.writing import StatementSet, WriteJob, create_statement_set


def start(writes: StatementSet) -> WriteJob:
    job = writes.execute()
    assert isinstance(job, WriteJob)  # The commands refuse a cluster as the target.
    return job


class Target:
    def __init__(self, location: Location, *, may_create: bool) -> None:
        self.location = location
        self.options = dict(location.options)
        self.table: _native.TableDescription | None = None
        """None for files, and for a table that is still to be created."""
        if location.columns:
            raise ValueError("Choose the columns in the source's location, not in the target's.")
        if location.is_files:
            return
        try:
            self.table = location.describe()
        except NotFoundError as error:
            if not may_create:
                raise NotFoundError(f"{error} To create a missing table, pass --create.") from None

    @property
    def is_missing(self) -> bool:
        return self.table is None and not self.location.is_files

    @property
    def path(self) -> Path:
        """Of files."""
        return Path(self.options["path"])

    def source_from(
        self, location: Location, types: Mapping[str, DataType], condition: str = ""
    ) -> Source:
        source = Source(location, types, like=self.table)
        if self.location.connector == "hologres" and source.table.server == "PostgreSQL":
            source.read_bare_numerics_as_text(condition)
        return source

    def overlaps(self, source: Source) -> bool:
        """True if writing here would change what `source` reads."""
        if self.location.is_files and source.location.is_files:
            ours = self.path.resolve()
            theirs = Path(source.location.options["path"]).resolve()
            replaces = self.options.get("sink.mode") == "overwrite"
            return ours.is_relative_to(theirs) or (replaces and theirs.is_relative_to(ours))
        if self.table is None or {*self.table.parts}.isdisjoint(source.table.parts):
            return False
        written, read = _fixed_levels(self.location), _fixed_levels(source.location)
        return all(written[name] == read[name] for name in written.keys() & read.keys())

    def check_has_columns_of(self, source: Source) -> None:
        if self.table is None:
            return
        fold = str.lower if self.location.connector == "odps" else str
        ours = {fold(column.name) for column in self.table.columns}
        if missing := [name for name in source.names if fold(name) not in ours]:
            raise SchemaError(
                f"{self.location.label} has no column '{missing[0]}'. Add it, or choose the "
                "source's columns with ?columns=A,B."
            )

    def stage(self, frame: DataFrame, writes: StatementSet) -> None:
        """Checks the options, and leaves the write to `writes`."""
        key = self.location.primary_key or None
        if self.location.connector == "hologres":
            self.options.setdefault("sink.create-missing-partition", "true")
        if self.location.connector == "odps":
            self._check_has_named_key()
            is_keyed = self.table.primary_key if self.table else key or frame._native.has_updates
            has_mode = "sink.operation" in self.options or self.options.get("overwrite") == "true"
            if is_keyed and not has_mode:
                self.options.setdefault("enableUpsert", "true")
            key = None
        frame.write_generic(
            self.location.connector, primary_key=key, options=self.options, statement_set=writes
        )

    def create_like(self, source: Source) -> str:
        """After `stage`. Gives the statement that it ran."""
        statement = _native.create_table(*self.location.catalogue(), self._model_for(source))
        self.table = self.location.describe()
        return statement

    def check_takes(self, source: Source) -> None:
        """Writes no rows of the source's types, so that the writer makes its own checks."""
        writes = create_statement_set()
        nothing = read_generic("datagen", schema=source.schema, options={"number-of-rows": 0})
        self.stage(nothing, writes)
        start(writes)

    def has_rows(self) -> bool:
        if self.location.is_files:
            return any(visible_files(self.path))
        if self.table is None:
            return False
        connector, options = self.location.catalogue()
        options |= (
            {"maxPartitionCount": "1000000"} if connector == "odps" else {"source.binlog": "false"}
        )
        frame = read_generic(connector, schema="infer", options=options)
        return bool(frame.select(one=lit(1)).take(1))

    def _check_has_named_key(self) -> None:
        """MaxCompute's writer takes no key, and would append or go by the table's own."""
        if self.table is None or not self.location.primary_key:
            return
        named = {name.lower() for name in self.location.primary_key}
        stored = self.table.primary_key
        differing = named ^ {name.lower() for name in stored}
        if not stored or differing - {name.lower() for name in self.table.partition_columns}:
            has = f"the primary key ({', '.join(stored)})" if stored else "no primary key"
            raise SchemaError(
                f"{self.location.label} has {has}, and MaxCompute upserts only by a table's own. "
                "Leave ?primary_key= out, or name a new table and pass --create."
            )

    def _model_for(self, source: Source) -> _native.TableDescription:
        model = source.table.copy()
        model.primary_key = self.location.primary_key or model.primary_key
        if self.location.connector != "odps":
            return model
        model.partition_columns = [*self.location.partition] or model.partition_columns
        upserts = self.options.get("enableUpsert") == "true"
        if not (upserts or self.options.get("sink.operation") == "upsert"):
            model.primary_key = self.location.primary_key
        return model


def _fixed_levels(location: Location) -> dict[str, str]:
    """Those of its partition that have one value, and not a pattern or a function."""
    levels = location.partition.items()
    return {name.lower(): value for name, value in levels if value and not {"*", "("} & {*value}}
