"""Carries requests to a client's own PostgreSQL backend, and the replies back.

Requests and replies flow independently, so pipelining and COPY work as they do without a proxy.
A queue pairs them up: each request that has an answer leaves a note of what to do with it.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from tailrace.sandbox.faults import Hold
from tailrace.sandbox.hologres import wire
from tailrace.sandbox.hologres.backend import Backend, Rows, rows_of
from tailrace.sandbox.hologres.client import Client
from tailrace.sandbox.hologres.faults import detain
from tailrace.sandbox.hologres.wire import Message, ServerError

Translate = Callable[[Message], Sequence[Message]]

OWN = "sandbox statement"  # The name of the statement and portal that the proxy itself uses.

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


class _Awaited(NamedTuple):
    request: bytes
    translate: Translate | None = None
    kept: list[Message] | None = None
    """Takes the replies to a request of the proxy's own, which the client never sees."""


def own_statement(sql: str, parameter_types: bytes = b"\0\0") -> list[Message]:
    """Prepares the statement `OWN`, and leaves the client's statements and portals alone."""
    closes = (Message(b"C", kind + wire.strings(OWN)) for kind in (b"P", b"S"))
    return [*closes, wire.parse(OWN, sql, parameter_types)]


class Relay:
    def __init__(self, client: Client, backend: Backend) -> None:
        self.reply_hold: Hold | None = None
        self._client = client
        self._backend = backend
        self._awaited: deque[_Awaited] = deque()
        self._has_failed = False  # Since the last ReadyForQuery.
        self._is_cutting = False
        self._replied = asyncio.Event()

    # Requests.

    def send(self, request: Message, translate: Translate | None = None) -> None:
        self._send(request, _Awaited(request.kind, translate))

    async def flush(self) -> None:
        await self._backend.flush()

    async def ask(self, *requests: Message) -> list[Message]:
        """Makes requests of the proxy's own. Only a Sync or a simple query among them commits."""
        if not await self._catch_up():
            raise ServerError("25P02", "an earlier request of the pipeline failed")
        replies: list[Message] = []
        for request in requests:
            self._send(request, _Awaited(request.kind, kept=replies))
        if not await self._catch_up():
            self._send(wire.SYNC, _Awaited(b"S", kept=replies))
            await self._catch_up()
        for reply in replies:
            if reply.kind == b"E":
                raise ServerError.parse(reply)
        return replies

    async def query(self, sql: str, *parameters: str) -> Rows:
        bind = wire.bind(OWN, parameters, binary=False)
        return rows_of(await self.ask(*own_statement(sql), bind, wire.execute(OWN)))

    async def setting(self, name: str) -> str:
        ((value,),) = await self.query("SELECT lower(current_setting($1))", name)
        return wire.decode(value or b"")

    async def cut_next_reply(self) -> None:
        """Lets the next statement run and commit, and then hangs up instead of answering."""
        await self._catch_up()
        self._is_cutting = True

    def _send(self, request: Message, note: _Awaited) -> None:
        if request.kind in _LAST_REPLIES:
            self._awaited.append(note)
        self._backend.send(request)

    async def _catch_up(self) -> bool:
        """Waits for all replies. False if PostgreSQL is skipping requests until the next Sync."""
        if self._awaited:
            self._backend.send(wire.FLUSH)
            await self._backend.flush()
        while self._awaited:
            if self._has_failed and all(_LAST_REPLIES[a.request] != b"Z" for a in self._awaited):
                return False
            self._replied.clear()
            await self._replied.wait()
        return True

    # Replies.

    async def carry_replies(self) -> None:
        while True:
            reply = await self._backend.receive()
            _, translate, kept = self._awaited[0] if self._awaited else _Awaited(b"")
            if kept is not None:
                kept.append(reply)
            else:
                await self._pass_on(reply, translate)
            self._settle(reply.kind)
            self._replied.set()
            if not self._backend.has_more:
                await self._client.channel.flush()

    async def _pass_on(self, reply: Message, translate: Translate | None) -> None:
        if (hold := self.reply_hold) and reply.kind not in b"123nt":  # Those precede the work.
            self.reply_hold = None
            with suppress(ServerError):  # Too late to cancel here: PostgreSQL was told too.
                await detain(hold, self._client.cancel_request)
        if self._is_cutting and reply.kind != b"G":  # A COPY has yet to get its rows.
            if reply.kind == b"Z":
                raise ConnectionAbortedError("cut by a fault")
        elif not self._client.withholds(reply):
            self._client.channel.send(*(translate(reply) if translate else [reply]))

    def _settle(self, reply: bytes) -> None:
        """Takes the requests that a reply completes off the queue."""
        awaited = self._awaited
        if reply == b"E":
            self._has_failed = True
        elif reply == b"Z":  # After an error, everything up to the Sync was skipped.
            self._has_failed = False
            while awaited and _LAST_REPLIES[awaited.popleft().request] != b"Z":
                pass
        elif reply == b"G":  # A Sync that arrives during COPY FROM is ignored.
            while len(awaited) > 1 and awaited[1].request == b"S":
                del awaited[1]
        elif awaited and reply in _LAST_REPLIES[awaited[0].request]:
            awaited.popleft()
