import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest

import tailrace as pf
from tailrace.sandbox import Sandbox
from tailrace.sandbox.postgres import PostgresServer, free_port, server_account

pytest.register_assert_rewrite(
    "checks", "command", "crashing", "database", "fault_trial", "warehouse"
)

from checks import wait_until  # noqa: E402
from command import Command, odps_project  # noqa: E402
from database import Database, fresh_database  # noqa: E402
from lake import Lake, numbered  # noqa: E402
from proxy import Proxy  # noqa: E402
from warehouse import Warehouse  # noqa: E402


@pytest.fixture(autouse=True)
def known_settings(monkeypatch):
    """Keeps the machine, and earlier tests, from deciding what a test does."""
    for name in list(os.environ):
        if name.startswith(("PG", "TAILRACE_SECRET", "TAILRACE_PROGRESS", "ALIBABA_CLOUD_")):
            monkeypatch.delenv(name)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    monkeypatch.setattr(pf.config, "_values", {})
    pf.config.set("parallelism.default", "4")
    pf.config.set("table.local-time-zone", "UTC")


@pytest.fixture(scope="session")
def server():
    with PostgresServer({"timezone": "UTC", "autovacuum": "off"}) as server:
        yield server


@pytest.fixture
def db(server):
    """A fresh database. Its table `items (id, qty)` holds (1, 10) and has a full identity."""
    with fresh_database(server) as database:
        database.create_items()
        yield database


@pytest.fixture(scope="session")
def shared_sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def sandbox(shared_sandbox):
    yield shared_sandbox
    shared_sandbox.reset()


@pytest.fixture
def holo(sandbox):
    """Like `db`, on Hologres. Its `items` has a binlog and one shard, so changes are in order."""
    with Warehouse(sandbox) as warehouse:
        warehouse.create_items()
        yield warehouse


@pytest.fixture(params=["db", "holo"], ids=["postgres", "hologres"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def own_server():
    """Starts a server that a test may restart or misconfigure; returns a database like `db`."""
    with ExitStack() as stack:

        def start(**settings):
            database = stack.enter_context(Database(stack.enter_context(PostgresServer(settings))))
            database.create_items()
            return database

        yield start


@pytest.fixture
def proxy(server):
    with closing(Proxy(server)) as proxy:
        yield proxy


@pytest.fixture
def pgbouncer(db):
    """The endpoint of a pooler in transaction mode that rotates its server connections."""
    server, port = db.server, free_port()
    users = server.write_file("users.txt", f'"{server.user}" "{server.password}"\n')
    config = server.write_file(
        "pgbouncer.ini",
        f"""[databases]
* = host={server.host} port={server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {users}
pool_mode = transaction
server_round_robin = 1
""",
    )

    def listening():
        try:
            psycopg.connect(db.uri, port=port).close()
        except psycopg.OperationalError:
            return False
        return True

    with subprocess.Popen(["/usr/sbin/pgbouncer", "-q", config], **server_account()) as process:
        try:
            wait_until(listening)
            yield f"127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.fixture
def background():
    """Calls a function on another thread and returns its future."""
    executor = ThreadPoolExecutor(max_workers=8)
    yield executor.submit
    executor.shutdown(wait=False, cancel_futures=True)


@pytest.fixture
def odps(sandbox):
    """MaxCompute. Its table `t (id, name)` has the ids 0 to 99."""
    sandbox.odps.create_table("t", numbered(100))
    return Lake(sandbox.odps)


@pytest.fixture
def project(odps, monkeypatch):
    """Its location, for the command line."""
    return odps_project(odps, monkeypatch)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the `tailrace` command in an empty folder."""
    monkeypatch.chdir(tmp_path)
    with Command() as command:
        yield command
