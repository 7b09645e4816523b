"""Serves a replication connection: the binlog of one shard of one table."""

import asyncio
import struct
import time
from contextlib import suppress

from tailrace.sandbox.hologres import wire
from tailrace.sandbox.hologres.binlog import Binlog, Cursor, Record, Table
from tailrace.sandbox.hologres.client import Client
from tailrace.sandbox.hologres.faults import detain
from tailrace.sandbox.hologres.rows import compress, encode_message
from tailrace.sandbox.hologres.subscription import Options, Selection
from tailrace.sandbox.hologres.wire import Message, ServerError

_HEARTBEAT = 27
_AS_DELETE_AND_INSERT = {3: 2, 7: 5}
_COPY_BOTH = Message(b"W", bytes(3))
_SECONDS_TO_2000 = 946_684_800
_KEEPALIVE_SECONDS = 5
_SILENT_SECONDS = 0.2  # How often a silenced stream looks at its switch.


class Replication:
    """The commands of a replication connection."""

    def __init__(self, client: Client, binlog: Binlog) -> None:
        self._client = client
        self._binlog = binlog

    async def run(self) -> None:
        channel = self._client.channel
        await channel.flush()
        while (request := await channel.receive()).kind != b"X":
            if request.kind in b"dc":  # Left over from a stream that failed.
                continue
            if request.kind != b"Q":
                raise ServerError("08P01", "a binlog connection takes only simple queries")
            try:
                await self._start(wire.split_strings(request.body, 1)[0][0])
                channel.send(wire.COPY_DONE, wire.command_complete("START_REPLICATION"))
            except ServerError as error:
                channel.send(error.response())
            channel.send(wire.READY)
            await channel.flush()

    async def _start(self, command: str) -> None:
        client, binlog = self._client, self._binlog
        hold = await client.begin(command)
        options = Options.parse(command, client.engine)
        cursor = Cursor(
            await binlog.find(options["table_name"], client.role),
            shard=options.integer("parallel_index", least=0),
            lsn=options.integer("start_lsn", least=0),
        )
        if "start_time" in options and "start_lsn" not in options:
            since_2000 = await binlog.cast(options["start_time"], "timestamptz") or b""
            cursor.earliest_us = int.from_bytes(since_2000, signed=True) + _SECONDS_TO_2000 * 10**6
        with binlog.following(cursor):
            await binlog.publish()
            if (table := binlog.table(cursor)) is None:
                raise _table_gone(cursor)
            if cursor.shard >= table.shard_count:
                problem = f"the table has {table.shard_count} shards, and no shard {cursor.shard}"
                raise ServerError("22023", problem)
            selection = await Selection.of(options, table, binlog)
            stream = _Stream(client, binlog, cursor, table, options, selection)
            if hold:
                await detain(hold, client.cancel_request)
            client.channel.send(_COPY_BOTH)
            await wire.until_first(stream.send(), self._until_done(), self._until_cancelled())

    async def _until_done(self) -> None:
        """Status updates matter only to a slot, so they are read and dropped."""
        while (message := await self._client.channel.receive()).kind == b"d":
            pass
        if message.kind != b"c":
            raise ConnectionResetError("the client left the stream")

    async def _until_cancelled(self) -> None:
        await self._client.cancel_request.wait()
        raise wire.cancelled()


class _Stream:
    def __init__(
        self,
        client: Client,
        binlog: Binlog,
        cursor: Cursor,
        table: Table,
        options: Options,
        selection: Selection,
    ) -> None:
        self._channel = client.channel
        self._switches = client.instance.switches
        self._faults = client.instance.faults
        self._binlog = binlog
        self._cursor = cursor
        self._table = table
        self._selection = selection
        self._batch_size = options.integer("batch_size", least=1, default=1024)
        self._compressed = options.flag("enable_compression")
        self._keepalive_due = time.monotonic() + _KEEPALIVE_SECONDS

    async def send(self) -> None:
        binlog, cursor = self._binlog, self._cursor
        while True:
            await self._channel.flush()
            cursor.stirred.clear()
            if not self._refresh_table():
                await asyncio.sleep(self._switches.idle_interval or _SILENT_SECONDS)
                self._send_idle(heartbeat=False)
            elif binlog.is_behind(cursor):
                records = await binlog.read(cursor, self._batch_size)
                self._refresh_table()
                self._send_records(records)
            elif not await self._is_stirred():
                self._send_idle(heartbeat=self._switches.heartbeats)

    def _refresh_table(self) -> bool:
        table = self._binlog.table(self._cursor)
        if table is None and self._switches.orphaned_streams == "fail":
            raise _table_gone(self._cursor)
        self._table = table or self._table
        return table is not None

    async def _is_stirred(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._switches.idle_interval or _SILENT_SECONDS):
                await self._cursor.stirred.wait()
        return self._cursor.stirred.is_set()

    def _send_records(self, records: list[Record]) -> None:
        if self._switches.upsert_events == "delete_insert":
            records = list(map(_as_delete_and_insert, records))
        covered = filter(self._selection.covers, records)
        self._send_rows(self._selection.render(self._table, covered, filtered=True), faulty=True)

    def _send_idle(self, *, heartbeat: bool) -> None:
        if self._switches.idle_interval is None:
            return
        beat = Record(self._cursor.lsn, _HEARTBEAT, self._binlog.complete_until_us, False, {})
        rows = self._selection.render(self._table, [beat] if heartbeat else [], filtered=False)
        self._send_rows(rows, faulty=False)
        if time.monotonic() >= self._keepalive_due:
            self._keepalive_due = time.monotonic() + _KEEPALIVE_SECONDS
            self._channel.send(Message(b"d", struct.pack("!cqq?", b"k", 0, _clock(), True)))

    def _send_rows(self, rows: list[bytes], *, faulty: bool) -> None:
        payload = encode_message(self._table.schema_version, rows)
        if self._compressed:
            payload = compress(payload)
        if rows and faulty:
            payload = self._faults.on_payload("binlog", payload)
        # What the two positions hold on a real server is unknown, so they give nothing away.
        self._channel.send(Message(b"d", struct.pack("!cqqq", b"w", 0, 0, _clock()) + payload))


def _as_delete_and_insert(record: Record) -> Record:
    if not record.is_upsert:
        return record
    return record._replace(event=_AS_DELETE_AND_INSERT.get(record.event, record.event))


def _clock() -> int:
    return int((time.time() - _SECONDS_TO_2000) * 10**6)


def _table_gone(cursor: Cursor) -> ServerError:
    return ServerError("XX000", f"Table not found, table id: {cursor.table_id}")
