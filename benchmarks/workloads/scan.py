"""A whole table into Arrow."""

from benchmarks.harness import shapes
from benchmarks.harness.contender import limit, ours, ours_in_cpp, python_peer, run
from benchmarks.harness.database import Database
from benchmarks.harness.targets import BEST_PEER, Ratio
from benchmarks.harness.workload import Trial, Workload

_TABLES = {
    "mixed": (shapes.MIXED, 3_000_000),
    "narrow": (shapes.NARROW, 10_000_000),
    "wide": (shapes.WIDE, 150_000),
    "text": (shapes.TEXT, 1_000_000),
    "small": (shapes.MIXED, 10_000),
    "decimals": (shapes.DECIMALS, 2_000_000),
    "nested": (shapes.NESTED, 1_000_000),
    "megabytes": (shapes.MEGABYTES, 500),
    "widest": (shapes.WIDEST, 20_000),
    "partitions": (shapes.MIXED, 1_000_000),
}


def prepare(database: Database, input_name: str, rows: int) -> Trial:
    shape, _ = _TABLES[input_name]
    database.create_table(shape, partitions=1000 * (input_name == "partitions"))
    database.load(shape, rows)
    return lambda command: run(command, database.variables(rows))


WORKLOAD = Workload(
    name="scan",
    inputs={name: rows for name, (_, rows) in _TABLES.items()},
    prepare=prepare,
    contenders=[
        ours("scan_tailrace"),
        ours_in_cpp("read_tailrace", "scan"),
        python_peer("adbc", "scan_adbc"),
        python_peer("connectorx", "scan_connectorx"),
        python_peer("duckdb", "scan_duckdb"),
        limit("copy", "scan_copy"),
    ],
    targets=[
        Ratio("wall_s", BEST_PEER, at_least=2),
        Ratio("cpu_s", BEST_PEER, at_least=3),
        # Stands in for the first where the server cannot send twice as fast as a peer reads.
        Ratio("wall_s", "copy", at_least=0.9),
    ],
)
