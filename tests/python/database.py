"""A database for one test, seen through psycopg and through tailrace."""

import os
import subprocess
import sys
import textwrap
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta

import psycopg
from checks import DEADLINE, bag, raises, wait_until

import tailrace as pf
from tailrace import DataType

MODES = ["ALL", "UPSERT", "ALL_AS_APPEND_ONLY"]
UPSERT = {"binlog_change_log_mode": "UPSERT"}
LATEST = {"binlog_startup_mode": "LATEST_OFFSET"}
METADATA = {
    "id": DataType.int32(),
    "hg_binlog_event_type": DataType.int64(),
    "hg_binlog_lsn": DataType.int64(),
    "hg_binlog_timestamp_us": DataType.int64(),
    "hg_shard_id": DataType.int32(),
    "db_name": DataType.string(),
    "table_name": DataType.string(),
}
BULK_IDS = list(range(1, 60_001))


def ahead_of_start_time(clock, prepare):
    """Has `prepare(start)` end before a time to come. Returns its result once that has passed."""
    for lead in (2, 6, 15):  # A busy machine may need more than one try.
        start = clock().replace(microsecond=0) + timedelta(seconds=lead)
        prepared = prepare(start)
        if clock() < start:
            break
    else:
        raise AssertionError("each start time passed too soon")
    wait_until(lambda: clock() > start)
    return prepared


class Stream:
    """A running read that gives `(kind, *values)` tuples and never waits for ever."""

    def __init__(self, frame):
        self._rows = frame.iter_rows(include_row_kind=True)
        self.seen = []

    def close(self):
        self._rows.close()

    def take(self, count):
        goal = len(self.seen) + count
        return self._read(lambda _: len(self.seen) == goal)

    def through(self, *keys):
        """The changes up to the point where each of `keys` has been in a first column."""
        awaited = set(keys)

        def done(change):
            awaited.discard(change[1])
            return not awaited

        return self._read(done)

    def fails(self, error, *facts):
        """Expects the read to end in `error`; returns the changes that came before it."""
        start = len(self.seen)
        with raises(error, *facts):
            self._read(lambda _: False)
        return self.seen[start:]

    def _read(self, done):
        start = len(self.seen)
        alarm = threading.Timer(DEADLINE, self.close)
        alarm.start()
        try:
            for row in self._rows:
                self.seen.append((row.pop("__row_kind__"), *row.values()))
                if done(self.seen[-1]):
                    return self.seen[start:]
        finally:
            alarm.cancel()
        raise AssertionError(f"the stream ended or fell silent after {self.seen[-5:]}")


class Database:
    """Closes every connection, stream and process that it opened when its `with` block ends."""

    def __init__(self, server, name="postgres"):
        self.server = server
        self.name = name
        self.uri = server.uri(name)
        self.login = server.login(name)
        self._opened = ExitStack()
        self._connection = self.connect()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._opened.close()

    def connect(self):
        connection = psycopg.connect(
            self.uri,
            autocommit=True,
            application_name="oracle",
            client_encoding="UTF8",
            prepare_threshold=None,
        )
        self._opened.callback(connection.close)
        return connection

    def reconnect(self):
        self._connection = self.connect()

    def execute(self, sql, parameters=None):
        return self._connection.execute(sql, parameters)

    def rows(self, sql, parameters=None):
        return self.execute(sql, parameters).fetchall()

    def column(self, sql, parameters=None):
        return [row[0] for row in self.rows(sql, parameters)]

    def value(self, sql, parameters=None):
        return self.column(sql, parameters)[0]

    def create_items(self):
        self.execute("""
            CREATE TABLE items (id int PRIMARY KEY, qty int);
            ALTER TABLE items REPLICA IDENTITY FULL;
            INSERT INTO items VALUES (1, 10)""")

    def create_table(self, table, columns, *rows):
        """A table that can be followed, looked up and written on either kind of server."""
        self._create_empty(table, columns)
        for row in rows:
            self.execute(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(row))})", row)

    def _create_empty(self, table, columns):
        self.execute(f"CREATE TABLE {table} ({columns}); ALTER TABLE {table} REPLICA IDENTITY FULL")

    def create_bulk(self):
        """A table of 25 MB, which a scan splits into several ranges."""
        self.execute(f"""
            CREATE TABLE bulk (id int PRIMARY KEY, qty int, pad text);
            ALTER TABLE bulk REPLICA IDENTITY FULL;
            INSERT INTO bulk SELECT n, nullif(n % 100, 0), repeat(md5(n::text), 12)
                FROM generate_series(1, {len(BULK_IDS)}) n""")

    def create_role(self, attributes="", password="made-up-key"):
        """Returns the arguments that log in as a new role."""
        name = f"role_{uuid.uuid4().hex[:12]}"
        quoted = password.replace("'", "''")
        self.execute(f"CREATE ROLE {name} LOGIN {attributes} PASSWORD '{quoted}'")
        return {"username": name, "password": password}

    def create_slot(self, publishing="FOR TABLE items"):
        """Returns the `extra_options` that use a new slot and publication."""
        self.execute(f'CREATE PUBLICATION "My Feed" {publishing}')
        self.execute("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [self.name])
        return {"publication.name": "My Feed", "slot.name": self.name}

    def read(self, table="items", **options):
        defaults = {**self.login, "schema": "infer", "retry_sleep_step_ms": 10}
        return pf.read_hologres(table_name=table, **defaults | options)

    def scan(self, table="items", **options):
        return self.read(table, binlog=False, **options)

    def write(self, frame, table="result", **options):
        defaults = {**self.login, "retry_sleep_step_ms": 10}
        job = frame.write_hologres(table_name=table, **defaults | options)
        self._opened.callback(_cancel_quietly, job)
        return job

    def contents(self, table="result"):
        return self.rows(f"SELECT * FROM {table} ORDER BY 1")

    def wait_for_rows(self, job, expected, table="result"):
        """Waits until the job rests, with these rows or those of this query in the table."""
        wanted = bag(self.rows(expected) if isinstance(expected, str) else expected)
        deadline = time.monotonic() + DEADLINE
        while True:
            before, found = _row_counts(job), bag(self.contents(table))
            with suppress(TimeoutError):
                job.wait(0.01)
            if _row_counts(job) == before and found == wanted:
                return
            assert time.monotonic() < deadline or found == wanted, (found - wanted, wanted - found)

    def open(self, frame):
        stream = Stream(frame)
        self._opened.callback(stream.close)
        return stream

    def follow(self, table="items", **options):
        """A stream that has delivered its snapshot of a table that is not empty."""
        stream = self.open(self.read(table, **options))
        stream.take(self.value(f"SELECT count(*) FROM {table}"))
        return stream

    def follow_live(self, **options):
        """A stream of `items` that has delivered a change, and so holds both its slots."""
        stream = self.follow(**options)
        self.execute("UPDATE items SET qty = qty WHERE id = 1")
        stream.take(2)
        stream.seen.clear()
        return stream

    def refuses(self, error, *facts, table="items", **options):
        """Expects a read to fail before its first row, and to leave nothing on the server."""
        publications = self.publications()
        with raises(error, *facts):
            self.read(table, **options).take(1, timeout=DEADLINE)
        wait_until(lambda: not self.slots("temporary") and self.publications() == publications)

    def python(self, script, **variables):
        """Starts a program that has `pf` imported and finds this database through `PG*`."""
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", "import tailrace as pf\n" + textwrap.dedent(script)],
            env=os.environ | self.server.environment(self.name) | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._opened.enter_context(process)
        self._opened.callback(process.kill)
        return process

    def run_python(self, script, **variables):
        """The output of a program that must succeed."""
        process = self.python(script, **variables)
        output, errors = process.communicate(timeout=3 * DEADLINE)
        assert process.returncode == 0, errors
        return output

    def drain(self, stream, table="items"):
        """Adds a last row with a negative `id`, and returns the changes up to it."""
        self.execute(f"INSERT INTO {table} (id, qty) VALUES (-1, 9)")
        return stream.through(-1)

    def sessions(self, condition="true"):
        """The server processes that work for tailrace."""
        sql = f"""
            SELECT pid FROM pg_stat_activity LEFT JOIN pg_stat_ssl USING (pid)
            WHERE datname = current_database() AND application_name <> 'oracle'
                AND backend_type IN ('client backend', 'walsender') AND ({condition})"""
        return set(self.column(sql))

    def slots(self, condition="true"):
        return self.column(f"""
            SELECT slot_name FROM pg_replication_slots
            WHERE database = current_database() AND ({condition})""")

    def slot_holders(self):
        """The processes that hold a slot, as `{"streaming": pid, "anchor": pid}`."""
        sql = """
            SELECT CASE WHEN state IN ('catchup', 'streaming') THEN 'streaming' ELSE 'anchor' END,
                active_pid
            FROM pg_replication_slots LEFT JOIN pg_stat_replication ON pid = active_pid
            WHERE database = current_database() AND active"""
        return dict(self.rows(sql))

    def wait_for_both_slots(self):
        return wait_until(lambda: len(holders := self.slot_holders()) == 2 and holders)

    def publications(self):
        return self.column("SELECT pubname FROM pg_publication ORDER BY 1")

    def terminate(self, *pids):
        self.execute("SELECT pg_terminate_backend(pid) FROM unnest(%s::int[]) pid", [list(pids)])
        wait_until(lambda: self.sessions().isdisjoint(pids))


def _row_counts(job):
    return {name: value for name, value in job.metrics().items() if ".rows_" in name}


def _cancel_quietly(job):
    with suppress(pf.Error):
        job.cancel()


@contextmanager
def fresh_database(server, options=""):
    name = f"test_{uuid.uuid4().hex[:12]}"
    with Database(server) as admin:
        admin.execute(f"CREATE DATABASE {name} {options}")
        try:
            with Database(server, name) as database:
                yield database
        finally:
            sessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
            wait_until(lambda: not admin.rows(sessions, [name]))
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
