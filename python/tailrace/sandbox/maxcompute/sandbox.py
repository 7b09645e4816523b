"""The MaxCompute sandbox as its users see it."""

import ssl
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from tailrace.sandbox import _folder, _tls
from tailrace.sandbox.maxcompute import arrow, control
from tailrace.sandbox.maxcompute.accounts import OWNER, REGION
from tailrace.sandbox.maxcompute.datatypes import Column, Row, Type
from tailrace.sandbox.maxcompute.faults import Effect, Faults
from tailrace.sandbox.maxcompute.folder import ProjectFolder
from tailrace.sandbox.maxcompute.listener import Listener
from tailrace.sandbox.maxcompute.messages import REST, TUNNEL, Request, Response
from tailrace.sandbox.maxcompute.project import PROJECT, SHARED_QUOTA
from tailrace.sandbox.maxcompute.service import Service
from tailrace.sandbox.maxcompute.switches import Switches
from tailrace.sandbox.maxcompute.tables import Partition, Table, Values, check_rows, full_name


class MaxComputeSandbox:
    """A local MaxCompute project that runs on loopback inside a `with` block.

    A table is named `orders`, or `sales.orders` in a schema. A partition is named `ds=1,hh=2`.
    Rows are given as the path of a Parquet or Arrow file, a dict of lists, or whatever
    `pyarrow.table` takes.

    Args:
        data: A folder that keeps the tables and the access key for the next run.
        port: The port of the endpoint; by default a free one.
        tls: Speak HTTPS only, with the certificate at `root_certificate`.
    """

    project = PROJECT
    region = REGION

    def __init__(
        self,
        *,
        data: str | PathLike[str] | None = None,
        port: int = 0,
        tls: bool | _tls.Certificate = False,
    ) -> None:
        self.root_certificate: Path | None = None
        self._data = None if data is None else Path(data).absolute()
        self._port = port
        self._tls = tls
        self._context: ssl.SSLContext | None = None
        self._service = Service()
        self._project = self._service.project
        self._listeners: dict[str, Listener] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._data:
                stack.enter_context(_folder.locked(self._data))
                stack.callback(setattr, self._project, "folder", None)
                self._reopen(ProjectFolder(self._data))
            certificate = self._tls
            if certificate is True:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="tailrace-tls-"))
                certificate = _tls.self_signed(Path(folder))
            if certificate:
                self._context, self.root_certificate = certificate
            stack.callback(self._stop)
            self._listen(REST, self._port)
            self._project.tunnels = dict.fromkeys(("", SHARED_QUOTA), self._listen(TUNNEL).address)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    # Connecting.

    @property
    def endpoint(self) -> str:
        return f"{self._listener(REST).url}/api"

    @property
    def tunnel_endpoint(self) -> str:
        return self._listener(TUNNEL).url

    def login(self) -> dict[str, Any]:
        """The connection arguments of `read_odps` and `write_odps`."""
        return self._login(OWNER)

    def temporary_login(self) -> dict[str, Any]:
        """The same with new STS credentials, so with a `security_token`."""
        access_id = self._project.accounts.add_temporary()
        token = self._project.accounts.keys[access_id].token
        return self._login(access_id) | {"security_token": token}

    def revoke(self, access_id: str) -> None:
        """Refuses a key from now on, as expired."""
        self._project.accounts.keys[access_id].revoked = True

    def create_quota(self, name: str) -> str:
        """Adds an exclusive resource group, and returns the endpoint of its own tunnel."""
        self._listener(REST)
        if name in (REST, TUNNEL, *self._project.tunnels):
            raise ValueError(f"the name {name!r} is taken")
        # A port outlives `reset`, as clients remember their routes.
        listener = self._listeners.get(name) or self._listen(name)
        self._project.tunnels[name] = listener.address
        return listener.url

    # Tables.

    def create_table(
        self,
        name: str,
        data: Any = None,
        *,
        types: Mapping[str, str] | None = None,
        partitioned_by: str | Sequence[str] = (),
        primary_key: str | Sequence[str] = (),
        not_null: str | Sequence[str] = (),
        transactional: bool = False,
        buckets: int = 16,
        kind: str = "MANAGED_TABLE",
    ) -> None:
        """Creates a table with the columns of `data` and then of `types`, and writes `data`.

        Args:
            types: MaxCompute types by column name. The others follow from their Arrow types.
            partitioned_by: The partition columns. One that has no type otherwise is a string.
            primary_key: Makes a Delta table, which has `buckets` buckets.
            kind: Or "EXTERNAL_TABLE" or "VIRTUAL_VIEW", neither of which can be transferred.
        """
        declared = {key.lower(): Type.parse(text) for key, text in (types or {}).items()}
        rows = None if data is None else arrow.as_table(data, declared)
        found = {
            field.name.lower(): declared.get(field.name.lower()) or arrow.infer(field.type)
            for field in ([] if rows is None else rows.schema)
        } | declared
        levels = [Column(key, found.pop(key, Type("string"))) for key in _names(partitioned_by)]
        required = {*_names(primary_key), *_names(not_null)}
        if unknown := required - found.keys():
            raise ValueError(f"{min(unknown)} is not a data column of {name}")
        columns = [Column(key, found[key], key not in required) for key in found]
        key = _names(primary_key)
        table = Table(
            full_name(name), columns, levels, key, transactional or bool(key), buckets, kind
        )
        if rows is not None:
            _write(table, rows, None, overwrite=False)
        with self._project.changing():
            if self._project.tables.setdefault(table.name, table) is not table:
                raise ValueError(f"table {name} exists already")

    def write(
        self, name: str, data: Any, *, partition: str | None = None, overwrite: bool = False
    ) -> None:
        """Appends rows, or upserts them into a Delta table, creating partitions as needed.

        Without `partition`, the rows hold their own partition columns. `overwrite` first empties
        the partitions that are written to.
        """
        with self._project.changing():
            table = self._table(name)
            types = {column.name: column.type for column in table.columns}
            _write(table, arrow.as_table(data, types), partition, overwrite=overwrite)

    def read(
        self, name: str, *, partition: str = "", timestamp_unit: str | None = "ns"
    ) -> pa.Table:
        """The rows under a partition or its leading levels, with the partition columns last.

        A column of text that is not UTF-8 comes as binary. With no `timestamp_unit`, a timestamp
        is a struct of `sec` and `nano`.
        """
        with self._project.lock:
            table = self._table(name)
            columns = [*table.columns, *table.levels]
            found = table.under(table.parse_partition(partition, complete=False))
        rows = [row + table.level_row(values) for values in found for row in found[values].rows]
        style = arrow.Style(timestamp_unit, zone="UTC")
        result = pa.table(arrow.to_batch(rows, columns, style))
        for index, column in enumerate(columns):
            try:
                result[index].validate(full=True)
            except pa.ArrowInvalid:
                values = [row[index : index + 1] for row in rows]
                raw = arrow.to_batch(values, [column], style._replace(text=pa.binary()))
                result = result.set_column(index, raw.schema[0], raw[0])
        return result

    def tables(self) -> list[str]:
        with self._project.lock:
            return sorted(self._project.tables)

    def partitions(self, name: str) -> list[str]:
        with self._project.lock:
            table = self._table(name)
            return [table.spec(values) for values in table.under(()) if values]

    def add_partition(self, name: str, partition: str) -> None:
        """Adds an empty partition, unless it exists."""
        with self._project.changing():
            table = self._table(name)
            table.partitions.setdefault(table.parse_partition(partition), Partition())

    def drop_partition(self, name: str, partition: str) -> None:
        with self._project.changing():
            table = self._table(name)
            if not partition or not table.partitions.pop(table.parse_partition(partition), None):
                raise ValueError(f"table {name} has no partition {partition!r}")

    def add_column(self, name: str, column: str, column_type: str) -> None:
        with self._project.changing():
            self._table(name).add_column(Column(column.lower(), Type.parse(column_type)))

    def drop_table(self, name: str) -> None:
        with self._project.changing():
            self._project.tables.pop(self._table(name).name).partitions.clear()

    # Switches, faults and the record.

    @property
    def switches(self) -> Switches:
        return self._project.switches

    @property
    def faults(self) -> Faults:
        return self._service.faults

    @property
    def requests(self) -> list[Request]:
        """The latest requests, oldest first, refused ones included."""
        return list(self._service.requests.copy())

    @property
    def peak_slots(self) -> int:
        """The most tunnel requests that were being answered at one time."""
        return self._service.peak_slots

    def clear_record(self) -> None:
        self._service.requests.clear()
        self._service.peak_slots = 0

    def advance_clock(self, seconds: float) -> None:
        """Ages the sessions, and the counts behind the limits on rates."""
        self._project.clock_offset += seconds

    def cut_connections(self) -> None:
        for listener in tuple(self._listeners.values()):
            listener.cut_connections()

    def reset(self) -> None:
        """Drops tables, sessions, quotas and connections; resets faults, switches and record."""
        self.cut_connections()
        for quota in self._project.tunnels.keys() - {"", SHARED_QUOTA}:
            del self._project.tunnels[quota]
        self.faults.clear()
        self.switches.reset()
        self._project.clear()
        self._project.accounts.keys[OWNER].revoked = False
        self.clear_record()

    def _login(self, access_id: str) -> dict[str, Any]:
        return {
            "endpoint": self.endpoint,
            "project": self.project,
            "access_id": access_id,
            "access_key": self._project.accounts.keys[access_id].secret,
        }

    def _table(self, name: str) -> Table:
        if table := self._project.tables.get(full_name(name)):
            return table
        raise ValueError(f"the sandbox has no table {name}")

    def _reopen(self, folder: ProjectFolder) -> None:
        saved = folder.load()
        with self._project.changing():
            self._project.folder = folder
            if saved:
                self._project.accounts.keys[OWNER].secret, tables = saved
                self._project.tables = {table.name: table for table in tables}

    def _listen(self, name: str, port: int = 0) -> Listener:
        listener = Listener(name, port, self._context, self.switches, self._serve)
        self._listeners[name] = listener
        return listener

    def _serve(self, request: Request) -> AbstractContextManager[tuple[Response, Effect]]:
        if request.path.startswith(control.PATH):
            return nullcontext((control.answer(self, request), Effect()))
        return self._service.serve(request)

    def _listener(self, name: str) -> Listener:
        if name not in self._listeners:
            raise RuntimeError("the sandbox is not running: use it inside a `with` block")
        return self._listeners[name]

    def _stop(self) -> None:
        while self._listeners:
            self._listeners.popitem()[1].close()
        self.faults.clear()


def _names(given: str | Sequence[str]) -> list[str]:
    return [name.lower() for name in ([given] if isinstance(given, str) else given)]


def _write(table: Table, data: pa.Table, partition: str | None, *, overwrite: bool) -> None:
    levels = [] if partition else table.levels
    known = {column.name for column in (*table.columns, *levels)}
    if unknown := set(_names(data.column_names)) - known:
        raise ValueError(f"{min(unknown)} is not a data column of {table.name}")
    rows = arrow.to_rows(data, table.columns)
    check_rows(rows, table.columns)

    groups: dict[Values, list[Row]] = {}
    if levels:
        by_level: defaultdict[Row, list[Row]] = defaultdict(list)
        as_text = [Column(level.name, Type("string")) for level in levels]
        for texts, row in zip(arrow.to_rows(data, as_text), rows, strict=True):
            by_level[texts].append(row)
        for texts, group in by_level.items():
            spec = table.spec(tuple((text or b"").decode() for text in texts))
            groups[table.parse_partition(spec)] = group
    else:
        groups[table.parse_partition(partition or "")] = rows
    for values, group in groups.items():
        table.append(values, group, overwrite=overwrite)
