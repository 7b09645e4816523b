"""tailrace, with its default options."""

import tailrace as pf
from benchmarks.clients.scan import measure_scan
from benchmarks.clients.task import TABLE, URI

measure_scan(lambda: pf.read_postgres(URI, table_name=TABLE, binlog=False).to_arrow())
