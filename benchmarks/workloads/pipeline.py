"""Revenue by country, kept in a table: a snapshot of orders, and then a backlog of changes."""

import signal
import subprocess
import time
from collections.abc import Callable

from benchmarks.clients.meter import cpu_s_of, peak_mb
from benchmarks.harness import shapes
from benchmarks.harness.contender import (
    Command,
    Result,
    RunError,
    java_peer,
    launched,
    next_result,
    ours,
    ours_in_cpp,
)
from benchmarks.harness.database import TABLE, Database
from benchmarks.harness.targets import Ratio
from benchmarks.harness.workload import Workload

_ORDERS_PER_USER = 30
_ORDERS_PER_CHANGE = 3
_TRANSACTIONS = 100
_PATIENCE_SECONDS = 600
_POLL_SECONDS = 0.02
_HEAP = ("-XX:+UseParallelGC", "-Xmx512m")  # As for a TaskManager of Flink's default size.

_QUERY = f"""
    SELECT coalesce(country, 'unknown') AS country, sum(amount) AS revenue
    FROM {TABLE} LEFT JOIN users USING (user_id) GROUP BY 1"""
_AS_TEXT = "SELECT string_agg(country || revenue::numeric(38, 2), ' ' ORDER BY country) FROM ({}) t"


class Pipeline:
    revenue_columns = "country text PRIMARY KEY, revenue numeric(38, 2)"

    def __init__(self, database: Database, _: str, rows: int) -> None:
        self._database = database
        self._rows = rows
        self._users = max(1, rows // _ORDERS_PER_USER)
        self._shape = shapes.MIXED | {"user_id": f"(hashint8(n) & 2147483647) % {self._users}"}

        database.create_table(self._shape)
        # One user in twenty is missing.
        database.store(
            "users",
            f"""SELECT n AS user_id, 'user ' || n AS name, 'country ' || n % 199 AS country
                FROM generate_series(0, {self._users - 1}) AS n WHERE n % 20 > 0""",
        )
        database.execute("ALTER TABLE users ADD PRIMARY KEY (user_id)")
        database.execute(f"CREATE TABLE revenue ({self.revenue_columns})")

    def __call__(self, command: Command) -> Result:
        self._database.execute(f"TRUNCATE {TABLE}, revenue")
        self._database.load(self._shape, self._rows)
        is_done = self._goal()
        try:
            with launched(command, self._database.variables(self._rows)) as job:
                next_result(job)
                snapshot_s, snapshot_cpu_s = self._await(job, is_done)

                # Stopped, so that the server's writing is not timed.
                job.send_signal(signal.SIGSTOP)
                self._change_orders()
                is_done = self._goal()
                job.send_signal(signal.SIGCONT)
                changes_s, changes_cpu_s = self._await(job, is_done)
                return {
                    "wall_s": snapshot_s + changes_s,
                    "snapshot_s": snapshot_s,
                    "changes_s": changes_s,
                    "cpu_s": snapshot_cpu_s + changes_cpu_s,
                    "peak_mb": peak_mb(str(job.pid)),
                } | self._afterwards(job)
        finally:
            self._database.drop_slots()

    def _goal(self) -> Callable[[], bool]:
        """Tells whether the job has caught up with the orders as they are now."""
        expected = self._database.value(_AS_TEXT.format(_QUERY))
        return lambda: bool(self._database.value(_AS_TEXT.format("TABLE revenue")) == expected)

    def _afterwards(self, _job: subprocess.Popen[str]) -> Result:
        return {}

    def _await(
        self, job: subprocess.Popen[str], is_done: Callable[[], bool]
    ) -> tuple[float, float]:
        """The wall and CPU time until then."""
        start, cpu_before = time.perf_counter(), cpu_s_of(str(job.pid))
        while not is_done():
            if job.poll() is not None or time.perf_counter() - start > _PATIENCE_SECONDS:
                raise RunError("its table never came to equal the query")
            time.sleep(_POLL_SECONDS)
        return time.perf_counter() - start, cpu_s_of(str(job.pid)) - cpu_before

    def _change_orders(self) -> None:
        """Of ten changes, four are inserts, four new amounts, one a new user and one a delete."""
        tenth = max(1, self._rows // _ORDERS_PER_CHANGE // _TRANSACTIONS // 10)
        for first in range(1, _TRANSACTIONS * 10 * tenth, 10 * tenth):
            inserts, amounts, users, deletes, end = (first + tenth * i for i in (0, 4, 8, 9, 10))
            numbers = f"SELECT {self._rows}::int8 + generate_series({inserts}, {amounts - 1})"
            self._database.execute(f"""
                INSERT INTO {TABLE} {shapes.select(self._shape, numbers)};
                UPDATE {TABLE} SET amount = amount + 1 WHERE id >= {amounts} AND id < {users};
                UPDATE {TABLE} SET user_id = (user_id + 1) % {self._users}
                    WHERE id >= {users} AND id < {deletes};
                DELETE FROM {TABLE} WHERE id >= {deletes} AND id < {end}""")


WORKLOAD = Workload(
    name="pipeline",
    inputs={"orders": 3_000_000},
    prepare=Pipeline,
    contenders=[
        ours("pipeline_tailrace"),
        ours("pipeline_tailrace", "checkpoints", name="tailrace-checkpoints"),
        ours_in_cpp("pipeline_tailrace"),
        java_peer("flink-cdc", "FlinkPipeline", jvm_options=_HEAP),
    ],
    targets=[Ratio("wall_s", "flink-cdc", at_least=3), Ratio("peak_mb", "flink-cdc", at_least=5)],
    metrics=("wall_s", "snapshot_s", "changes_s", "cpu_s", "peak_mb"),
)
