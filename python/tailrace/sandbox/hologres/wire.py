"""Messages of the PostgreSQL protocol, version 3, and a connection that carries them."""

import asyncio
import struct
from collections import deque
from collections.abc import Coroutine, Iterable, Mapping
from typing import Any, NamedTuple, Self

from tailrace.errors import Error

PROTOCOL = 3 << 16

_HEADER = struct.Struct("!ci")
_INT32 = struct.Struct("!i")
_LARGEST_MESSAGE = 1 << 30  # PostgreSQL's own limit.


class Message(NamedTuple):
    kind: bytes
    body: bytes = b""


class Field(NamedTuple):
    """A column of a query's result."""

    name: str
    type_oid: int
    modifier: int


READY = Message(b"Z", b"I")
SYNC = Message(b"S")
FLUSH = Message(b"H")
COPY_DONE = Message(b"c")

COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
COPY_TRAILER = b"\xff\xff"


class ServerError(Error):
    """An error that the sandbox reports to a client."""

    def __init__(self, sqlstate: str, message: str) -> None:
        super().__init__(message)
        self.sqlstate = sqlstate

    @classmethod
    def parse(cls, response: Message) -> Self:
        fields = {field[:1]: decode(field[1:]) for field in response.body.split(b"\0")}
        return cls(fields[b"C"], fields[b"M"])

    def response(self, severity: str = "ERROR") -> Message:
        fields = f"S{severity}", f"V{severity}", f"C{self.sqlstate}", f"M{self}", ""
        return Message(b"E", strings(*fields))


def unsupported(message: str) -> ServerError:
    return ServerError("0A000", message)


def cancelled() -> ServerError:
    return ServerError("57014", "canceling statement due to user request")


def decode(text: bytes) -> str:
    """Keeps bytes that are not UTF-8, so that PostgreSQL gets to judge them."""
    return text.decode(errors="surrogateescape")


def strings(*texts: str) -> bytes:
    return b"".join(text.encode(errors="surrogateescape") + b"\0" for text in texts)


def split_strings(body: bytes, count: int) -> tuple[list[str], bytes]:
    """The first `count` strings of a message, and what follows them."""
    *texts, rest = body.split(b"\0", count)
    if len(texts) != count:
        raise ServerError("08P01", "invalid string in message")
    return [decode(text) for text in texts], rest


def query(sql: str) -> Message:
    return Message(b"Q", strings(sql))


def parse(name: str, sql: str, parameter_types: bytes = b"\0\0") -> Message:
    return Message(b"P", strings(name, sql) + parameter_types)


def bind(name: str, parameters: Iterable[str] = (), *, binary: bool) -> Message:
    """Binds a statement to the portal of the same name; `binary` is the format of the result."""
    values = [parameter.encode(errors="surrogateescape") for parameter in parameters]
    counts, formats = struct.pack("!hh", 0, len(values)), struct.pack("!hh", 1, binary)
    return Message(b"B", strings(name, name) + counts + sized(values) + formats)


def execute(portal: str) -> Message:
    return Message(b"E", strings(portal) + _INT32.pack(0))


def command_complete(tag: str) -> Message:
    return Message(b"C", strings(tag))


def parameter_status(name: str, value: str) -> Message:
    return Message(b"S", strings(name, value))


def startup_packet(parameters: Mapping[str, str]) -> bytes:
    body = b"".join(strings(*pair) for pair in parameters.items()) + b"\0"
    return struct.pack("!ii", len(body) + 8, PROTOCOL) + body


def read_fields(description: Message) -> list[Field]:
    fields, rest = [], description.body[2:]
    while rest:
        (name,), rest = split_strings(rest, 1)
        fields.append(Field(name, *struct.unpack_from("!6xI2xi", rest)))
        rest = rest[18:]
    return fields


def sized(values: Iterable[bytes | None]) -> bytes:
    """The values of a row or array, each after its length."""
    return b"".join(
        _INT32.pack(-1) if value is None else _INT32.pack(len(value)) + value for value in values
    )


def read_values(data: bytes, offset: int, gap: int = 0) -> list[bytes | None]:
    """The length-prefixed values of a row or array, each after `gap` bytes of no interest."""
    values: list[bytes | None] = []
    while offset < len(data):
        (size,) = _INT32.unpack_from(data, offset + gap)
        offset += gap + 4
        values.append(None if size < 0 else data[offset : offset + size])
        offset += max(size, 0)
    return values


def read_row(row: Message) -> list[bytes | None]:
    return read_values(row.body, 2)


class Channel:
    """One end of a connection. It reads and writes many messages per system call."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader = reader
        self.writer = writer
        self._partial = bytearray()
        self._received: deque[Message] = deque()
        self._unsent: list[bytes] = []

    @property
    def has_more(self) -> bool:
        """Whether `receive` would return without waiting."""
        return bool(self._received)

    async def receive(self) -> Message:
        while not self._received:
            data = await self.reader.read(1 << 18)
            if not data:
                raise ConnectionResetError("the peer closed the connection")
            self._partial += data
            self._take_whole_messages()
        return self._received.popleft()

    def send(self, *messages: Message) -> None:
        for kind, body in messages:
            self._unsent += _HEADER.pack(kind, len(body) + 4), body

    async def flush(self) -> None:
        data, self._unsent = b"".join(self._unsent), []
        self.writer.write(data)
        await self.writer.drain()

    def close(self) -> None:
        self.writer.close()

    def abort(self) -> None:
        self.writer.transport.abort()

    def _take_whole_messages(self) -> None:
        start = 0
        while start + _HEADER.size <= len(self._partial):
            kind, size = _HEADER.unpack_from(self._partial, start)
            if not 4 <= size <= _LARGEST_MESSAGE:
                raise ServerError("08P01", "invalid message length")
            end = start + 1 + size
            if end > len(self._partial):
                break
            self._received.append(Message(kind, bytes(self._partial[start + _HEADER.size : end])))
            start = end
        del self._partial[:start]


async def until_first(*work: Coroutine[Any, Any, None]) -> None:
    """Runs both directions of a conversation until one of them ends or fails."""
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
