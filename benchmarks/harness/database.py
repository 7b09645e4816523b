"""A fresh server with one table, and the slots that streams of it need."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg

from benchmarks.harness import shapes
from benchmarks.harness.contender import RunError
from benchmarks.harness.link import Link
from tailrace.sandbox.postgres import PostgresServer

TABLE = "bench"
INPUT = "input"
"""The probes of a lookup or the rows of an upsert, which a contender fetches before its clock."""

_PUBLICATION = "bench"
_HISTORY_SLOT = "history"
_RUN_SLOT = "run"
_WAIT_SECONDS = 60
# Nothing may run in the background of a measurement.
_SETTINGS = {
    "autovacuum": "off",
    "checkpoint_timeout": "1d",
    "default_toast_compression": "lz4",
    "max_locks_per_transaction": "256",
    "max_wal_size": "32GB",
    "shared_buffers": "1GB",
    "synchronize_seqscans": "off",  # Every reader of the input starts at its first row.
}


class Database:
    def __init__(
        self, server: PostgresServer, port: int, connection: psycopg.Connection[Any]
    ) -> None:
        self._server = server
        self._port = port
        self._connection = connection

    def variables(self, rows: int, key: str = "id") -> dict[str, str]:
        """A contender's task, as README.md describes it."""
        return self._server.environment() | {
            "PGPORT": str(self._port),
            "BENCH_URI": self._server.uri().replace(f":{self._server.port}/", f":{self._port}/"),
            "BENCH_TABLE": TABLE,
            "BENCH_KEY": key,
            "BENCH_INPUT": INPUT,
            "BENCH_ROWS": str(rows),
            "BENCH_PUBLICATION": _PUBLICATION,
            "BENCH_SLOT": _RUN_SLOT,
        }

    def execute(self, statement: str) -> None:
        self._connection.execute(statement.encode())

    def value(self, query: str) -> Any:
        return self._connection.execute(query.encode()).fetchall()[0][0]

    def wait_until(self, condition: str) -> None:
        deadline = time.monotonic() + _WAIT_SECONDS
        while not self.value(f"SELECT {condition}"):
            if time.monotonic() > deadline:
                raise RunError(f"gave up waiting until {condition}")
            time.sleep(0.05)

    def create_table(self, shape: dict[str, str], key: str = "id", partitions: int = 0) -> None:
        self.execute(f"CREATE TABLE {TABLE} AS {shapes.select(shape, 'SELECT 0::int8 LIMIT 0')}")
        if partitions:
            self.execute(f"""
                ALTER TABLE {TABLE} RENAME TO model;
                CREATE TABLE {TABLE} (LIKE model) PARTITION BY HASH ({key})""")
        for part in range(partitions):
            self.execute(f"""
                CREATE TABLE {TABLE}_{part} PARTITION OF {TABLE}
                    FOR VALUES WITH (MODULUS {partitions}, REMAINDER {part});
                ALTER TABLE {TABLE}_{part} REPLICA IDENTITY FULL""")
        self.execute(f"ALTER TABLE {TABLE} ADD PRIMARY KEY ({key}), REPLICA IDENTITY FULL")
        self.execute(f"CREATE PUBLICATION {_PUBLICATION} FOR TABLE {TABLE}")

    def load(self, shape: dict[str, str], rows: int, per_transaction: int | None = None) -> None:
        step = per_transaction or rows
        numbers = f"SELECT generate_series(low::int8, least(low + {step - 1}, {rows}))"
        self.execute(f"""
            DO $$ BEGIN
                FOR low IN 1..{rows} BY {step} LOOP
                    INSERT INTO {TABLE} {shapes.select(shape, numbers)};
                    COMMIT;
                END LOOP;
            END $$""")
        self.settle(TABLE)

    def store(self, table: str, query: str) -> None:
        """Makes a table of the query's rows, in their order."""
        self.execute(f"CREATE TABLE {table} AS {query}")
        self.settle(table)

    def settle(self, table: str) -> None:
        # Otherwise the first reader would pay for setting hint bits.
        self.execute(f"VACUUM (FREEZE, ANALYZE) {table}")
        self.execute("CHECKPOINT")

    def key_sum(self) -> int:
        """What a stream of the table's rows must add up to."""
        return int(self.value(f"SELECT sum(id + user_id) FROM {TABLE}"))

    def record_history(self) -> None:
        """Keeps all changes from here on, for `history` to replay."""
        self.execute(f"SELECT pg_create_logical_replication_slot('{_HISTORY_SLOT}', 'pgoutput')")

    @contextmanager
    def history(self) -> Iterator[None]:
        """Gives one run its own slot, positioned before the recorded changes."""
        self.execute(f"SELECT pg_copy_logical_replication_slot('{_HISTORY_SLOT}', '{_RUN_SLOT}')")
        try:
            yield
        finally:
            self.drop_slots()

    def drop_slots(self) -> None:
        """Removes what a run left, once the server has noticed that its client is gone."""
        self.execute("SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots")
        self.wait_until("NOT EXISTS (SELECT FROM pg_replication_slots WHERE active OR temporary)")
        self.execute(f"""
            SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
            WHERE slot_name <> '{_HISTORY_SLOT}'""")


@contextmanager
def private_database(link: Link) -> Iterator[Database]:
    with (
        link.server(_SETTINGS) as server,
        link.port_to(server) as port,
        psycopg.connect(server.uri(), autocommit=True) as connection,
    ):
        yield Database(server, port, connection)
