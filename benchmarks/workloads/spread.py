"""The client's cost for the same rows in few shards or partitions, and in very many."""

import atexit
import json
from contextlib import ExitStack
from typing import Any

import pyarrow as pa

from benchmarks.harness.contender import ours, run
from benchmarks.harness.database import TABLE, Database
from benchmarks.harness.workload import Trial, Workload
from tailrace.sandbox import Sandbox

_ROWS = 200_000
_METRICS = ("cpu_s", "wall_s", "peak_mb")


def _fill_shards(sandbox: Sandbox, shards: int, rows: int) -> dict[str, Any]:
    sandbox.execute(f"""
        CREATE TABLE {TABLE} (id bigint PRIMARY KEY, note text)
            WITH (binlog_level = 'replica', shard_count = {shards});
        CREATE TABLE copy (id bigint PRIMARY KEY, note text) WITH (shard_count = {shards});
        INSERT INTO {TABLE} SELECT n, md5(n::text) FROM generate_series(1, {rows}) n""")
    return dict(sandbox.login())


def _fill_partitions(sandbox: Sandbox, partitions: int, rows: int) -> dict[str, Any]:
    numbers = range(rows)
    table = pa.table(
        {
            "id": numbers,
            "note": [f"{n:032}" for n in numbers],
            "ds": [str(n % partitions) for n in numbers],
        }
    )
    sandbox.odps.create_table(TABLE, table, partitioned_by="ds")
    sandbox.odps.create_table("copy", table.slice(0, 0), partitioned_by="ds")
    # The service's limits on the rate of sessions would be all that is measured.
    for limit in ("download_sessions", "upload_sessions", "blocks", "commits"):
        setattr(sandbox.odps.switches, limit, None)
    return dict(sandbox.odps.login())


def prepare(database: Database, input_name: str, rows: int) -> Trial:
    kind, count = input_name.split("-")
    running = ExitStack()
    atexit.register(running.close)
    sandbox = running.enter_context(Sandbox())
    fill = _fill_shards if kind == "shards" else _fill_partitions
    login = json.dumps(fill(sandbox, int(count), rows))
    return lambda command: run(command, database.variables(rows) | {"BENCH_LOGIN": login})


WORKLOADS = [
    Workload(
        name="spread",
        inputs={f"{kind}-{count}": _ROWS for count in counts},
        prepare=prepare,
        contenders=[ours("spread_tailrace", kind, job, name=f"tailrace-{job}") for job in jobs],
        targets=[],
        metrics=_METRICS,
    )
    for kind, counts, jobs in (
        ("shards", (4, 200), ("scan", "changes", "write")),
        ("partitions", (1, 1000), ("scan", "write")),
    )
]
