"""tailrace, row by row."""

import tailrace as pf
from benchmarks.clients.latency import measure_latency
from benchmarks.clients.task import TABLE, URI

frame = pf.read_postgres(URI, table_name=TABLE, binlog_startup_mode="LATEST_OFFSET")
with frame.iter_rows() as rows:
    measure_latency((row["id"], row["user_id"], row["created_at"]) for row in rows)
