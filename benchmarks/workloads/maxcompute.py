"""MaxCompute's tunnel: the client's CPU for a table, and its speed when each request is capped."""

import json
import time

import pyarrow as pa

import tailrace as pf
from benchmarks.harness import shapes
from benchmarks.harness.contender import (
    Command,
    Result,
    RunError,
    java_peer,
    ours,
    python_peer,
    run,
)
from benchmarks.harness.database import TABLE, Database
from benchmarks.harness.replay_sandbox import ReplaySandbox
from benchmarks.harness.targets import Ceiling, Ratio
from benchmarks.harness.workload import Trial, Workload

_COPY = "copy"
_CAP = 10_000_000
_REQUESTS = (1, 2, 4, 8, 16, 32)
_JVM_OPTIONS = ("-XX:+UseSerialGC", "-Xms3g", "-Xmn2g")  # The least CPU, with its input in memory.
# PyODPS makes a pandas object of each TIMESTAMP, which would flatter tailrace.
_MIXED = shapes.MIXED | {"created_at": f"date_trunc('milliseconds', {shapes.MIXED['created_at']})"}
_TYPES = {"created_at": "datetime"}


class _Transfers:
    """Runs each contender once, untimed, to check it and to fill the replays; then for real."""

    def __init__(self, database: Database, shape: dict[str, str], rows: int) -> None:
        database.create_table(shape)
        database.load(shape, rows)
        uri = database.variables(rows)["BENCH_URI"]
        self.rows = pf.read_postgres(uri, table_name=TABLE, binlog=False).to_arrow().sort_by("id")
        self.sandbox = ReplaySandbox()
        self._checked: dict[str, dict[str, int]] = {}

    def create_table(self, name: str, rows: pa.Table) -> None:
        types = {column: kind for column, kind in _TYPES.items() if column in rows.column_names}
        self.sandbox.create_table(name, rows, types=types)

    def trial(self, command: Command, action: str, compression: str, cap: int | None) -> Result:
        with self.sandbox:
            if str(command) not in self._checked:
                self._checked[str(command)] = self._check(command, compression)
            self.sandbox.discards_uploads = True
            self.sandbox.switches.bytes_per_second = cap
            started = time.process_time()
            result = self._run(command, action, compression)
            server_s = time.process_time() - started
        size = self._moved()[action] / result["passes"]
        if abs(size / self._checked[str(command)][action] - 1) > 0.01:
            raise RunError("a timed pass moved more or fewer bytes than the checked one")
        figures = {"server_s": server_s / result["passes"], "mb": size / 1e6}
        return result | figures | {"mb_per_s": figures["mb"] / result["wall_s"]}

    def _check(self, command: Command, compression: str) -> dict[str, int]:
        """The contender copies the table, through the code that is timed in each direction."""
        if _COPY in self.sandbox.tables():
            self.sandbox.drop_table(_COPY)
        self.create_table(_COPY, self.rows.slice(0, 0))
        self.sandbox.discards_uploads = False
        self.sandbox.switches.bytes_per_second = None
        count = int(self._run(command, "copy", compression)["rows"])
        copy = self.sandbox.read(_COPY).sort_by("id")
        if count == 0 or copy != self.rows.slice(0, count).cast(copy.schema):
            raise RunError("its copy differs from the table")
        self.sandbox.write(_COPY, self.rows.slice(0, 0), overwrite=True)
        return self._moved()

    def _run(self, command: Command, action: str, compression: str) -> Result:
        self.sandbox.downloads.clear()
        self.sandbox.uploads.clear()
        task = {"action": action, "compression": compression, "source": TABLE, "target": _COPY}
        return run(command, {"BENCH_ODPS": json.dumps(task | {"login": self.sandbox.login()})})

    def _moved(self) -> dict[str, int]:
        return {"read": sum(self.sandbox.downloads), "write": sum(self.sandbox.uploads)}


def prepare(database: Database, input_name: str, rows: int) -> Trial:
    action, compression = input_name.split("-")
    transfers = _Transfers(database, _MIXED, rows)
    transfers.create_table(TABLE, transfers.rows)
    return lambda command: transfers.trial(command, action, compression.upper(), cap=None)


def prepare_capped(database: Database, input_name: str, rows: int) -> Trial:
    """Each number of requests has a table of its own, of about a second's worth for each."""
    transfers = _Transfers(database, shapes.TEXT, rows)
    shares = {requests: rows * requests // max(_REQUESTS) for requests in _REQUESTS}
    for requests, share in shares.items():
        transfers.create_table(f"{TABLE}_{requests}", transfers.rows.slice(0, share))

    def trial(command: Command) -> Result:
        result = transfers.trial(command, input_name.removeprefix("capped-"), "RAW", _CAP)
        requests = int(result["requests"])
        if result.pop("rows") != shares[requests]:
            raise RunError("it moved another number of rows than the table has")
        return result | {"slowdown": requests * _CAP / 1e6 / result["mb_per_s"]}

    return trial


PER_CORE = Workload(
    name="maxcompute",
    inputs={
        f"{action}-{compression}": 500_000
        for action in ("read", "write")
        for compression in ("raw", "snappy", "zlib")
    },
    prepare=prepare,
    contenders=[
        ours("tunnel_tailrace"),
        java_peer("odps-sdk", "OdpsTunnel", jvm_options=_JVM_OPTIONS),
        python_peer("pyodps", "tunnel_pyodps"),
    ],
    targets=[Ratio("cpu_s", "odps-sdk", at_least=3), Ratio("cpu_s", "pyodps", at_least=20)],
    metrics=("cpu_s", "wall_s", "peak_mb", "mb", "server_s"),
)

CAPPED = Workload(
    name="maxcompute",
    inputs={"capped-read": 448_000, "capped-write": 448_000},
    prepare=prepare_capped,
    contenders=[ours("tunnel_tailrace", str(n), name=f"tailrace-{n}") for n in _REQUESTS],
    # Each step doubles the requests, so under 2 at every step means that the speed keeps growing.
    targets=[Ceiling("slowdown", under=2)],
    metrics=("slowdown", "mb_per_s", "wall_s", "cpu_s", "peak_mb", "server_s"),
)
