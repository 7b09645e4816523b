"""tailrace on a sandbox. The arguments are `shards` or `partitions`, and the job."""

import json
import os
import sys
from typing import Any

import tailrace as pf
from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.task import ROWS, TABLE

KIND, JOB = sys.argv[1:]
LOGIN = json.loads(os.environ["BENCH_LOGIN"])


def source() -> pf.DataFrame:
    options: dict[str, Any] = LOGIN | {"table_name": TABLE, "schema": "infer"}
    if KIND == "partitions":
        return pf.read_odps(max_partition_count=1000, **options)
    if JOB == "changes":
        return pf.read_hologres(binlog_startup_mode="EARLIEST_OFFSET", **options)
    return pf.read_hologres(binlog=False, **options)


def read() -> None:
    stopwatch = Stopwatch()
    rows = 0
    with source().iter_batches(batch_format="arrow", include_row_kind=True) as batches:
        for batch in batches:
            rows += batch.num_rows
            if rows >= ROWS:
                break
        report(**stopwatch.read(), rows=rows)


def write() -> None:
    rows = pf.from_arrow(source().to_arrow())
    stopwatch = Stopwatch()
    if KIND == "partitions":
        options = LOGIN | {"dynamic_partition_limit": 1000}
        rows.write_odps(table_name="copy", partition="ds", overwrite=True, **options)
    else:
        rows.write_hologres(table_name="copy", **LOGIN)
    report(**stopwatch.read())


(write if JOB == "write" else read)()
