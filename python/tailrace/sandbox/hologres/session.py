"""Relays a client's SQL to its own PostgreSQL backend, translating on the way.

Requests and replies flow independently, so pipelining and COPY work as they do without a proxy.
A queue pairs them up: each request that has an answer leaves a note of what to do with it.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import NamedTuple

from tailrace.sandbox.hologres import wire
from tailrace.sandbox.hologres.arrow import ArrowExport
from tailrace.sandbox.hologres.backend import Backend
from tailrace.sandbox.hologres.binlog import Binlog
from tailrace.sandbox.hologres.client import Client
from tailrace.sandbox.hologres.dialect import Command, Dialect
from tailrace.sandbox.hologres.faults import Hold
from tailrace.sandbox.hologres.settings import TARGET_SHARDS
from tailrace.sandbox.hologres.startup import Startup
from tailrace.sandbox.hologres.wire import Message, ServerError

Translate = Callable[[Message], Sequence[Message]]

# For each kind of request, the kinds of reply that complete it.
_LAST_REPLIES = {
    b"P": b"1",
    b"B": b"2",
    b"C": b"3",
    b"D": b"Tn",
    b"E": b"CIs",
    b"Q": b"Z",
    b"S": b"Z",
    b"F": b"Z",
}
_OWN = "sandbox statement"  # The name of the statement and portal that the proxy itself uses.
_NONSENSE = "refused by the sandbox"  # Neither valid SQL nor the name of a portal.


class _Awaited(NamedTuple):
    request: bytes
    translate: Translate | None


class _Prepared(NamedTuple):
    text: str
    command: Command


class Session:
    def __init__(self, client: Client, backend: Backend, startup: Startup) -> None:
        self._client = client
        self._backend = backend
        self._dialect = Dialect(
            client.engine,
            fixed=client.connection.fixed,
            # The Java client probes the fixed port without `type=fixed`, and in a transaction.
            may_begin=not startup.fixed,
            targets_shards=bool(startup.settings.get(TARGET_SHARDS)),
        )
        self._awaited: deque[_Awaited] = deque()
        self._prepared: dict[str, _Prepared] = {}
        self._portals: dict[str, _Prepared | None] = {}
        self._reply_hold: Hold | None = None
        self._binlog: Binlog | None = None
        self._resources = AsyncExitStack()

    async def run(self) -> None:
        await self._client.channel.flush()
        async with self._resources:
            await wire.until_first(self._relay_requests(), self._relay_replies())

    # Requests.

    async def _relay_requests(self) -> None:
        channel = self._client.channel
        while (request := await channel.receive()).kind != b"X":
            match request.kind:
                case b"Q":
                    await self._query(request)
                case b"P":
                    self._parse(request)
                case b"B":
                    (portal, name), _ = wire.split_strings(request.body, 2)
                    self._portals[portal] = self._prepared.get(name)
                    self._send(request)
                case b"E":
                    await self._execute(request)
                case b"C" if request.body.startswith(b"S"):
                    self._prepared.pop(wire.decode(request.body[1:-1]), None)
                    self._send(request)
                case _:
                    self._send(request)
            if not channel.has_more:
                await self._backend.flush()
        await self._backend.flush()

    async def _query(self, request: Message) -> None:
        (text,), _ = wire.split_strings(request.body, 1)
        try:
            await self._begin(text)
            commands = self._dialect.translate(text, simple=True)
            await self._publish_for(commands)
        except ServerError as error:
            self._refuse(wire.query(_NONSENSE), error)
            return
        if any(command.export or command.tag for command in commands):
            for command in commands:
                self._run_alone(command)
            self._send(wire.SYNC)
        else:
            self._send(wire.query(";".join(command.sql for command in commands)))

    def _parse(self, request: Message) -> None:
        (name, text), parameter_types = wire.split_strings(request.body, 2)
        try:
            commands = self._dialect.translate(text)
        except ServerError as error:
            self._client.record(text)
            self._refuse(wire.parse(name, _NONSENSE), error)
            return
        self._prepared[name] = _Prepared(text, commands[0] if commands else Command(""))
        sql = ";".join(command.sql for command in commands)
        self._send(wire.parse(name, sql, parameter_types))

    async def _execute(self, request: Message) -> None:
        (portal,), _ = wire.split_strings(request.body, 1)
        if (prepared := self._portals.pop(portal, None)) is None:  # It fetches a further page.
            self._send(request)
            return
        text, command = prepared
        try:
            await self._begin(text)
            await self._publish_for([command])
        except ServerError as error:
            self._refuse(wire.execute(_NONSENSE), error)
            return
        if command.export:
            self._run_alone(command)
        else:
            self._send(request, partial(_retag, command.tag) if command.tag else None)

    async def _begin(self, text: str) -> None:
        self._reply_hold = await self._client.begin(text) or self._reply_hold

    async def _publish_for(self, commands: Sequence[Command]) -> None:
        """Lets a query of the binlog see every change committed so far."""
        if not any(command.reads_binlog for command in commands):
            return
        if self._binlog is None:
            opening = self._client.instance.binlogs.open(self._client.database)
            self._binlog = await self._resources.enter_async_context(opening)
        await self._binlog.publish()

    def _run_alone(self, command: Command) -> None:
        """Runs a command so that its replies can be told apart from those of its neighbours."""
        translate: Translate = partial(_retag, command.tag)
        sql = command.sql
        if export := command.export:
            instance = self._client.instance
            translate = ArrowExport(instance.switches, instance.faults, export.compressed).translate
            sql = export.query
        for request in (
            Message(b"C", b"P" + wire.strings(_OWN)),
            Message(b"C", b"S" + wire.strings(_OWN)),
            wire.parse(_OWN, sql),
            wire.bind(_OWN, binary=export is not None),
        ):
            self._send(request, _hide_acknowledgement)
        self._send(Message(b"D", b"P" + wire.strings(_OWN)), translate)
        self._send(wire.execute(_OWN), translate)

    def _refuse(self, doomed: Message, error: ServerError) -> None:
        """Has PostgreSQL fail too, so that the transaction and the pipeline end as they should."""
        self._send(doomed, lambda reply: [error.response() if reply.kind == b"E" else reply])

    def _send(self, request: Message, translate: Translate | None = None) -> None:
        if request.kind in _LAST_REPLIES:
            self._awaited.append(_Awaited(request.kind, translate))
        self._backend.send(request)

    # Replies.

    async def _relay_replies(self) -> None:
        channel = self._client.channel
        while True:
            reply = await self._backend.receive()
            if hold := self._reply_hold:
                self._reply_hold = None
                with suppress(ServerError):  # Too late to cancel here: PostgreSQL was told too.
                    await hold.detain(self._client.cancel_request)
            translate = self._awaited[0].translate if self._awaited else None
            self._settle(reply.kind)
            if not self._client.withholds(reply):
                channel.send(*(translate(reply) if translate else [reply]))
            if not self._backend.has_more:
                await channel.flush()

    def _settle(self, reply: bytes) -> None:
        """Takes the requests that a reply completes off the queue."""
        awaited = self._awaited
        if reply == b"Z":  # After an error, everything up to the Sync was skipped.
            while awaited and _LAST_REPLIES[awaited.popleft().request] != b"Z":
                pass
        elif reply == b"G":  # A Sync that arrives during COPY FROM is ignored.
            while len(awaited) > 1 and awaited[1].request == b"S":
                del awaited[1]
        elif awaited and reply in _LAST_REPLIES[awaited[0].request]:
            awaited.popleft()


def _hide_acknowledgement(reply: Message) -> Sequence[Message]:
    return [] if reply.kind in b"123" else [reply]


def _retag(tag: str | None, reply: Message) -> Sequence[Message]:
    if reply.kind == b"n":  # Describes a statement with no rows; a simple query says nothing.
        return []
    return [wire.command_complete(tag) if tag and reply.kind == b"C" else reply]
