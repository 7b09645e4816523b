"""Whole commands, from their launch to their exit."""

import sys
import tempfile
from pathlib import Path

import pyarrow.dataset

from benchmarks.harness import environments
from benchmarks.harness.contender import Command, Contender, Result, Role, run
from benchmarks.harness.database import TABLE, Database
from benchmarks.harness.targets import BEST_PEER, Ratio
from benchmarks.harness.workload import Trial, Workload
from benchmarks.workloads import scan
from tailrace.sandbox.postgres import postgres_program

_TAILRACE = Path(sys.executable).with_name("tailrace")
_OURS = {
    "to-parquet": f'copy "$BENCH_URI/{TABLE}" output.parquet',
    "to-csv": f'copy "$BENCH_URI/{TABLE}" output.csv',
    "from-csv": 'copy input.csv "$BENCH_URI/twin"',
    "to-table": f'copy "$BENCH_URI/{TABLE}" "$BENCH_URI/twin"',
}
_PSQL = {
    "to-csv": f"psql -c 'COPY {TABLE} TO STDOUT (FORMAT csv, HEADER)' > output.csv",
    "from-csv": "psql -c 'COPY twin FROM STDIN (FORMAT csv, HEADER)' < input.csv",
    "to-table": f"psql -c 'COPY {TABLE} TO STDOUT BINARY' | psql -c 'COPY twin FROM STDIN BINARY'",
}
_DUCKDB = {
    "to-parquet": f"COPY {TABLE} TO 'output.parquet'",
    "to-csv": f"COPY {TABLE} TO 'output.csv'",
    "from-csv": "COPY twin FROM 'input.csv' (HEADER)",
    "to-table": f"INSERT INTO twin FROM {TABLE}",
}


def _timed(script: str) -> Command:
    return [sys.executable, "-m", "benchmarks.clients.command", script]


def _contenders(job: str) -> list[Contender]:
    def duckdb() -> Command:
        python = environments.python_environment("duckdb")
        return _timed(f'{python} -m benchmarks.clients.duckdb_shell "{_DUCKDB[job]}"')

    def psql() -> Command:
        return _timed(_PSQL[job].replace("psql", str(postgres_program("psql"))))

    return [
        Contender("tailrace", Role.OURS, lambda: _timed(f"{_TAILRACE} {_OURS[job]}")),
        Contender("duckdb", Role.PEER, duckdb),
        *([Contender("psql", Role.PEER, psql)] if job in _PSQL else []),
    ]


def prepare(database: Database, job: str, rows: int) -> Trial:
    scan.prepare(database, "mixed", rows)
    database.execute(f"CREATE TABLE twin (LIKE {TABLE} INCLUDING ALL)")
    folder = tempfile.TemporaryDirectory()
    variables = database.variables(rows) | {"BENCH_FOLDER": folder.name}
    if job == "from-csv":
        export = _PSQL["to-csv"].replace("psql", str(postgres_program("psql")))
        run(_timed(export.replace("output", "input")), variables)

    def trial(command: Command) -> Result:
        database.execute("TRUNCATE twin")
        database.settle("twin")
        result = run(command, variables)
        for output in Path(folder.name).glob("output.*"):
            written = pyarrow.dataset.dataset(output, format=output.suffix[1:]).count_rows()
            output.unlink()
            return result | {"rows": written}
        return result | {"rows": database.value(f"SELECT count(*) FROM ({_SAME_ROWS}) t")}

    return trial


_SAME_ROWS = f"TABLE twin INTERSECT TABLE {TABLE}"

WORKLOADS = [
    Workload(
        name="cli",
        inputs={job: 1_000_000},
        prepare=prepare,
        contenders=_contenders(job),
        targets=[Ratio("wall_s", BEST_PEER, at_least=2)],
        metrics=("wall_s", "cpu_s"),
    )
    for job in _OURS
]
