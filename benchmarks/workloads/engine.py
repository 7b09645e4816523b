"""Filtering and grouping changes that each contender generates, so that no server is timed.

Version `n` of a row is an insert, but every fourth replaces the oldest row not yet replaced. Four
versions are therefore five changes, one of them a retraction.
"""

from benchmarks.harness.contender import (
    Command,
    Contender,
    Result,
    java_peer,
    ours,
    ours_in_cpp,
    run,
)
from benchmarks.harness.database import Database
from benchmarks.harness.targets import Ratio
from benchmarks.harness.workload import Trial, Workload, verify

_FEW_GROUPS = 1_000
_CHANGES_PER_GROUP = 4
# Enough that the largest state never needs a full collection.
_HEAP = ("-XX:+UseParallelGC", "-Xms8g", "-Xmx8g", "-Xmn3g")

_TOTALS = """
    SELECT noise % {groups} AS shop, sum(noise % 997) AS total, count(*) AS orders
    FROM (
        SELECT n * 2654435761 % 4294967291 AS noise
        FROM (SELECT generate_series(0::int8, {versions} - 1)) AS versions (n)
        WHERE n % 4 = 3 OR n - n / 4 >= {versions} / 4
    ) AS live
    WHERE noise % 997 >= 100 GROUP BY 1"""


def prepare(database: Database, input_name: str, rows: int) -> Trial:
    groups = rows // _CHANGES_PER_GROUP if input_name.endswith("many") else _FEW_GROUPS
    totals = _TOTALS.format(groups=groups, versions=rows // 5 * 4)
    database.execute("SET work_mem = '1GB'")
    live_groups, checksum = map(
        int,
        database.value(
            f"SELECT ARRAY[count(*), sum((shop + 1) * total * orders)] FROM ({totals}) t"
        ),
    )
    # The contenders add in 64 bits, which wrap.
    expected = {"groups": live_groups, "checksum": (checksum + 2**63) % 2**64 - 2**63}
    task = {"BENCH_GROUPS": str(groups), "BENCH_CHECKSUM": str(expected["checksum"])}

    def trial(command: Command) -> Result:
        result = run(command, database.variables(rows) | task)
        verify(result, expected)
        return result

    return trial


def _workload(name: str, rows: int, tailrace: Contender, times_flink: float) -> Workload:
    source = name.partition("-")[0]
    return Workload(
        name="engine",
        inputs={name: rows},
        prepare=prepare,
        contenders=[tailrace, java_peer("flink", "FlinkEngine", source, jvm_options=_HEAP)],
        targets=[Ratio("wall_s", "flink", at_least=times_flink)],
    )


WORKLOADS = [
    _workload("changes-few", 20_000_000, ours_in_cpp("engine_tailrace"), times_flink=5),
    _workload("changes-many", 20_000_000, ours_in_cpp("engine_tailrace"), times_flink=3),
    # Python has no custom source, so there the plan makes the retractions, and has state for it.
    _workload("versions", 10_000_000, ours("engine_tailrace"), times_flink=3),
]
