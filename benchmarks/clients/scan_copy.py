"""The server's limit: binary COPY of one page range per core, discarded unparsed."""

import socket
from concurrent.futures import ThreadPoolExecutor

import psycopg

from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.task import CORES, QUERY, TABLE, URI

TERMINATE = b"X\0\0\0\4"
BLOCK_BYTES = 256 * 1024


def discard(part: int) -> int:
    """Gives the number of rows in the range."""
    connection = psycopg.connect(URI, autocommit=True, sslmode="disable")
    size = f"SELECT relpages / {CORES} + 1 FROM pg_class WHERE relname = '{TABLE}'"
    [(pages,)] = connection.execute(size.encode())
    in_range = f"ctid >= '({part * pages},0)' AND ctid < '({(part + 1) * pages},0)'"
    copy = f"COPY ({QUERY} WHERE {in_range}) TO STDOUT (FORMAT binary)"
    connection.pgconn.send_query(copy.encode())

    # libpq would spend more on handing out rows one by one than a good reader needs in all.
    with socket.socket(fileno=socket.dup(connection.fileno())) as wire:
        wire.setblocking(True)
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, BLOCK_BYTES)
        wire.sendall(TERMINATE)  # The server hangs up after the last row, which ends the loop.
        block = memoryview(bytearray(4 * BLOCK_BYTES))
        tail = b""
        while received := wire.recv_into(block):
            tail = tail[-64:] + block[:received][-64:]
    return int(tail.rpartition(b"COPY ")[2].partition(b"\0")[0])


stopwatch = Stopwatch()
with ThreadPoolExecutor(CORES) as pool:
    rows = sum(pool.map(discard, range(CORES)))
report(**stopwatch.read(), rows=rows)
