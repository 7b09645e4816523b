"""tailrace's peak memory while it streams, which must not grow with the table."""

from benchmarks.harness.contender import Command, Result, ours
from benchmarks.harness.database import Database
from benchmarks.harness.targets import Ceiling
from benchmarks.harness.workload import Trial, Workload
from benchmarks.workloads.changes import backlog


def prepare(database: Database, _: str, rows: int) -> Trial:
    # Transactions of 10M rows in the larger input.
    stream = backlog(database, rows, per_transaction=rows // 3)

    def trial(command: Command) -> Result:
        result = stream(command)
        return result | {"ns_per_row": result["wall_s"] / rows * 1e9}

    return trial


WORKLOAD = Workload(
    name="memory",
    inputs={"3m": 3_000_000, "30m": 30_000_000},
    prepare=prepare,
    contenders=[
        ours("stream_tailrace", mode, name=f"tailrace-{mode}")
        for mode in ("scan", "snapshot", "changes")
    ],
    targets=[Ceiling("peak_mb", under=200)],
    metrics=("peak_mb", "wall_s", "cpu_s", "ns_per_row"),
)
