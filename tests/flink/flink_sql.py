"""Statements and settings for the cluster, and waits for what its jobs write."""

import os
import time

from checks import bag
from flink_cluster import LONG_TERM

VERSION = os.environ.get("FLINK_VERSION", LONG_TERM)
IS_FLINK_1 = VERSION.startswith("1.")
BATCH = {"execution.runtime-mode": "BATCH", "parallelism.default": 2}
STREAM = {"execution.checkpointing.interval": "300 ms", "parallelism.default": 3}
SCAN = {"source.binlog": "false"}
ALL = {"source.binlog.change-log-mode": "ALL"}
ITEMS = "id INT PRIMARY KEY NOT ENFORCED, qty INT"

_KEYS = {"db_name": "dbname", "access_id": "accessId", "access_key": "accessKey"}
_PATIENCE = 90


def _declare(name, columns, options):
    listed = ", ".join(f"'{_KEYS.get(key, key)}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE `{name}` ({columns}) WITH ({listed})"


def table(database, name, columns, options=None):
    login = {key: database.login[key] for key in ("endpoint", "db_name", "username", "password")}
    own = {"connector": "hologres", "tablename": name, "retry-sleep-step-ms": 10}
    return _declare(name, columns, login | own | (options or {}))


def odps_table(odps, name, columns, options=None):
    login = {key.replace("_endpoint", "Endpoint"): value for key, value in odps.login().items()}
    own = {"connector": "odps", "tableName": name}
    return _declare(name, columns, login | own | (options or {}))


def together(*inserts):
    return f"EXECUTE STATEMENT SET BEGIN {'; '.join(inserts)}; END"


def await_rows(job, database, expected, written="result"):
    """Waits until a table has these rows, or those of this query."""
    wanted = bag(database.rows(expected) if isinstance(expected, str) else expected)
    deadline = time.monotonic() + _PATIENCE
    while (found := bag(database.contents(written))) != wanted:
        if job.has_ended() or time.monotonic() > deadline:
            surplus, missing = list(found - wanted)[:5], list(wanted - found)[:5]
            raise AssertionError(f"{surplus=} {missing=}\n" + "\n".join(job.failures()[-2:]))
        time.sleep(0.2)


def completed_checkpoints(job):
    return job.get("/checkpoints")["counts"]["completed"]


def readers_with_rows(job):
    """The task managers on which the job's first step has given rows."""
    subtasks = job.get(f"/vertices/{job.get()['vertices'][0]['id']}")["subtasks"]
    return {one["taskmanager-id"] for one in subtasks if one["metrics"]["write-records"] > 0}
