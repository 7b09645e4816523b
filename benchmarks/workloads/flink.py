"""Scans, changes and upserts as SQL jobs of one Flink cluster, which has all the connectors."""

import atexit
import subprocess
import sys
from contextlib import ExitStack
from functools import cache

from benchmarks.harness import environments
from benchmarks.harness.contender import Command, Contender, Role, limit
from benchmarks.harness.targets import BEST_PEER, Ratio
from benchmarks.harness.workload import Workload
from benchmarks.workloads import changes, scan, upsert
from scripts.support.flink_cluster import JAR, Cluster

_METRICS = ("wall_s", "cpu_s", "off_heap_mb")
_TWICE = Ratio("wall_s", BEST_PEER, at_least=2)


@cache
def _cluster() -> Cluster:
    subprocess.run([environments.ROOT / "scripts" / "build-flink"], check=True, stdout=sys.stderr)
    jars = [JAR, *environments.jars("flink-connectors").glob("flink-*.jar")]
    # With all of the heap resident, the rest of a process's memory is what lies outside it.
    variables = {"JAVA_TOOL_OPTIONS": "-XX:+AlwaysPreTouch -Duser.timezone=UTC"}
    settings = {"taskmanager.numberOfTaskSlots": 1}
    running = ExitStack()
    atexit.register(running.close)
    return running.enter_context(Cluster(jars=jars, settings=settings, variables=variables))


def _contender(job: str, name: str = "tailrace") -> Contender:
    def install() -> Command:
        cluster = _cluster()
        pids = [str(process.pid) for process in cluster.task_managers.values()]
        client = [sys.executable, "-m", "benchmarks.clients.flink_sql"]
        return [*client, job, name, str(cluster.port), *pids]

    return Contender(name, Role.OURS if name == "tailrace" else Role.PEER, install)


def _contenders(job: str, peer: str) -> list[Contender]:
    return [_contender(job), _contender(job, peer)]


WORKLOADS = [
    Workload(
        name="flink",
        inputs={"scan-mixed": 3_000_000, "scan-small": 10_000},
        prepare=lambda database, _, rows: scan.prepare(database, "mixed", rows),
        contenders=_contenders("scan", "flink-jdbc"),
        targets=[_TWICE],
        metrics=_METRICS,
    ),
    Workload(
        name="flink",
        inputs={f"changes-{name}": 1_000_000 for name in changes.ROWS_PER_TRANSACTION},
        prepare=lambda database, name, rows: changes.WORKLOAD.prepare(
            database, name.removeprefix("changes-"), rows
        ),
        contenders=[
            *_contenders("changes", "flink-cdc"),
            limit("pg_recvlogical", "changes_recvlogical"),
        ],
        targets=[_TWICE, Ratio("wall_s", "pg_recvlogical", at_least=0.9)],
        metrics=_METRICS,
    ),
    Workload(
        name="flink",
        inputs={"upsert-mixed": 1_000_000},
        prepare=lambda database, _, rows: upsert.prepare(database, "mixed", rows),
        contenders=[*_contenders("upsert", "flink-jdbc"), limit("server", "upsert_server")],
        targets=[_TWICE, Ratio("wall_s", "server", at_least=0.9)],
        metrics=_METRICS,
    ),
    Workload(
        name="flink",
        inputs={"memory": 100_000},
        prepare=lambda database, _, rows: scan.prepare(database, "mixed", rows),
        contenders=[_contender("memory")],
        targets=[],
        metrics=[f"round_{number}_mb" for number in (0, 5, 10, 15, 20)],
    ),
]
