"""tailrace, with its default options."""

import tailrace as pf
from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.task import INPUT, TABLE, URI

rows = pf.read_postgres(URI, table_name=INPUT, binlog=False).to_arrow()

stopwatch = Stopwatch()
pf.from_arrow(rows).write_postgres(URI, table_name=TABLE)
report(**stopwatch.read())
