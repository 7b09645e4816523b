"""The server's limit: each distinct key once through the index, in key order, rows discarded."""

from benchmarks.clients.meter import report
from benchmarks.clients.server import Connection, discard, on_each_core, split_by_key
from benchmarks.clients.task import INPUT, KEY, TABLE

COLUMNS = ", ".join(KEY)
THROUGH_THE_INDEX = """
    SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_memoize = off;
    SET max_parallel_workers_per_gather = 0; SET jit = off"""


def look_up(connection: Connection, part: int) -> int:
    connection.execute(THROUGH_THE_INDEX)
    return discard(connection, f"SELECT * FROM part_{part} JOIN {TABLE} USING ({COLUMNS})")


split_by_key(f"SELECT DISTINCT {COLUMNS} FROM {INPUT}")
figures = on_each_core(look_up)
del figures["rows"]  # Fewer than the probes.
report(**figures)
