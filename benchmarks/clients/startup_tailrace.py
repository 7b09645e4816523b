"""tailrace's first row."""

import tailrace as pf
from benchmarks.clients.meter import cpu_s, peak_mb, report
from benchmarks.clients.task import TABLE, URI

(row,) = pf.read_postgres(URI, table_name=TABLE, binlog=False).take(1)
report(first_id=row["id"], cpu_s=cpu_s(), peak_mb=peak_mb())
