"""Cuts the data of a stream COPY into rows, in a format that PostgreSQL reads."""

import re
import struct
from collections.abc import AsyncIterator, Sequence

from tailrace.sandbox.hologres import wire
from tailrace.sandbox.hologres.catalogue import Column
from tailrace.sandbox.hologres.load import Load
from tailrace.sandbox.hologres.rows import decode_row
from tailrace.sandbox.hologres.values import Type, type_of
from tailrace.sandbox.hologres.wire import COPY_HEADER, COPY_TRAILER, ServerError


class RowSplitter:
    def __init__(self, load: Load, columns: Sequence[Column]) -> None:
        self._line = None if load.is_binary else _line_pattern(load)
        self._types = [_row_type(column) for column in columns] if load.form == "binaryrow" else []
        self._width = len(columns)

    async def split(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
        """Yields the rows that each chunk completes."""
        data, header = b"", b"" if self._line else COPY_HEADER
        async for chunk in chunks:
            data += chunk
            if not data.startswith(header[: len(data)]):
                raise _malformed("COPY file signature not recognized")
            if len(data) < len(header):
                continue
            rows, start, header = [], len(header), b""
            try:
                while end := self._end_of_row(data, start):
                    rows.append(self._convert(data[start:end]) if self._types else data[start:end])
                    start = end
            except ServerError:
                yield rows
                raise
            data = data[start:]
            if rows:
                yield rows
        if self._line and data:  # The last line needs no line break.
            yield [data]
        elif header or data not in (b"", COPY_TRAILER):
            raise _malformed("unexpected EOF in COPY data")

    def join(self, rows: Sequence[bytes]) -> bytes:
        return b"".join(rows if self._line else [COPY_HEADER, *rows, COPY_TRAILER])

    def _end_of_row(self, data: bytes, start: int) -> int | None:
        if self._line:
            line = self._line.match(data, start)
            return line.end() if line else None
        end = start + 2
        if end > len(data) or (end == len(data) and data.endswith(COPY_TRAILER)):
            return None
        if (count := int.from_bytes(data[start:end], signed=True)) != self._width:
            raise _malformed(f"row field count is {count}, expected {self._width}")
        for _ in range(1 if self._types else count):  # A binary row is one value.
            end += 4 + max(int.from_bytes(data[end : end + 4], signed=True), 0)
        return end if end <= len(data) else None

    def _convert(self, row: bytes) -> bytes:
        try:
            values = decode_row(self._types, row[6:])
            return row[:2] + wire.sized(map(Type.write, self._types, values))
        except (struct.error, OverflowError):
            raise _malformed("invalid binaryrow in COPY data") from None


def _line_pattern(load: Load) -> re.Pattern[bytes]:
    if load.form == "text":
        return re.compile(rb"(?:[^\\\n]++|\\.)*+\n", re.DOTALL)
    given = {name: item[-1].value for name, item in load.options.items()}
    quote = re.escape(given.get("quote", '"')[:1] or '"')
    escape = re.escape(given.get("escape", "")[:1]) or quote
    inside = f"[^{quote}]*+" if escape == quote else f"(?:[^{quote}{escape}]++|{escape}.)*+"
    return re.compile(f"(?:[^{quote}\n]++|{quote}{inside}{quote})*+\n".encode(), re.DOTALL)


def _row_type(column: Column) -> Type:
    kind = type_of(column.type_oid, column.modifier)
    if kind.restore is None:
        raise wire.unsupported(f'binaryrow cannot carry {column.type_name} column "{column.name}"')
    return kind


def _malformed(message: str) -> ServerError:
    return ServerError("22P04", message)
