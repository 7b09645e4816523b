"""The tunnel's byte formats. PyODPS writes and reads them, so the bytes are the vendor's.

Each type is handed to PyODPS as the simplest one with the same bytes: DATE as BIGINT, STRING as
BINARY, TIMESTAMP as an interval. That keeps its time zones and range checks out of the way.
PyODPS is slow to import, so this module is imported at the first transfer.
"""

import io
import struct
from collections.abc import Iterable, Iterator, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import pyarrow as pa
from odps import types as vendor
from odps.models import Record
from odps.tunnel.checksum import Checksum
from odps.tunnel.errors import TunnelError
from odps.tunnel.hasher import get_hasher
from odps.tunnel.io.reader import ArrowStreamReader, TunnelRecordReader
from odps.tunnel.io.stream import CompressOption, get_compress_stream, get_decompress_stream
from odps.tunnel.io.writer import BaseRecordWriter

from tailrace.sandbox.maxcompute.datatypes import (
    IN_SECONDS,
    INTEGER_BITS,
    TEXTS,
    Column,
    Row,
    Seconds,
    Type,
)

_SAME_BYTES = {
    **dict.fromkeys((*INTEGER_BITS, "date", "datetime", "interval_year_month"), "bigint"),
    **dict.fromkeys(TEXTS, "binary"),
    **dict.fromkeys(IN_SECONDS, "interval_day_time"),
}
_PIECE = 1 << 16


def can_compress(encoding: str) -> bool:
    try:
        return _compression(encoding).algorithm.get_encoding() is not None
    except TunnelError:
        return False


def compress(pieces: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    output = io.BytesIO()
    stream = get_compress_stream(output, _compression(encoding))
    for piece in pieces:
        stream.write(piece)
        yield _drain(output)
    stream.flush()
    yield _drain(output)


def decompress(body: bytes, encoding: str | None) -> bytes:
    option = _compression(encoding)
    return bytes(get_decompress_stream(io.BytesIO(body), option, requests=False).read())


def encode(rows: Iterable[Row], columns: Sequence[Column]) -> Iterator[bytes]:
    """A record stream, in pieces."""
    schema, output = _schema(columns, decimal="decimal"), io.BytesIO()
    writer, record = BaseRecordWriter(schema, output), Record(schema=schema)
    for row in rows:
        record._values[: len(row)] = row
        writer.write(record)
        if output.tell() >= _PIECE:
            yield _drain(output)
    writer.close()
    yield _drain(output)


def decode(stream: bytes, columns: Sequence[Column]) -> list[Row]:
    """Checks every checksum, and that the stream ends with its trailer and nothing more."""
    attempts = [io.BytesIO(stream)]  # After an error the reader asks for the stream again.

    def open_stream(*_: object, **__: object) -> io.BytesIO:
        if not attempts:
            raise  # noqa: PLE0704
        return attempts.pop()

    reader = TunnelRecordReader(_schema(columns, decimal="binary"), open_stream)
    records = []
    while (record := reader.read()) is not None:
        records.append(record._values)
    trailer = _trailer_start(len(records))
    if trailer not in stream[-len(trailer) - 10 :] or reader.n_bytes != len(stream):
        raise ValueError("the stream does not end with its trailer")
    for index, (_, kind, _) in enumerate(columns):
        if kind.children or kind.kind in ("decimal", *IN_SECONDS):
            for values in records:
                values[index] = _kept(values[index], kind)
    return list(map(tuple, records))


def frame(payload: bytes) -> Iterator[bytes]:
    """The Arrow tunnel's chunks. PyODPS's own writer would first recast the batches."""
    yield struct.pack("!I", _PIECE)
    for start in range(0, len(payload) + 1, _PIECE):
        chunk, checksum = payload[start : start + _PIECE], Checksum()
        checksum.update(chunk if len(chunk) == _PIECE else payload)
        yield chunk + struct.pack("!I", checksum.getvalue())


def unframe(stream: bytes, schema: pa.Schema) -> pa.Table:
    return pa.ipc.open_stream(ArrowStreamReader(io.BytesIO(stream), schema).read()).read_all()


def bucket(key: Iterable[tuple[Any, Type]], hasher: str, count: int) -> int:
    hashes = get_hasher(hasher)
    total = _signed(sum(_hash(hashes, value, kind) for value, kind in key), 32)
    return (total ^ total >> 8) % count


def _hash(hashes: Any, value: Any, kind: Type) -> int:
    if kind.kind in ("float", "double"):
        return int(getattr(hashes, f"hash_{kind.kind}")(value))
    if isinstance(value, bytes):
        return int(hashes.hash_string(value))
    if isinstance(value, bool):
        return int(hashes.hash_bool(value))
    if isinstance(value, Seconds):
        words = [value.seconds << 30 | value.nanoseconds]
    elif isinstance(value, Decimal):
        precision, scale = kind.digits
        unscaled = int(value.scaleb(scale, Context(prec=precision)))
        words = [unscaled, unscaled >> 64] if precision > 18 else [unscaled]
    else:
        words = [value * 86_400 if kind.kind == "date" else value]
    return sum(hashes.hash_bigint(_signed(word, 64)) for word in words)


def _signed(number: int, bits: int) -> int:
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half


def _compression(encoding: str | None) -> Any:
    return CompressOption(CompressOption.CompressAlgorithm.from_encoding(encoding))


def _drain(output: io.BytesIO) -> bytes:
    piece = output.getvalue()
    output.seek(0)
    output.truncate()
    return piece


def _trailer_start(count: int) -> bytes:
    """The count, and the tag of the checksum that follows it."""
    output = io.BytesIO()
    writer = BaseRecordWriter(_schema([], decimal="binary"), output)
    writer._curr_cursor = count
    writer.close()
    return output.getvalue()[:-1]


def _schema(columns: Sequence[Column], *, decimal: str) -> Any:
    def simplest(kind: Type) -> Any:
        children = [simplest(child) for child in kind.children]
        match kind.kind:
            case "array":
                return vendor.Array(*children)
            case "map":
                return vendor.Map(*children)
            case "struct":
                return vendor.Struct([(f"f{index}", child) for index, child in enumerate(children)])
            case "vector":
                return vendor.Vector(*children, *kind.sizes)
            case "decimal":
                return decimal
        return _SAME_BYTES.get(kind.kind, kind.kind)

    simple = [vendor.Column(name, simplest(kind)) for name, kind, _ in columns]
    # With no column, the compiled writer reads memory that is not its own. NULLs take no bytes.
    return vendor.OdpsSchema(simple or [vendor.Column("absent", "bigint")])


def _kept(value: Any, kind: Type) -> Any:
    """From what PyODPS read to what a table keeps."""
    if value is None:
        return None
    if kind.kind in IN_SECONDS:
        seconds = value.days * 86_400 + value.seconds
        return Seconds(seconds, value.microseconds * 1000 + value.nanoseconds)
    match kind.kind:
        case "decimal":
            precision, scale = kind.digits
            step = Decimal(1).scaleb(-scale)
            return Context(precision, ROUND_HALF_UP).quantize(Decimal(value.decode()), step)
        case "array" | "vector":
            return [_kept(element, kind.children[0]) for element in value]
        case "map":
            keys, items = kind.children
            return {_kept(key, keys): _kept(item, items) for key, item in value.items()}
        case "struct":
            fields = value.values() if isinstance(value, dict) else value  # By a global option.
            return tuple(map(_kept, fields, kind.children))
    return value
