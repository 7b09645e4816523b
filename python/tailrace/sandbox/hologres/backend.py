"""A connection from the sandbox to the PostgreSQL server underneath."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from tailrace.sandbox.hologres import wire
from tailrace.sandbox.hologres.wire import Channel, Message, ServerError

Rows = list[list[bytes | None]]


class Backend(Channel):
    """A session that has logged in. It runs one request at a time."""

    greeting: list[Message]
    """What the server said between the login and its first ReadyForQuery."""

    async def query(self, sql: str, *parameters: object) -> Rows:
        """Runs one statement, and returns its values in binary format."""
        bind = wire.bind("", map(str, parameters), binary=True)
        return rows_of(await self._request(wire.parse("", sql), bind, wire.execute(""), wire.SYNC))

    async def script(self, sql: str) -> Rows:
        """Runs any number of statements, and returns their values as text."""
        return rows_of(await self._request(wire.query(sql)))

    async def _request(self, *messages: Message) -> list[Message]:
        self.send(*messages)
        await self.flush()
        replies, error = [], None
        try:
            while (reply := await self.receive()).kind != b"Z":
                replies.append(reply)
                if reply.kind == b"E":
                    error = ServerError.parse(reply)
        except ConnectionError:
            if error is None:
                raise
        if error:
            raise error
        return replies


async def open_backend(socket: Path, parameters: Mapping[str, str]) -> Backend:
    backend = Backend(*await asyncio.open_unix_connection(socket))
    try:
        backend.writer.write(wire.startup_packet(parameters))
        backend.greeting = [reply for reply in await backend._request() if reply.kind != b"R"]
    except BaseException:
        backend.close()
        raise
    return backend


@asynccontextmanager
async def connected(socket: Path, parameters: Mapping[str, str]) -> AsyncIterator[Backend]:
    backend = await open_backend(socket, parameters)
    try:
        yield backend
    finally:
        backend.close()


def rows_of(replies: list[Message]) -> Rows:
    return [wire.read_row(reply) for reply in replies if reply.kind == b"D"]
