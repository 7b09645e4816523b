"""Files, expressions, bounded aggregates and joins, and Python functions, with no server."""

import tempfile

import tailrace as pf
from benchmarks.harness import shapes
from benchmarks.harness.contender import Command, Result, ours, python_peer, run
from benchmarks.harness.database import TABLE, Database
from benchmarks.harness.targets import BEST_PEER, Ratio
from benchmarks.harness.workload import Trial, Workload

_FORMATS = ("parquet", "csv", "json")
_JOBS = [
    *(f"{action}-{kind}" for action in ("read", "write") for kind in _FORMATS),
    "arithmetic",
    "text",
    "group-few",
    "group-many",
    "group-skewed",
    "group-distinct",
    "join",
    "deduplicate",
    "function-rows",
    "function-batches",
]
# A rank's frequency is 1 / rank.
_SKEWED = {"shop": "'shop-' || floor(100000 ^ ((hashint8(n + 4) & 1048575) / 1048576.0::float8))"}


def prepare(database: Database, job: str, rows: int) -> Trial:
    database.store(
        TABLE, shapes.select(shapes.MIXED | _SKEWED, f"SELECT generate_series(1::int8, {rows})")
    )
    variables = database.variables(rows) | {"BENCH_JOB": job}
    inputs = tempfile.TemporaryDirectory()
    orders = pf.read_postgres(variables["BENCH_URI"], table_name=TABLE, binlog=False)
    for kind in _FORMATS:
        if kind == "parquet" or job == f"read-{kind}":
            options = {"path": f"{inputs.name}/{kind}", "format": kind}
            orders.write_generic("filesystem", options=options)

    def trial(command: Command) -> Result:
        return run(command, variables | {"BENCH_FOLDER": inputs.name})

    return trial


WORKLOAD = Workload(
    name="frames",
    inputs=dict.fromkeys(_JOBS, 2_000_000),
    prepare=prepare,
    contenders=[ours("frames_tailrace"), python_peer("duckdb", "frames_duckdb")],
    targets=[Ratio("wall_s", BEST_PEER, at_least=2)],
)
