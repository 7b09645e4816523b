"""Streams Arrow batches from tailrace and keeps none. The argument picks the kind of read."""

import sys
from typing import Any

import pyarrow.compute as pc

import tailrace as pf
from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.task import PUBLICATION, ROWS, SLOT, TABLE, URI

OPTIONS: dict[str, dict[str, Any]] = {
    "scan": {"binlog": False},
    "snapshot": {},
    "changes": {
        "binlog_startup_mode": "EARLIEST_OFFSET",
        "extra_options": {"slot.name": SLOT, "publication.name": PUBLICATION},
    },
}

rows = key_sum = 0
stopwatch = Stopwatch()
frame = pf.read_postgres(URI, table_name=TABLE, **OPTIONS[sys.argv[1]])
with frame.iter_batches(batch_size=65536, batch_format="arrow", include_row_kind=True) as batches:
    for batch in batches:
        rows += batch.num_rows
        # Keeping the rows to add them up later would count as tailrace's memory.
        key_sum += pc.sum(batch["id"]).as_py() + pc.sum(batch["user_id"]).as_py()
        if rows >= ROWS:
            break
    report(**stopwatch.read(), rows=rows, key_sum=key_sum)
