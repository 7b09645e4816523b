"""Points a test's writes at the cluster, and waits for what they do."""

import time
import uuid
from contextlib import suppress

from checks import bag

import tailrace as pf

PATIENCE = 60  # Seconds. Only a failing test waits this long.


class Remote:
    def __init__(self, cluster, secrets, folder):
        self.cluster = cluster
        self._secrets = secrets
        self._folder = folder

    def refer_to(self, secret):
        """Gives the secret to the cluster and to this process, and returns its reference."""
        name = f"secret_{uuid.uuid4().hex}"
        (self._secrets / name).write_text(secret)
        return f"${{secret_values.{name}}}"

    def target(self, *databases, checkpoints=False):
        """From now on, writes go to the cluster."""
        for database in databases:
            database.login["password"] = self.refer_to(database.login["password"])
        pf.config.set("execution.target", "remote").set("parallelism.default", 2)
        pf.config.set("rest.address", "127.0.0.1").set("rest.port", self.cluster.port)
        if checkpoints:
            pf.config.set("execution.checkpointing.dir", self._folder.as_uri())
            pf.config.set("execution.checkpointing.interval", "200 ms")

    def login_to(self, odps):
        login = odps.login()
        return login | {"access_key": self.refer_to(login["access_key"])}

    def states(self):
        """Of the cluster's jobs, by their ids."""
        return {job["id"]: job["status"] for job in self.cluster.request("/jobs")["jobs"]}


def settle(job, read, wanted):
    """Waits until `read()` gives these rows, and raises the job's failure if that comes first."""
    deadline = time.monotonic() + PATIENCE
    while (found := bag(read())) != bag(wanted) and time.monotonic() < deadline:
        with suppress(TimeoutError):
            job.wait(0.2)
    surplus, missing = found - bag(wanted), bag(wanted) - found
    assert not surplus + missing, f"{surplus=} {missing=}"


def settle_table(job, db, table, query):
    settle(job, lambda: db.contents(table), db.rows(query) if isinstance(query, str) else query)
