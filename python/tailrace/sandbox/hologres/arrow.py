"""Turns the result of a query into a COPY of Arrow streams."""

import struct
from collections.abc import Sequence

import pyarrow as pa

from tailrace.sandbox.hologres import wire
from tailrace.sandbox.hologres.faults import Faults
from tailrace.sandbox.hologres.rows import compress
from tailrace.sandbox.hologres.switches import Switches
from tailrace.sandbox.hologres.values import JSONB, OPAQUE, Type, Value, type_of
from tailrace.sandbox.hologres.wire import Field, Message, ServerError

_COPY_OUT = Message(b"H", struct.pack("!bhh", 1, 1, 1))  # Binary, with one binary field.
_BATCH_BYTES = 4 << 20


class ArrowExport:
    """Is given PostgreSQL's replies one by one, and returns what the client gets instead."""

    def __init__(self, switches: Switches, faults: Faults, compressed: bool) -> None:
        self._faults = faults
        self._compressed = compressed
        self._batch_rows = switches.arrow_batch_rows
        legacy = switches.arrow_framing == "legacy"
        self._options = pa.ipc.IpcWriteOptions(
            use_legacy_format=legacy,
            metadata_version=pa.MetadataVersion.V4 if legacy else pa.MetadataVersion.V5,
        )
        self._names: list[str] = []
        self._types: list[Type] = []
        self._batch: list[Message] = []
        self._batch_bytes = 0
        self._row_count = 0
        self._header = wire.COPY_HEADER
        self._failed = False

    def translate(self, reply: Message) -> Sequence[Message]:
        if self._failed and reply.kind != b"Z":
            return []
        try:
            match reply.kind:
                case b"T":
                    return self._start(wire.read_fields(reply))
                case b"D":
                    return self._add(reply)
                case b"C":
                    return self._finish()
                case b"n":
                    raise wire.unsupported("an Arrow export needs a query that returns rows")
        except ServerError as error:
            self._failed = True
            return [error.response()]
        return [reply]

    def _start(self, fields: list[Field]) -> list[Message]:
        if not fields:
            raise wire.unsupported("an Arrow export needs at least one column")
        self._names = [field.name for field in fields]
        self._types = [_exported_type(field) for field in fields]
        return [_COPY_OUT]

    def _add(self, row: Message) -> list[Message]:
        self._batch.append(row)
        self._batch_bytes += len(row.body)
        self._row_count += 1
        is_full = len(self._batch) >= self._batch_rows or self._batch_bytes >= _BATCH_BYTES
        return [self._take_batch()] if is_full else []

    def _finish(self) -> list[Message]:
        last = [self._take_batch()] if self._batch else []
        done = wire.command_complete(f"COPY {self._row_count}")
        return [*last, self._copy_data(wire.COPY_TRAILER), wire.COPY_DONE, done]

    def _take_batch(self) -> Message:
        columns = zip(*map(wire.read_row, self._batch), strict=True)
        arrays = [
            _array(kind, [kind.read(data) for data in column])
            for kind, column in zip(self._types, columns, strict=True)
        ]
        self._batch, self._batch_bytes = [], 0
        batch = pa.record_batch(arrays, names=self._names)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema, options=self._options) as writer:
            writer.write_batch(batch)
        payload = sink.getvalue().to_pybytes()
        payload = self._faults.on_payload(
            "arrow", compress(payload) if self._compressed else payload
        )
        return self._copy_data(struct.pack("!hi", 1, len(payload)) + payload)

    def _copy_data(self, data: bytes) -> Message:
        """The header travels with whatever comes first, as psycopg expects."""
        header, self._header = self._header, b""
        return Message(b"d", header + data)


def _exported_type(field: Field) -> Type:
    kind = type_of(field.type_oid, field.modifier)
    if field.type_oid == JSONB:  # Only a cast to text makes it readable.
        return kind._replace(convert=OPAQUE.convert)
    if kind.arrow is None:
        raise wire.unsupported(
            f'column "{field.name}" has a type that Arrow export lacks: '
            "cast it to text, or to a numeric with a precision"
        )
    return kind


def _array(kind: Type, values: list[Value]) -> pa.Array:
    if pa.types.is_decimal(kind.arrow):
        return pa.array(values, pa.binary(16)).view(kind.arrow)
    if kind.arrow == pa.date64():  # Holds a time of day, which building it directly would drop.
        return pa.array(values, pa.int64()).view(kind.arrow)
    return pa.array(values, kind.arrow)
