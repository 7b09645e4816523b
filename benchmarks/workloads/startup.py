"""From launching a process to the first row of a tiny table."""

from benchmarks.harness import shapes
from benchmarks.harness.contender import Command, Result, ours, python_peer, run
from benchmarks.harness.database import Database
from benchmarks.harness.targets import Ratio
from benchmarks.harness.workload import Trial, Workload, verify


def prepare(database: Database, _: str, rows: int) -> Trial:
    database.create_table(shapes.NARROW)
    database.load(shapes.NARROW, rows)
    expected = {"first_id": 1}

    def trial(command: Command) -> Result:
        result = run(command, database.variables(rows))
        verify(result, expected)
        return result

    return trial


WORKLOAD = Workload(
    name="startup",
    inputs={"tiny": 10},
    prepare=prepare,
    contenders=[
        ours("startup_tailrace"),
        python_peer("adbc", "startup_adbc"),
        python_peer("pyflink", "startup_pyflink", maven_profile="flink-jdbc"),
    ],
    targets=[Ratio("wall_s", "pyflink", at_least=20), Ratio("wall_s", "adbc", at_least=1)],
)
