"""Just enough of a client to look at the bytes of a binlog stream and of an Arrow export."""

import struct
from select import POLLIN, poll
from typing import NamedTuple

import psycopg
import pyarrow as pa
from psycopg import pq


class Batch(NamedTuple):
    schema_version: int
    rows: list[bytes]


class Change(NamedTuple):
    lsn: int
    event: int
    time_us: int
    values: tuple


def decompress(payload):
    return pa.decompress(payload[4:], int.from_bytes(payload[:4]), "lz4_raw", asbytes=True)


def split_message(payload):
    protocol, schema_version = struct.unpack_from("!qq", payload)
    assert protocol == 0
    rows = payload[16:]
    (count,) = struct.unpack_from("<i", rows, 4)
    starts = [*struct.unpack_from(f"<{count}i", rows, 8), len(rows)]
    return Batch(schema_version, [rows[starts[i] : starts[i + 1]] for i in range(count)])


def read_change(row, width):
    """A row whose `width` columns are all bigint."""
    numbers = struct.unpack(f"<{3 + width}q", row[8:])
    nulls = int.from_bytes(row[1:8], "little")
    fields = [None if nulls >> i & 1 else number for i, number in enumerate(numbers)]
    return Change(*fields[:3], tuple(fields[3:]))


def _receive(raw, timeout):
    """Waits here and not in libpq, where psycopg would keep the GIL from the sandbox."""
    waiting = poll()
    waiting.register(raw.socket, POLLIN)
    if not waiting.poll(timeout * 1000):
        raise TimeoutError
    raw.consume_input()


def copy_data(raw, timeout=20):
    """The next message of a COPY, or None at its end."""
    while (message := raw.get_copy_data(1))[0] == 0:
        _receive(raw, timeout)
    return bytes(message[1]) if message[0] > 0 else None


def results(raw):
    found = []
    while True:
        while raw.is_busy():
            _receive(raw, timeout=20)
        if (result := raw.get_result()) is None:
            return found
        found.append(result)
        if result.status == pq.ExecStatus.COPY_IN:
            return found


def arrow_payloads(connection, query, form="arrow"):
    with connection.cursor().copy(f"COPY ({query}) TO STDOUT WITH (FORMAT {form})") as copy:
        return [payload for (payload,) in copy.rows()]


def arrow_table(connection, query):
    payloads = arrow_payloads(connection, query)
    return pa.concat_tables(pa.ipc.open_stream(payload).read_all() for payload in payloads)


class Stream:
    """The binlog of one shard."""

    def __init__(self, uri, table, shard=0, **options):
        self.connection = psycopg.connect(uri, replication="database", autocommit=True)
        self._compressed = options.get("enable_compression") == "true"
        options = {"table_name": table, "parallel_index": shard, **options}
        escaped = {name: str(value).replace("'", "''") for name, value in options.items()}
        listed = ", ".join(f"\"{name}\" '{value}'" for name, value in escaped.items())
        command = f"START_REPLICATION SLOT null LOGICAL 0/0 ({listed})"
        result = self.connection.pgconn.exec_(command.encode())
        if result.status != pq.ExecStatus.COPY_BOTH:
            self.close()
            raise psycopg.errors.error_from_result(result)

    def close(self):
        self.connection.close()

    def payload(self, timeout=20):
        raw = self.connection.pgconn
        while (data := copy_data(raw, timeout)) is not None:
            if data.startswith(b"w"):
                return data[25:]
        raise psycopg.errors.error_from_result(results(raw)[0])

    def batch(self):
        payload = self.payload()
        return split_message(decompress(payload) if self._compressed else payload)

    def rows(self, count):
        rows = []
        for _ in range(100 + count):
            if len(rows) >= count:
                return rows
            rows += self.batch().rows
        raise TimeoutError(f"{len(rows)} of {count} rows arrived")

    def changes(self, count, width=2):
        return [read_change(row, width) for row in self.rows(count)]

    def events(self, count, width=2):
        return [(change.event, *change.values) for change in self.changes(count, width)]
