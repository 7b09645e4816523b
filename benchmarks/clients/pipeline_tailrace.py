"""Revenue by country, with tailrace's default options."""

import sys
import tempfile

import tailrace as pf
from benchmarks.clients.meter import report
from benchmarks.clients.task import TABLE, URI

if "checkpoints" in sys.argv:
    pf.config.set("execution.checkpointing.dir", tempfile.mkdtemp())
report()
orders = pf.read_postgres(URI, table_name=TABLE)
users = pf.read_postgres(URI, table_name="users", binlog=False)
(
    orders.join_asof(users, on=pf.proctime(), by="user_id", how="left")
    .with_column("country", pf.col("country").if_null("unknown"))
    .group_by("country")
    .agg(revenue=pf.col("amount").sum)
    .write_postgres(URI, table_name="revenue")
    .wait()
)
