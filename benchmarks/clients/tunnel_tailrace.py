"""tailrace on MaxCompute's tunnel. An argument limits its requests, and names a smaller table."""

import sys

import pyarrow as pa

import tailrace as pf
from benchmarks.clients.tunnel import LOGIN, TASK, measure_tunnel

OPTIONS = LOGIN | {"compress_algorithm": TASK["compression"]}
REQUESTS = {"requests": int(sys.argv[1])} if sys.argv[1:] else {}


def source() -> pf.DataFrame:
    table = "_".join([TASK["source"], *sys.argv[1:]])
    return pf.read_odps(table_name=table, schema="infer", **OPTIONS)


def scan() -> int:
    return sum(batch.num_rows for batch in pa.RecordBatchReader.from_stream(source()))


def write(rows: pa.Table) -> None:
    pf.from_arrow(rows).write_odps(table_name=TASK["target"], **OPTIONS)


pf.config.set("table.local-time-zone", "UTC")
if REQUESTS:
    pf.config.set("tailrace.max-concurrent-requests", REQUESTS["requests"])
measure_tunnel(scan, lambda: source().to_arrow(), write, **REQUESTS)
