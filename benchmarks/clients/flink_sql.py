"""Submits one job to a running cluster: flink_sql JOB CONNECTOR PORT TASK_MANAGER_PID..."""

import os
import sys
import time
from pathlib import Path

import psycopg

from benchmarks.clients import task
from benchmarks.clients.meter import cpu_s_of, report
from scripts.support.flink_cluster import Job, Rest, until

Options = dict[str, object]

_HOST, _PORT, _DATABASE = (os.environ[f"PG{name}"] for name in ("HOST", "PORT", "DATABASE"))
_LOGIN: Options = {"username": os.environ["PGUSER"], "password": os.environ["PGPASSWORD"]}
_SUBTASKS = 2
_ROUNDS = 20
_COLUMNS = """
    id BIGINT PRIMARY KEY NOT ENFORCED, user_id INT, amount DECIMAL(12, 2), weight DOUBLE,
    paid BOOLEAN, status STRING, note STRING, due DATE, created_at {instant}(6)"""
# It looks at every value, since a columnar row costs nothing until then.
_SUMMARY = f"""
    INSERT INTO summary
    SELECT 1, COUNT(*), SUM(id + user_id), COUNT(*) FILTER (WHERE
        amount >= 0 AND weight <> 0.5 AND paid IS NOT UNKNOWN AND status <> 'lost'
        AND (note IS NULL OR note <> 'none') AND due > DATE '2000-01-01'
        AND created_at > TIMESTAMP '2000-01-01 00:00:00')
    FROM {task.TABLE}"""
_SETTINGS: Options = {
    "parallelism.default": _SUBTASKS,
    "pipeline.object-reuse": "true",
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.allow-latency": "100 ms",
    "table.exec.mini-batch.size": 50_000,
    "table.exec.sink.upsert-materialize": "NONE",
    "restart-strategy.type": "none",
}


def _declare(name: str, columns: str, options: Options) -> str:
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in (_LOGIN | options).items())
    return f"CREATE TABLE `{name}` ({columns}) WITH ({listed})"


def _ours(table: str, more: Options, computed: str = "") -> str:
    place: Options = {"endpoint": f"{_HOST}:{_PORT}", "dbname": _DATABASE, "tablename": table}
    columns = _COLUMNS.format(instant="TIMESTAMP") + computed
    if table == task.INPUT:
        columns = columns.replace(" PRIMARY KEY NOT ENFORCED", "")
    return _declare(table, columns, {"connector": "hologres"} | place | more)


def _jdbc(table: str, more: Options, columns: str = _COLUMNS.format(instant="TIMESTAMP")) -> str:
    url = f"jdbc:postgresql://{_HOST}:{_PORT}/{_DATABASE}?reWriteBatchedInserts=true"
    return _declare(table, columns, {"connector": "jdbc", "url": url, "table-name": table} | more)


def _cdc() -> str:
    tuning: Options = {
        "publication.name": task.PUBLICATION,
        "publication.autocreate.mode": "disabled",
        "snapshot.mode": "never",
        "max.batch.size": 8192,
        "max.queue.size": 32768,
        "poll.interval.ms": 10,
    }
    options: Options = {
        "connector": "postgres-cdc",
        "hostname": _HOST,
        "port": _PORT,
        "database-name": _DATABASE,
        "schema-name": "public",
        "table-name": task.TABLE,
        "slot.name": task.SLOT,
        "decoding.plugin.name": "pgoutput",
    }
    options |= {f"debezium.{key}": value for key, value in tuning.items()}
    return _declare(task.TABLE, _COLUMNS.format(instant="TIMESTAMP_LTZ"), options)


def _table(job: str, connector: str) -> str:
    if connector == "flink-cdc":
        return _cdc()
    if connector == "flink-jdbc":
        ranges: Options = {
            "scan.partition.column": "id",
            "scan.partition.num": _SUBTASKS,
            "scan.partition.lower-bound": 1,
            "scan.partition.upper-bound": task.ROWS,
            "scan.fetch-size": 10_000,
            "scan.auto-commit": "false",
        }
        return _jdbc(task.TABLE, ranges if job == "scan" else {"sink.buffer-flush.max-rows": 4096})
    backlog: Options = {
        "source.binlog.change-log-mode": "ALL",
        "source.binlog.startup-mode": "EARLIEST_OFFSET",
        "slot.name": task.SLOT,
        "publication.name": task.PUBLICATION,
    }
    by_job: dict[str, Options] = {"scan": {"source.binlog": "false"}, "changes": backlog}
    return _ours(task.TABLE, by_job.get(job, {}))


def _statements(job: str, connector: str) -> list[str]:
    if job == "upsert":
        rest = [
            _ours(task.INPUT, {"source.binlog": "false"}),
            f"INSERT INTO {task.TABLE} SELECT * FROM `{task.INPUT}`",
        ]
    else:
        columns = "id INT PRIMARY KEY NOT ENFORCED, seen BIGINT, key_sum BIGINT, sound BIGINT"
        rest = [_jdbc("summary", {"sink.buffer-flush.max-rows": 1}, columns), _SUMMARY]
    return [_table(job, connector), *rest]


def _off_heap_mb(cluster: Rest, pids: list[str]) -> float:
    """Of all task managers."""
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    managers = cluster.request("/taskmanagers")["taskmanagers"]
    memory = [each["memoryConfiguration"] for each in managers]
    heap: int = sum(each["frameworkHeap"] + each["taskHeap"] for each in memory)
    return (pages * os.sysconf("SC_PAGE_SIZE") - heap) / 1e6


def _await_summary(server: psycopg.Connection[tuple[int, ...]], job: Job) -> dict[str, float]:
    query = "SELECT sound, key_sum FROM summary WHERE seen >= %s"
    polls = 0
    while not (found := server.execute(query, [task.ROWS]).fetchone()):
        time.sleep(0.02)
        if (polls := polls + 1) % 50 == 0 and job.failures():
            sys.exit(job.failures()[0])
    return {"rows": found[0], "key_sum": found[1]}


def _soak(cluster: Rest, server: psycopg.Connection[tuple[int, ...]], pids: list[str]) -> None:
    """One job with a stream, a lookup and a sink, through many updates of each row."""
    server.execute(
        f"DROP TABLE IF EXISTS twin; CREATE TABLE twin (LIKE {task.TABLE} INCLUDING ALL)"
    )
    statements = [
        _ours(task.TABLE, {"source.binlog.change-log-mode": "ALL"}, ", now AS PROCTIME()"),
        _ours("twin", {}),
        f"""INSERT INTO twin
            SELECT a.id, a.user_id, b.amount, b.weight, b.paid, b.status, b.note, b.due,
                b.created_at
            FROM {task.TABLE} a
            LEFT JOIN {task.TABLE} FOR SYSTEM_TIME AS OF a.now b ON a.id = b.id""",
    ]
    settings: Options = {
        "execution.checkpointing.interval": "1 s",
        "table.exec.async-lookup.buffer-capacity": 4096,
    }
    job = cluster.submit(statements, _SETTINGS | settings)
    sums = f"SELECT (SELECT sum(user_id) FROM twin) = (SELECT sum(user_id) FROM {task.TABLE})"
    figures: dict[str, float] = {}
    for number in range(_ROUNDS + 1):
        server.execute(f"UPDATE {task.TABLE} SET user_id = user_id + 1")
        until(lambda: server.execute(sums).fetchall()[0][0] or job.failures(), interval=0.5)
        if job.failures():
            sys.exit(job.failures()[0])
        figures[f"round_{number}_mb"] = _off_heap_mb(cluster, pids)
    job.cancel()
    report(**figures)


def main(name: str, connector: str, port: str, *pids: str) -> None:
    cluster = Rest(int(port))
    server: psycopg.Connection[tuple[int, ...]] = psycopg.connect(task.URI, autocommit=True)
    if name == "memory":
        _soak(cluster, server, list(pids))
        return
    server.execute("""
        DROP TABLE IF EXISTS summary;
        CREATE TABLE summary (id int PRIMARY KEY, seen bigint, key_sum bigint, sound bigint)""")
    checkpoints: Options = {"execution.checkpointing.interval": "1 s"} if name == "changes" else {}

    cpu = sum(map(cpu_s_of, pids))
    job = cluster.submit(_statements(name, connector), _SETTINGS | checkpoints)
    if name == "upsert":
        job.wait()
        checked, end = {}, job.get()["end-time"] / 1000
    else:
        checked, end = _await_summary(server, job), time.time()
    cpu = sum(map(cpu_s_of, pids)) - cpu
    start = until(lambda: job.get()["timestamps"]["RUNNING"]) / 1000
    memory = _off_heap_mb(cluster, list(pids))
    job.cancel()
    report(wall_s=end - start, cpu_s=cpu, off_heap_mb=memory, **checked)


if __name__ == "__main__":
    main(*sys.argv[1:])
