"""From a row's insert to its arrival at the consumer, under a steady load."""

import os
import subprocess
import time

from benchmarks.harness import shapes
from benchmarks.harness.contender import Command, Result, java_peer, limit, ours, run
from benchmarks.harness.database import TABLE, Database
from benchmarks.harness.targets import BEST_PEER, Ceiling, Ratio
from benchmarks.harness.workload import Trial, Workload, verify
from tailrace.sandbox.postgres import postgres_program

_CHANGES_PER_SECOND = 10_000
_ROWS_PER_TRANSACTION = {"one-row": 1, "ten-row": 10}
_WRITERS = 5
_STAMPED = shapes.MIXED | {"created_at": "clock_timestamp()"}


def write(variables: dict[str, str], rows: int, per_transaction: int) -> None:
    """Inserts rows at random intervals that average the wanted rate."""
    numbers = f"SELECT nextval('ids') FROM generate_series(1, {per_transaction})"
    subprocess.run(
        [
            postgres_program("pgbench"),
            "--no-vacuum",
            "--protocol=prepared",
            f"--client={_WRITERS}",
            f"--rate={_CHANGES_PER_SECOND / per_transaction}",
            f"--transactions={rows // (per_transaction * _WRITERS)}",
            "--file=-",
        ],
        input=f"INSERT INTO {TABLE} {shapes.select(_STAMPED, numbers)}".encode(),
        env={**os.environ, **variables},
        stdout=subprocess.DEVNULL,
        check=True,
    )


def prepare(database: Database, input_name: str, rows: int) -> Trial:
    database.create_table(_STAMPED)
    database.execute("CREATE SEQUENCE ids")
    variables = database.variables(rows)

    def write_once_listening() -> None:
        database.wait_until("EXISTS (SELECT FROM pg_stat_replication WHERE state = 'streaming')")
        time.sleep(2)  # Debezium connects twice: first only to find its position.
        write(variables, rows, _ROWS_PER_TRANSACTION[input_name])

    def trial(command: Command) -> Result:
        database.execute(f"TRUNCATE {TABLE}; ALTER SEQUENCE ids RESTART")
        try:
            result = run(command, variables, meanwhile=write_once_listening)
        finally:
            database.drop_slots()
        verify(result, {"key_sum": database.key_sum()})
        # A consumer that takes the cores from the writers sees a lighter load.
        span = f"SELECT extract(epoch FROM max(created_at) - min(created_at)) FROM {TABLE}"
        return result | {"rows_per_s": rows / float(database.value(span))}

    return trial


WORKLOAD = Workload(
    name="latency",
    inputs=dict.fromkeys(_ROWS_PER_TRANSACTION, 20 * _CHANGES_PER_SECOND),
    prepare=prepare,
    contenders=[
        ours("latency_tailrace"),
        java_peer("debezium", "DebeziumClient", "latency"),
        java_peer("flink-cdc", "FlinkCdcClient", "latency"),
        limit("pg_recvlogical", "latency_recvlogical"),
    ],
    targets=[Ratio("p99_ms", BEST_PEER, at_least=5), Ceiling("p99_ms", under=10)],
    metrics=("p99_ms", "p50_ms", "rows_per_s", "cpu_s", "peak_mb"),
)
