"""A Hologres database for one test, and what its sandbox saw tailrace do."""

import re
import uuid

import pytest
from checks import DEADLINE, bag, fold, raises, wait_until
from database import Database

ENGINES = ["2.1", "3.1", "4.0"]
TRANSPORTS = ["select", "bulk_read", "bulk_read_compressed"]
EARLIEST = {"binlog_startup_mode": "EARLIEST_OFFSET"}

# Patterns for the statements that scan a table and that follow a shard.
SCAN = r"^COPY "
FOLLOW = r"^START_REPLICATION "

scan_and_stream = pytest.mark.parametrize("binlog", [False, True], ids=["scan", "stream"])


def by_transport(name):
    return {"extra_options": {"source.scan.read-mode": name}}


class Warehouse(Database):
    def __init__(self, sandbox):
        super().__init__(sandbox, "sandbox")
        self.switches = sandbox.switches
        self.faults = sandbox.faults
        # No connection outlives the sandbox's reset, so no pool is shared with another test.
        self.login["connection_pool_name"] = uuid.uuid4().hex

    def connect(self):
        connection = super().connect()
        connection.execute("SET TimeZone = 'UTC'")
        return connection

    def create(self, table, columns="id int PRIMARY KEY, qty int", clause="", **properties):
        """A table with a binlog and four shards, unless `properties` say otherwise."""
        properties = {"binlog_level": "replica"} | properties
        listed = ", ".join(f"{name} = '{value}'" for name, value in properties.items())
        self.execute(f"CREATE TABLE {table} ({columns}) {clause} WITH ({listed})")

    def _create_empty(self, table, columns):
        self.create(table, columns, orientation="row")

    def create_items(self):
        self.create("items", shard_count=1)
        self.execute("INSERT INTO items VALUES (1, 10)")

    def create_spread(self, rows=100, columns="id int PRIMARY KEY, qty int", **properties):
        """The table `spread`, whose `id` counts from 1 and whose `qty` is its last digit."""
        self.create("spread", columns, **properties)
        self.execute(f"INSERT INTO spread SELECT n, n % 10 FROM generate_series(1, {rows}) n")
        return list(range(1, rows + 1))

    def follow_live(self, table="items", **options):
        """A stream that has delivered a change from each shard, and so is connected to all."""
        stream = self.follow(table, **options)
        self.drain(stream, table)
        return stream

    def drain(self, stream, table="items"):
        """Adds a last row with a negative `id` to each shard; returns the changes up to them."""
        least = self.value(f"SELECT least(min(id), 0) FROM {table}")
        shards = self.shard_count(table)
        keys = []
        while len(self.shards_of(table, f"id < {least}")) < shards:
            keys += (more := range(least - len(keys) - 1, least - len(keys) - shards - 1, -1))
            self.execute(f"INSERT INTO {table} (id, qty) SELECT unnest(%s::int[]), 9", [list(more)])
        return stream.through(*keys)

    def assert_exact(self, stream, table="items", mode="ALL"):
        self.drain(stream, table)
        assert fold(stream.seen, mode) == bag(self.rows(f"SELECT * FROM {table}"))

    def shard_count(self, table):
        sql = """
            SELECT g.property_value::int
            FROM hologres.hg_table_properties t, hologres.hg_table_group_properties g
            WHERE t.table_name = %s AND t.property_key = 'table_group'
                AND g.tablegroup_name = t.property_value AND g.property_key = 'shard_count'"""
        return self.value(sql, [table])

    def shards_of(self, table, condition):
        return set(self.column(f"SELECT hg_shard_id FROM {table} WHERE {condition}"))

    def now(self):
        """The server's wall clock, in UTC."""
        return self.value("SELECT clock_timestamp() AT TIME ZONE 'UTC'")

    def refuses(self, error, *facts, table="items", **options):
        """Expects a read to fail before its first row."""
        with raises(error, *facts):
            self.read(table, **options).take(1, timeout=DEADLINE)

    def logins(self):
        """The connections that tailrace has made or tried."""
        return list(filter(_is_ours, self.server.connections))

    def binlog_logins(self):
        return [login for login in self.logins() if login.replication]

    def sent(self, pattern):
        """The statements of tailrace that match."""
        return [
            statement
            for statement in self.server.statements
            if _is_ours(statement.connection) and re.search(pattern, statement.text, re.IGNORECASE)
        ]

    def subscriptions(self, *, only_open=False):
        """The options of each request for a shard's binlog."""
        return [
            dict(re.findall(r""""(\w+)" '((?:[^']|'')*)\'""", statement.text))
            for statement in self.sent(FOLLOW)
            if statement.connection.open or not only_open
        ]

    def cut_binlog(self):
        wait_until(lambda: self.server.cut_connections(lambda login: login.replication))


def _is_ours(connection):
    return connection.parameters.get("application_name") != "oracle"
