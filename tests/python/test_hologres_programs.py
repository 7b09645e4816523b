"""Programs written for the vendor's `read_hologres` need only another import and login."""

from datetime import datetime
from decimal import Decimal

import pytest
from checks import rows_of
from warehouse import ENGINES, SCAN

import tailrace as pf

BIGINT, STRING = pf.DataType.bigint(), pf.DataType.string()


@pytest.fixture(params=ENGINES)
def read(request, holo, sandbox):
    """`read_hologres`, with nothing filled in but the connection arguments."""
    holo.switches.engine_version = request.param
    login = sandbox.login()
    endpoint = login.pop("endpoint")
    return lambda **arguments: pf.read_hologres(endpoint, **login, **arguments)


@pytest.fixture
def orders(holo):
    holo.create("orders", "order_id bigint PRIMARY KEY, buyer text, amount numeric(20,4)")
    holo.execute("INSERT INTO orders VALUES (1, 'Ada', 9.5)")


@pytest.fixture
def profiles(holo):
    columns = "user_id bigint PRIMARY KEY, city text, country text"
    holo.create("user_profiles", columns, binlog_level="none")
    holo.execute("INSERT INTO user_profiles VALUES (1, 'Oslo', 'NO'), (2, 'Lima', 'PE')")


def test_a_snapshot_followed_by_changes(holo, read, orders):
    schema = {"order_id": BIGINT, "buyer": STRING, "amount": pf.DataType.decimal(20, 4)}
    stream = holo.open(read(table_name="public.orders", schema=schema, primary_key="order_id"))
    holo.execute("UPDATE orders SET amount = 12")
    old, new = (1, "Ada", Decimal("9.5")), (1, "Ada", Decimal(12))
    assert stream.take(3) == [("+I", *old), ("-U", *old), ("+U", *new)]


def test_a_bulk_scan_of_some_columns(holo, read, profiles):
    frame = read(
        table_name="public.user_profiles",
        schema={"user_id": BIGINT, "city": STRING, "country": STRING},
        primary_key="user_id",
        binlog=False,
        columns=["user_id", "city"],
        filter_push_down=True,
    )
    assert rows_of(frame) == [(1, "Oslo"), (2, "Lima")]
    assert not holo.sent(f"{SCAN}.*country")


def test_a_replay_from_a_point_in_time(holo, read):
    holo.create("events", "event_id bigint PRIMARY KEY, detail text")
    holo.execute("INSERT INTO events VALUES (1, 'gone')")
    holo.execute("DELETE FROM events")
    frame = read(
        table_name="public.events",
        schema={"event_id": BIGINT},
        binlog_startup_mode="TIMESTAMP",
        start_time=datetime(2026, 1, 15, 0, 0, 0),
        binlog_change_log_mode="ALL",
    )
    assert holo.open(frame).take(2) == [("+I", 1), ("-D", 1)]


def test_two_partitions_of_a_table_without_a_key(holo, read):
    days = ["2026-01-14", "2026-01-15", "2026-01-16"]
    holo.create("daily_logs", "day text, msg text", "PARTITION BY LIST (day)")
    for n, day in enumerate(days):
        holo.execute(f"CREATE TABLE day_{n} PARTITION OF daily_logs FOR VALUES IN ('{day}')")
        holo.execute(f"INSERT INTO day_{n} VALUES ('{day}', 'old')")
    frame = read(
        table_name="public.daily_logs",
        schema={"day": STRING, "msg": STRING},
        partition_binlog_mode="STATIC",
        partition_values_to_read=["2026-01-15", "2026-01-16"],
    )
    stream = holo.open(frame)
    assert sorted(stream.take(2)) == [("+I", day, "old") for day in days[1:]]
    for n, day in enumerate(days):
        holo.execute(f"INSERT INTO day_{n} VALUES ('{day}', 'new')")
    assert sorted(stream.take(2)) == [("+I", day, "new") for day in days[1:]]


def test_a_dimension_table_tuned_for_lookups(read, profiles):
    frame = read(
        table_name="public.user_profiles",
        schema={"user_id": BIGINT, "country": STRING},
        primary_key="user_id",
        binlog=False,
        cache="LRU",
        cache_size=50000,
        cache_ttl_ms=600000,
        lookup_async=True,
        lookup_batch_size=512,
    )
    assert rows_of(frame) == [(1, "NO"), (2, "PE")]


def test_options_by_their_keys(holo, read, orders):
    holo.switches.engine_version = max(holo.switches.engine_version, "3.1")  # As it claims.
    frame = read(
        table_name="public.orders",
        schema={"order_id": BIGINT},
        fetch_size=512,
        extra_options={"hologres.server.version": "3.1", "source.scan.fetch-size": "8192"},
    )
    stream = holo.open(frame)
    holo.execute("DELETE FROM orders")
    assert stream.take(2) == [("+I", 1), ("-D", 1)]
