"""What checkpoints cost the pipeline when it has millions of groups."""

import subprocess
from collections.abc import Callable

from benchmarks.harness.contender import Result, limit, ours
from benchmarks.harness.database import TABLE
from benchmarks.harness.targets import Ceiling, Ratio
from benchmarks.harness.workload import Workload
from benchmarks.workloads import latency
from benchmarks.workloads.pipeline import Pipeline

_LIVE_CHANGES = 100_000
_ROWS_PER_TRANSACTION = 10

_DIFFERENCES = f"""
    SELECT count(*) FROM {TABLE} LEFT JOIN users USING (user_id) FULL JOIN revenue USING (id)
    WHERE (amount, coalesce(users.country, 'unknown'))
        IS DISTINCT FROM (revenue, revenue.country)"""


class ManyGroups(Pipeline):
    revenue_columns = """
        id int8, country text, revenue numeric(38, 2), PRIMARY KEY (id, country),
        written_at timestamptz DEFAULT clock_timestamp()"""

    def _goal(self) -> Callable[[], bool]:
        """Comparing millions of rows would take the cores, so an order sent after them tells."""
        last: list[int] = []

        def has_arrived() -> bool:
            is_streaming = "SELECT count(*) FROM pg_stat_replication WHERE state <> 'startup'"
            if not last and self._database.value(is_streaming):
                insert = f"INSERT INTO {TABLE} (id) SELECT min(id) - 1 FROM {TABLE} RETURNING id"
                last.append(int(self._database.value(insert)))
            arrived = "SELECT count(*) FROM revenue WHERE id = {}"
            return bool(last and self._database.value(arrived.format(*last)))

        return has_arrived

    def _afterwards(self, job: subprocess.Popen[str]) -> Result:
        """From an order's insert to that of its group, under a steady load."""
        first = 2 * self._rows
        self._database.execute(f"DROP SEQUENCE IF EXISTS ids; CREATE SEQUENCE ids START {first}")
        # The backlog is not over until the server has read past the log of what the job wrote.
        self._await(job, self._goal())
        variables = self._database.variables(self._rows)
        latency.write(variables, min(_LIVE_CHANGES, self._rows), _ROWS_PER_TRANSACTION)
        self._await(job, self._goal())
        self._await(job, lambda: self._database.value(_DIFFERENCES) == 0)
        percentile = f"""
            SELECT percentile_cont({{}}) WITHIN GROUP (
                ORDER BY 1000 * extract(epoch FROM written_at - created_at))
            FROM {TABLE} JOIN revenue USING (id) WHERE id >= {first}"""
        return {
            "p99_ms": float(self._database.value(percentile.format(0.99))),
            "max_ms": float(self._database.value(percentile.format(1))),
            "p50_ms": float(self._database.value(percentile.format(0.5))),
        }


WORKLOAD = Workload(
    name="checkpoints",
    inputs={"groups": 5_000_000},
    prepare=ManyGroups,
    contenders=[
        ours("pipeline_tailrace", "by-order", "checkpoints"),
        limit("no-checkpoints", "pipeline_tailrace", "by-order"),
    ],
    targets=[Ratio("wall_s", "no-checkpoints", at_least=0.8), Ceiling("p99_ms", under=100)],
    metrics=("wall_s", "p50_ms", "p99_ms", "max_ms", "cpu_s", "peak_mb"),
)
