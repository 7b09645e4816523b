"""What the clients that show the server's limit share."""

import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg

from benchmarks.clients.meter import Stopwatch
from benchmarks.clients.task import CORES, KEY, URI

Connection = psycopg.Connection[Any]

_TERMINATE = b"X\0\0\0\4"
_BLOCK_BYTES = 256 * 1024


def connect() -> Connection:
    return psycopg.connect(URI, autocommit=True, sslmode="disable")


def on_each_core(work: Callable[[Connection, int], int]) -> dict[str, float]:
    """Times `work`, which gets a new connection and its number, and gives a count of rows."""
    stopwatch = Stopwatch()
    with ThreadPoolExecutor(CORES) as pool:
        rows = sum(pool.map(lambda part: work(connect(), part), range(CORES)))
    return stopwatch.read() | {"rows": rows}


def split_by_key(query: str) -> None:
    """Sorts the query's rows into one table per core, `part_0` onwards, unless a run has before."""
    key = ", ".join(KEY)
    with connect() as connection:
        [(size,)] = connection.execute(f"SELECT count(*) / {CORES} + 1 FROM ({query}) q".encode())
        for part in range(CORES):
            rows = f"{query} ORDER BY {key} OFFSET {part * size} LIMIT {size}"
            connection.execute(f"CREATE TABLE IF NOT EXISTS part_{part} AS {rows}".encode())
            connection.execute(f"VACUUM (FREEZE, ANALYZE) part_{part}".encode())


def discard(connection: Connection, query: str) -> int:
    """Reads the query's rows by binary COPY, unparsed, and counts them. It ends the connection."""
    connection.pgconn.send_query(f"COPY ({query}) TO STDOUT (FORMAT binary)".encode())

    # libpq would spend more on handing out rows one by one than a good reader needs in all.
    with socket.socket(fileno=socket.dup(connection.fileno())) as wire:
        wire.setblocking(True)
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, _BLOCK_BYTES)
        wire.sendall(_TERMINATE)  # The server hangs up after the last row, which ends the loop.
        block = memoryview(bytearray(4 * _BLOCK_BYTES))
        tail = b""
        while received := wire.recv_into(block):
            tail = tail[-64:] + block[:received][-64:]
    return int(tail.rpartition(b"COPY ")[2].partition(b"\0")[0])
