"""A whole table into Python's own values, or into pandas."""

from benchmarks.harness.contender import ours, python_peer, run
from benchmarks.harness.database import Database
from benchmarks.harness.targets import BEST_PEER, Ratio
from benchmarks.harness.workload import Trial, Workload
from benchmarks.workloads import scan


def prepare(database: Database, action: str, rows: int) -> Trial:
    scan.prepare(database, "mixed", rows)
    return lambda command: run(command, database.variables(rows) | {"BENCH_JOB": action})


WORKLOAD = Workload(
    name="objects",
    inputs=dict.fromkeys(("collect", "iter_rows", "to_pandas"), 1_000_000),
    prepare=prepare,
    contenders=[
        ours("objects_tailrace"),
        python_peer("asyncpg", "objects_asyncpg"),
        python_peer("adbc", "objects_adbc"),
    ],
    targets=[Ratio("wall_s", BEST_PEER, at_least=2)],
)
