"""The server's limit: binary COPY of one page range per core, discarded unparsed."""

from benchmarks.clients.meter import report
from benchmarks.clients.server import Connection, discard, on_each_core
from benchmarks.clients.task import CORES, QUERY, TABLE


def scan(connection: Connection, part: int) -> int:
    size = f"""
        SELECT max(relpages) / {CORES} + 1 FROM pg_class WHERE relname ~ '^{TABLE}(_[0-9]+)?$'"""
    [(pages,)] = connection.execute(size.encode())
    in_range = f"ctid >= '({part * pages},0)' AND ctid < '({(part + 1) * pages},0)'"
    return discard(connection, f"{QUERY} WHERE {in_range}")


report(**on_each_core(scan))
