"""Keeps the last version of each row of `workloads/engine.py`, then filters and groups those."""

import functools
import os
import signal

import pyarrow as pa
import pyarrow.compute as pc

import tailrace as pf
from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.task import ROWS

GROUPS = int(os.environ["BENCH_GROUPS"])
FINAL_CHECKSUM = int(os.environ["BENCH_CHECKSUM"])
PATIENCE_SECONDS = 300
# Made before the clock starts, since pyarrow imports pandas for its first scalar.
ONE, MINUS_ONE = pa.scalar(1), pa.scalar(-1)


def numbers(options: dict[str, object]) -> pf.DataFrame:
    return pf.read_generic("datagen", schema={"n": pf.DataType.int64()}, options=options)


signal.alarm(PATIENCE_SECONDS)
stopwatch = Stopwatch()
n = pf.col("n")
noise = n * 2654435761 % 4294967291
sequence = numbers(
    {
        "fields.n.kind": "sequence",
        "fields.n.start": 0,
        "fields.n.end": ROWS // 5 * 4 - 1,
        "rows-per-second": 10**12,
        "scan.parallelism": 1,  # Keeps the versions in order.
    }
)
# A bounded plan would give only final rows, and retract nothing.
silence = numbers({"fields.n.min": 0, "rows-per-second": 1}).filter(n < 0)
totals = (
    sequence.union_all(silence)
    .select(id=(n % 4 == 3).then(n / 4, n - n / 4), shop=noise % GROUPS, amount=noise % 997)
    .drop_duplicates("id", keep="last")
    .filter(pf.col("amount") >= 100)
    .group_by("shop")
    .agg(total=pf.col("amount").sum, orders=pf.col("amount").count)
)

groups = checksum = 0
with totals.iter_batches(batch_size=65536, batch_format="arrow", include_row_kind=True) as batches:
    for batch in batches:
        signs = pc.if_else(pc.starts_with(batch["__row_kind__"], "+"), ONE, MINUS_ONE)
        factors = signs, pc.add(batch["shop"], ONE), batch["total"], batch["orders"]
        groups += pc.sum(signs).as_py()
        checksum += pc.sum(functools.reduce(pc.multiply, factors)).as_py()
        checksum = (checksum + 2**63) % 2**64 - 2**63
        if checksum == FINAL_CHECKSUM:
            break
    report(**stopwatch.read(), groups=groups, checksum=checksum)
