"""Revenue by country. The arguments `by-order` and `checkpoints` add a key and a folder."""

import sys
import tempfile

import tailrace as pf
from benchmarks.clients.meter import report
from benchmarks.clients.task import TABLE, URI

if "checkpoints" in sys.argv:
    pf.config.set("execution.checkpointing.dir", tempfile.mkdtemp())
keys = ["id", "country"] if "by-order" in sys.argv else ["country"]
report()
orders = pf.read_postgres(URI, table_name=TABLE)
users = pf.read_postgres(URI, table_name="users", binlog=False)
(
    orders.join_asof(users, on=pf.proctime(), by="user_id", how="left")
    .with_column("country", pf.col("country").if_null("unknown"))
    .group_by(*keys)
    .agg(revenue=pf.col("amount").sum)
    .write_postgres(URI, table_name="revenue")
    .wait()
)
