"""Runs a COPY FROM STDIN by Hologres's rules, where PostgreSQL's own COPY cannot."""

import struct
from collections.abc import AsyncIterator

from tailrace.sandbox.hologres import wire
from tailrace.sandbox.hologres.catalogue import Column, Table, describe
from tailrace.sandbox.hologres.client import Client
from tailrace.sandbox.hologres.copy_formats import RowSplitter
from tailrace.sandbox.hologres.faults import PartialFailure
from tailrace.sandbox.hologres.load import Load
from tailrace.sandbox.hologres.relay import Relay
from tailrace.sandbox.hologres.settings import TARGET_SHARDS
from tailrace.sandbox.hologres.switches import Feature
from tailrace.sandbox.hologres.tokens import quote_name, quote_text
from tailrace.sandbox.hologres.wire import Message, ServerError, unsupported

_BULK_UPSERT_SETTINGS = (
    "hg_experimental_copy_enable_on_conflict",
    "hg_experimental_affect_row_multiple_times_keep_last",
)
_BAD_ROW_CLASSES = ("22", "23")


class Loader:
    def __init__(
        self, client: Client, relay: Relay, load: Load, failure: PartialFailure | None
    ) -> None:
        self._client = client
        self._relay = relay
        self._load = load
        self._failure = failure

    async def run(self) -> int | None:
        """Returns the number of rows, or None if it leaves the copying to PostgreSQL."""
        load = self._load
        if (table := await describe(self._relay, load.table)) is None:
            if load.is_native:
                return None
            raise unsupported(f"{load.table} is not an internal table")
        columns = _listed_columns(load, table)
        self._check(table)
        if not load.streams:
            await self._begin_bulk(table, columns)
        if load.is_native:
            return None

        splitter = RowSplitter(load, columns)
        script = _script(load, table.key, columns)
        formats = [load.is_binary] * len(columns)
        response = struct.pack(f"!bh{len(columns)}h", load.is_binary, len(columns), *formats)
        self._client.channel.send(Message(b"G", response))
        await self._client.channel.flush()
        if load.streams:
            return await self._stream(script, splitter)
        return await self._write(script, b"".join([data async for data in self._receive()]))

    def _check(self, table: Table) -> None:
        load = self._load
        if table.is_parent:
            if not load.streams:
                raise unsupported(f"{load.table} is partitioned: copy into its partitions")
            self._client.engine.require(Feature.STREAM_COPY_TO_PARENT)
        if load.on_conflict and not table.key:
            raise ServerError("42P10", f"on_conflict needs a primary key, which {load.table} lacks")
        if load.schema_version not in (None, str(table.schema_version)):
            raise ServerError(
                "XX000",
                f"schema version {load.schema_version} mismatches the version of the table, "
                f"{table.schema_version}",
            )

    async def _begin_bulk(self, table: Table, columns: list[Column]) -> None:
        if self._load.on_conflict:
            if len(columns) < sum(not column.is_generated for column in table.columns.values()):
                self._client.engine.require(Feature.PARTIAL_BULK_UPSERT)
            for name in _BULK_UPSERT_SETTINGS:
                if await self._relay.setting(name) not in ("on", "true"):
                    raise unsupported(f"on_conflict without stream_mode needs {name} = on")
        if table.key and not await self._relay.setting(TARGET_SHARDS):
            name = self._load.table
            # The lock lasts until the rows are committed. A bare LOCK would insist on a BEGIN.
            lock = f"""
                BEGIN
                    IF has_table_privilege({quote_text(name)}, 'UPDATE') THEN  -- Or LOCK fails.
                        LOCK TABLE {name} IN SHARE ROW EXCLUSIVE MODE;
                    END IF;
                END"""
            await self._relay.query(f"DO {quote_text(lock)}")

    async def _receive(self) -> AsyncIterator[bytes]:
        """Yields what has arrived whenever the client pauses, and at the end."""
        channel, pieces = self._client.channel, []
        while True:
            kind, body = await channel.receive()
            if self._client.cancel_request.is_set():
                raise wire.cancelled()
            if kind == b"d":
                pieces.append(body)
            goes_on = kind in b"dHS"  # As in PostgreSQL, Flush and Sync are ignored.
            if pieces and not (goes_on and channel.has_more):
                yield b"".join(pieces)
                pieces = []
            if kind == b"c":
                return
            if kind == b"f":
                raise ServerError("57014", f"COPY from stdin failed: {wire.decode(body[:-1])}")
            if not goes_on:
                raise ServerError("08P01", f"unexpected message type {kind!r} during COPY")

    async def _stream(self, script: str, splitter: RowSplitter) -> int:
        count, failure = 0, self._failure

        async def commit(rows: list[bytes]) -> None:
            """Keeps all the rows before a bad one, however the network happened to group them."""
            try:
                await self._write(script, splitter.join(rows))
            except ServerError as error:
                if len(rows) > 1 and error.sqlstate.startswith(_BAD_ROW_CLASSES):
                    await commit(rows[: len(rows) // 2])
                    await commit(rows[len(rows) // 2 :])
                else:
                    raise

        await self._relay.ask(wire.SYNC)  # An idle stream has no transaction open.
        async for rows in splitter.split(self._receive()):
            await commit(rows[: failure.rows - count] if failure else rows)
            count += len(rows)
            if failure and count >= failure.rows:
                break
        if failure:
            raise failure.error()
        return count

    async def _write(self, script: str, data: bytes) -> int:
        replies = await self._relay.ask(wire.query(script), Message(b"d", data), wire.COPY_DONE)
        return next(int(body[5:-1]) for _, body in replies if body.startswith(b"COPY "))


def _listed_columns(load: Load, table: Table) -> list[Column]:
    for name in load.columns:
        if name not in table.columns:
            raise ServerError("42703", f'column "{name}" of relation {load.table} does not exist')
    listed = [table.columns[name] for name in load.columns]
    return listed or [column for column in table.columns.values() if not column.is_generated]


def _script(load: Load, key: list[str], columns: list[Column]) -> str:
    """Copies into a temporary table, and from there writes the row that wins for each key."""
    names = [quote_name(column.name) for column in columns]
    listed, keys = ", ".join(names), ", ".join(map(quote_name, key))
    declared = ", ".join(f"{quote_name(column.name)} {column.declared_type}" for column in columns)
    rows, conflict = "pg_temp.hg_load", ""
    if load.on_conflict == "ignore":
        conflict = f"ON CONFLICT ({keys}) DO NOTHING"
    elif load.on_conflict == "update":
        updates = ", ".join(f"{name} = excluded.{name}" for name in names)
        conflict = f"ON CONFLICT ({keys}) DO UPDATE SET {updates}"
        if set(key) <= {column.name for column in columns}:  # Otherwise a default supplies it.
            rows = f"(SELECT DISTINCT ON ({keys}) * FROM {rows} ORDER BY {keys}, hg_row DESC) last"
    return f"""
        CREATE TEMPORARY TABLE hg_load (hg_row bigint GENERATED ALWAYS AS IDENTITY, {declared});
        COPY pg_temp.hg_load ({listed}) FROM STDIN {load.postgres_options};
        INSERT INTO {load.table} ({listed}) SELECT {listed} FROM {rows} ORDER BY hg_row {conflict};
        DROP TABLE pg_temp.hg_load"""
