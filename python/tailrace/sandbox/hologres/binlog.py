"""The binlog of one database, read through one PostgreSQL backend for all of its streams."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tailrace.sandbox.hologres.backend import Backend, Rows, open_backend
from tailrace.sandbox.hologres.storage import as_administrator
from tailrace.sandbox.hologres.wire import Message, ServerError, read_values

T = TypeVar("T")

_POLL_SECONDS = 0.02
# Whatever ALTER DATABASE has set for clients must not apply to the shared backend.
_OWN_SETTINGS = {
    "application_name": "sandbox binlog",
    "default_transaction_read_only": "off",
    "search_path": "public",
    "statement_timeout": "0",
}


class Column(NamedTuple):
    number: int
    name: str
    type_oid: int
    modifier: int
    type_name: str


class Table(NamedTuple):
    """A logged table, as of the last time that changes were published."""

    id: int
    schema_version: int
    shard_count: int
    columns: list[Column]
    partition_columns: list[str]
    last_lsns: dict[int, int]


class Record(NamedTuple):
    lsn: int
    event: int
    time_us: int
    is_upsert: bool
    values: dict[int, bytes | None]
    """By column number, in PostgreSQL's binary format. A column added since has no entry."""


@dataclass(eq=False)
class Cursor:
    """A place in the log of one shard."""

    table_id: int
    shard: int
    lsn: int
    """The last LSN that has been passed."""
    earliest_us: int = 0
    stirred: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when there is something new to read, or the table is gone."""


class Binlog:
    def __init__(self, backend: Backend) -> None:
        self.complete_until_us = 0
        """No record that is still to be published will be older than this."""
        self._backend = backend
        self._turn = asyncio.Lock()
        self._tables: dict[int, Table] = {}
        self._cursors: set[Cursor] = set()
        self._failure: ServerError | None = None
        self._poller = asyncio.create_task(self._poll())

    @property
    def greeting(self) -> list[Message]:
        return self._backend.greeting

    @property
    def is_broken(self) -> bool:
        return self._failure is not None

    def close(self) -> None:
        self._poller.cancel()
        self._backend.close()

    async def publish(self) -> None:
        """Gives every committed change its LSN, and wakes the cursors that it concerns."""
        await _to_completion(self._publish())

    async def expire(self, table: str, before: datetime) -> None:
        await self.publish()
        await self._query("CALL sandbox.expire($1, $2)", table, before.isoformat())

    async def find(self, name: str, role: str) -> int:
        """The id of a table whose log the role may read."""
        ((table_id,),) = await self._query("SELECT sandbox.logged_table($1, $2)", name, role)
        return _integer(table_id)

    async def cast(self, text: str, type_name: str) -> bytes | None:
        """A value in binary format. The name of the type must come from the catalogue."""
        ((value,),) = await self._query(f"SELECT $1::text::{type_name}", text)
        return value

    @contextmanager
    def following(self, cursor: Cursor) -> Iterator[None]:
        self._cursors.add(cursor)
        try:
            yield
        finally:
            self._cursors.remove(cursor)

    def table(self, cursor: Cursor) -> Table | None:
        """The cursor's table, unless it was rebuilt, was dropped or is no longer logged."""
        if self._failure:
            raise self._failure
        return self._tables.get(cursor.table_id)

    def is_behind(self, cursor: Cursor) -> bool:
        table = self._tables.get(cursor.table_id)
        return table is not None and table.last_lsns.get(cursor.shard, 0) > cursor.lsn

    async def read(self, cursor: Cursor, limit: int) -> list[Record]:
        """The next records, which the cursor then has passed."""
        last_lsn = self._tables[cursor.table_id].last_lsns[cursor.shard]
        place = cursor.table_id, cursor.shard, cursor.lsn, cursor.earliest_us, limit
        rows = await self._query("SELECT * FROM sandbox.read($1, $2, $3, $4, $5)", *place)
        records = [_record(*row) for row in rows]
        cursor.lsn = records[-1].lsn if records else last_lsn
        return records

    async def _poll(self) -> None:
        try:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                if self._cursors:
                    await self.publish()
        except ServerError as error:
            self._failure = error
            for cursor in self._cursors:
                cursor.stirred.set()

    async def _publish(self) -> None:
        # One turn for both, so that no record is ever read before its table's schema is.
        async with self._turn:
            ((now,),) = await self._ask("SELECT sandbox.publish($1)", self.complete_until_us)
            ids = json.dumps(list({cursor.table_id for cursor in self._cursors}))
            rows = await self._ask("SELECT sandbox.describe($1)", ids)
            self._tables = {table.id: table for table in (_table(*row) for row in rows)}
            self.complete_until_us = _integer(now)
        for cursor in self._cursors:
            if self.is_behind(cursor) or cursor.table_id not in self._tables:
                cursor.stirred.set()

    async def _query(self, sql: str, *parameters: object) -> Rows:
        async def in_turn() -> Rows:
            async with self._turn:
                return await self._ask(sql, *parameters)

        return await _to_completion(in_turn())

    async def _ask(self, sql: str, *parameters: object) -> Rows:
        try:
            return await self._backend.query(sql, *parameters)
        except OSError:
            self._failure = ServerError("08006", "the sandbox lost its connection to the binlog")
            raise self._failure from None


class Binlogs:
    """Keeps a database's binlog open just while it is in use, so that it can be dropped."""

    def __init__(self, socket: Path) -> None:
        self._socket = socket
        self._opening = asyncio.Lock()
        self._open: dict[str, Binlog] = {}
        self._users: Counter[Binlog] = Counter()

    @asynccontextmanager
    async def open(self, database: str) -> AsyncIterator[Binlog]:
        async with self._opening:
            binlog = self._open.get(database)
            if binlog is None or binlog.is_broken:
                binlog = self._open[database] = await self._connect(database)
            self._users[binlog] += 1
        try:
            yield binlog
        finally:
            self._users[binlog] -= 1
            if self._users[binlog] == 0:
                del self._users[binlog]
                binlog.close()
                if self._open.get(database) is binlog:
                    del self._open[database]

    async def _connect(self, database: str) -> Binlog:
        backend = await open_backend(self._socket, as_administrator(database) | _OWN_SETTINGS)
        try:
            await backend.query("CALL sandbox.tidy()")
        except BaseException:
            backend.close()
            raise
        return Binlog(backend)


async def _to_completion(work: Coroutine[Any, Any, T]) -> T:
    """A client that hangs up must not leave the shared backend half-way through a reply."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return await asyncio.shield(task)


def _integer(data: bytes | None) -> int:
    return int.from_bytes(data or b"", signed=True)


def _table(description: bytes | None) -> Table:
    fields = json.loads(description or b"")
    fields["columns"] = [Column(**column) for column in fields["columns"]]
    fields["last_lsns"] = {int(shard): lsn for shard, lsn in fields["last_lsns"].items()}
    return Table(**fields)


def _record(*row: bytes | None) -> Record:
    lsn, event, time_us, is_upsert = map(_integer, row[:4])
    numbers = map(_integer, read_values(row[4] or b"", 20))
    values = read_values(row[5] or b"", 4, gap=4)
    return Record(lsn, event, time_us, bool(is_upsert), dict(zip(numbers, values, strict=True)))
