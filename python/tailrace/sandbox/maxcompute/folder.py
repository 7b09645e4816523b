"""Keeps a project between runs: a manifest, and an Arrow file for each partition."""

import json
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import pyarrow as pa

from tailrace.errors import SetupError
from tailrace.sandbox._folder import read_manifest
from tailrace.sandbox.maxcompute import arrow
from tailrace.sandbox.maxcompute.datatypes import Column, Type
from tailrace.sandbox.maxcompute.tables import Partition, Table

# Raise this with any change to the manifest, which has the fields of Table, or to arrow.EXACT.
FORMAT = 1


class ProjectFolder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._manifest = path / "maxcompute.json"

    def load(self) -> tuple[str, list[Table]] | None:
        """The access key and tables of an earlier run, or None if the folder is new."""
        if self._manifest.exists():
            with read_manifest(self._manifest, FORMAT) as manifest:
                return manifest["access_key"], list(map(self._load_table, manifest["tables"]))
        if any(self._path.iterdir()):
            raise SetupError(f"{self._path} is not empty and holds no sandbox: choose a new folder")
        return None

    def save(self, access_key: str, tables: Iterable[Table]) -> None:
        """A crash leaves the old state or the new, as the manifest is replaced in one step."""
        described = list(map(self._save_table, tables))
        draft = self._manifest.with_suffix(".new")
        draft.touch(mode=0o600)
        draft.write_text(
            json.dumps({"format": FORMAT, "access_key": access_key, "tables": described}) + "\n"
        )
        draft.replace(self._manifest)
        current = {partition["id"] for table in described for partition in table["partitions"]}
        for file in self._path.glob("*.arrow"):
            if file.stem not in current:
                file.unlink()

    def _save_table(self, table: Table) -> dict[str, Any]:
        for partition in table.partitions.values():
            if not (file := self._file(partition.id)).exists():
                batch = arrow.to_batch(partition.rows, table.columns, arrow.EXACT)
                with pa.ipc.new_file(str(file), batch.schema) as writer:
                    writer.write(batch)
        described = {field.name: getattr(table, field.name) for field in fields(table)}
        for key in ("columns", "levels"):
            described[key] = [(name, str(kind), null) for name, kind, null in described[key]]
        described["partitions"] = [
            {"values": values, "id": part.id, "created": part.created, "modified": part.modified}
            for values, part in table.partitions.items()
        ]
        return described

    def _load_table(self, described: dict[str, Any]) -> Table:
        for key in ("columns", "levels"):
            described[key] = [
                Column(name, Type.parse(kind), null) for name, kind, null in described[key]
            ]
        partitions = {}
        for part in described["partitions"]:
            values = tuple(part.pop("values"))
            stored = pa.ipc.open_file(self._file(part["id"]).read_bytes()).read_all()
            partitions[values] = Partition(arrow.to_rows(stored, described["columns"]), **part)
        described["partitions"] = partitions
        return Table(**described)

    def _file(self, partition_id: str) -> Path:
        return self._path / f"{partition_id}.arrow"
