"""The server's limit: one upsert per core, of rows that it already holds in key order."""

from benchmarks.clients.meter import report
from benchmarks.clients.server import Connection, connect, on_each_core, split_by_key
from benchmarks.clients.task import INPUT, QUERY
from benchmarks.clients.upsert import upsert_from


def upsert(connection: Connection, part: int) -> int:
    return connection.execute(upsert_from(f"part_{part}", columns).encode()).rowcount


with connect() as catalogue:
    description = catalogue.execute(f"{QUERY} LIMIT 0".encode()).description
    columns = [column.name for column in description or []]
split_by_key(f"SELECT * FROM {INPUT}")
report(**on_each_core(upsert))
