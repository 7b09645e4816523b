"""Catching up on a backlog of inserts."""

from benchmarks.harness import shapes
from benchmarks.harness.contender import Command, Result, java_peer, limit, ours, ours_in_cpp, run
from benchmarks.harness.database import Database
from benchmarks.harness.targets import BEST_PEER, Ratio
from benchmarks.harness.workload import Trial, Workload, verify

ROWS_PER_TRANSACTION = {"large": 10_000, "one-row": 1}


def backlog(database: Database, rows: int, per_transaction: int) -> Trial:
    """Fills the table, and gives each run a slot that holds all of those inserts."""
    database.create_table(shapes.MIXED)
    database.record_history()
    database.load(shapes.MIXED, rows, per_transaction)
    end = database.value("SELECT pg_current_wal_flush_lsn()::text")
    expected = {"key_sum": database.key_sum()}

    def trial(command: Command) -> Result:
        with database.history():
            result = run(command, database.variables(rows) | {"BENCH_END_LSN": end})
        verify(result, expected)
        return result

    return trial


WORKLOAD = Workload(
    name="changes",
    inputs=dict.fromkeys(ROWS_PER_TRANSACTION, 1_000_000),
    prepare=lambda database, name, rows: backlog(database, rows, ROWS_PER_TRANSACTION[name]),
    contenders=[
        ours("stream_tailrace", "changes"),
        ours_in_cpp("read_tailrace", "changes"),
        java_peer("debezium", "DebeziumClient", "changes"),
        java_peer("flink-cdc", "FlinkCdcClient", "changes"),
        limit("pg_recvlogical", "changes_recvlogical"),
    ],
    targets=[
        Ratio("wall_s", BEST_PEER, at_least=2),
        Ratio("wall_s", "pg_recvlogical", at_least=0.9),
    ],
)
