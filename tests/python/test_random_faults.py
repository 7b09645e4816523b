"""A stream, lookup, aggregate and sink job under constant writes and random faults."""

import random
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from checks import bag
from crashing import HAND_OVERS, Program
from database import Database
from fault_trial import SEED, Trial
from proxy import Proxy
from warehouse import Warehouse

import tailrace as pf
from tailrace.sandbox import Sandbox
from tailrace.sandbox.postgres import PostgresServer, free_port

ORDERS, USERS = 2000, 50

JOB = """
    options = {**login, "retry_count": retries, "retry_sleep_step_ms": 20}
    def read(table, **more):
        return pf.read_hologres(table_name=table, schema="infer", **options, **more)

    writes = pf.create_statement_set()
    def write(frame, table):
        frame.write_hologres(table_name=table, statement_set=writes, **options)

    orders = read("orders", binlog_change_log_mode=mode)
    facts = orders.join_asof(read("users", binlog=False), by="user_id", how="left")
    write(facts, "facts")
    amount = pf.col("amount")
    totals = facts.group_by("country").agg(n=amount.count, total=amount.sum, most=amount.max)
    write(totals, "totals")
    if keeps_history:
        write(read("events", binlog_change_log_mode="ALL_AS_APPEND_ONLY"), "history")
    writes.execute()
    print("started")
"""


class Postgres:
    keeps_history = True

    def __init__(self, stack):
        self.server = stack.enter_context(PostgresServer({"autovacuum": "off"}))
        self.database = stack.enter_context(Database(self.server))

    def restart(self, rng):
        self.server.stop(rng.choice(["fast", "immediate"]))
        self.server.start()
        self.database.reconnect()


class Hologres:
    keeps_history = False

    def __init__(self, stack):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)  # The server does not run as root.
        self._settings = {"data": folder / "sandbox", "port": free_port()}
        self._running = stack.enter_context(ExitStack())
        self.restart(None)

    def restart(self, _rng):
        self._running.close()
        self.server = self._running.enter_context(Sandbox(**self._settings))
        self.database = self._running.enter_context(Warehouse(self.server))


class SqlTrial(Trial):
    def __init__(self, backend, proxy, program, rng, moves_users):
        super().__init__(program, rng)
        self.backend, self.proxy, self.moves_users = backend, proxy, moves_users
        self.hand_overs = [one for one in HAND_OVERS if backend.keeps_history or one != "confirm"]
        self.server_faults = [self.restart_server, self.cut, self.freeze]

    def create_tables(self):
        database = self.backend.database
        database.create_table("orders", "id int PRIMARY KEY, user_id int, amount int")
        database.create_table("users", "user_id int PRIMARY KEY, country text")
        database.create_table("facts", "id int PRIMARY KEY, user_id int, amount int, country text")
        database.create_table("totals", "country text PRIMARY KEY, n bigint, total int, most int")
        database.create_table("events", "n int")
        database.create_table("history", "n int")
        database.execute(
            f"INSERT INTO orders SELECT n, n % {USERS}, n FROM generate_series(0, {ORDERS}) n"
        )
        database.execute(
            f"INSERT INTO users SELECT n, 'c' || n % 9 FROM generate_series(0, {USERS}) n"
        )

    def start_afresh(self):
        """So that faults meet the first start and the snapshot too."""
        self.program.kill()
        if self.program.folder.exists():
            pf.retire(self.program.folder, password=self.program.values["login"]["password"])
        for table in ["facts", "totals", "history"]:
            self.backend.database.execute(f"DELETE FROM {table}")
        self.program.values["mode"] = self.rng.choice(["ALL", "UPSERT"])

    def start(self, **options):
        self.program.values["retries"] = self.rng.choice([0, 3])
        super().start(**options)

    def restart_server(self):
        self.wait_until(self.program.output)
        self.backend.restart(self.rng)
        return True

    def _meet(self, plan_fault):
        plan_fault(self.rng.randint(1, 5000))
        self.wait_until(lambda: not self.proxy.faults_pending)

    def cut(self):
        self._meet(self.proxy.cut_after)
        return True

    def freeze(self):
        self._meet(self.proxy.freeze_after)
        time.sleep(self.rng.uniform(0, 0.5))
        self.rng.choice([self.proxy.cut, self.program.kill, lambda: None])()
        self.proxy.thaw()
        return True

    def random_change(self, rng):
        key, user, amount = rng.randrange(ORDERS), rng.randrange(USERS), rng.randrange(1000)
        changes = [
            f"INSERT INTO orders VALUES ({key}, {user}, {amount}) ON CONFLICT DO NOTHING",
            f"UPDATE orders SET amount = {amount} WHERE id = {key}",
            f"UPDATE orders SET user_id = {user} WHERE id BETWEEN {key} AND {key + 5}",
            f"DELETE FROM orders WHERE id = {key}",
            f"INSERT INTO events VALUES ({amount % 5})",
        ]
        if self.moves_users:
            changes.append(f"UPDATE users SET country = 'c{key}' WHERE user_id = {user}")
        return rng.choice(changes)

    @contextmanager
    def writing(self):
        stop, rng = threading.Event(), random.Random(self.rng.random())

        def write():
            while not stop.wait(0.01):
                with (
                    suppress(psycopg.Error),
                    psycopg.connect(self.backend.database.uri, autocommit=True) as link,
                ):
                    while not stop.wait(0.004):
                        link.execute(self.random_change(rng), prepare=False)

        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield
        finally:
            stop.set()
            writer.join()

    def check(self):
        super().check()
        self.proxy.replies.clear()

    def differences(self):
        # Where users move, a fact may have any country that it really looked up.
        country = "'any'" if self.moves_users else "country"
        pairs = [
            (
                f"SELECT id, user_id, amount, {country} FROM facts",
                f"SELECT id, user_id, amount, {country} FROM orders JOIN users USING (user_id)",
            ),
            (
                "SELECT * FROM totals",
                "SELECT country, count(*), sum(amount), max(amount) FROM facts GROUP BY 1",
            ),
        ]
        if self.backend.keeps_history:
            pairs.append(("SELECT * FROM history", "SELECT * FROM events"))
        found = [[bag(self.backend.database.rows(query)) for query in pair] for pair in pairs]
        return [(have - want, want - have) for have, want in found if have != want]


@pytest.mark.timeout(0)
@pytest.mark.parametrize(
    "moves_users", [False, True], ids=["fixed dimension", "changing dimension"]
)
@pytest.mark.parametrize("kind", [Postgres, Hologres])
def test_the_tables_end_equal_to_the_query(kind, moves_users, tmp_path):
    rng = random.Random(f"{SEED} {kind.__name__} {moves_users}")
    with ExitStack() as stack:
        backend = kind(stack)
        proxy = stack.enter_context(closing(Proxy(backend.server)))
        login = backend.server.login() | {
            "endpoint": proxy.endpoint,
            "connection_ssl_mode": "disable",
        }
        program = Program(tmp_path, JOB, login=login, keeps_history=backend.keeps_history)
        trial = SqlTrial(backend, proxy, stack.enter_context(program), rng, moves_users)
        trial.create_tables()
        trial.run()
