"""What options of the Hologres connector do, where no test of their own subject shows it."""

import re
import uuid
from datetime import datetime

import pytest
from checks import DEADLINE, explained, raises, rows_of, wait_until
from database import LATEST
from test_lookups import create_users, names_found, probes
from warehouse import FOLLOW

import tailrace as pf
from tailrace import col

GET = r'^SELECT "qty"'
DIRECT = {"extra_options": {"connection.direct.enabled": True}}


def skipped(frame):
    return set(re.findall(r"skipped: (\S+)", explained(frame)))


def by_keys(database, table, options):
    keys = {key: database.login[key] for key in ("endpoint", "username", "password")}
    keys |= {"dbname": database.login["db_name"], "tablename": table}
    keys["connection.pool.name"] = uuid.uuid4().hex
    return pf.read_generic("hologres", schema="infer", options=keys | options)


def test_hologres_is_asked_for_the_columns_less_often_within_the_ttl(holo):
    def times_asked(ttl):
        before = len(holo.sent("attnotnull"))
        assert rows_of(holo.scan(meta_cache_ttl_ms=ttl)) == [(1, 10)]
        return len(holo.sent("attnotnull")) - before

    first, second = times_asked(600_000), times_asked(600_000)
    assert times_asked(0) == first > second


@pytest.mark.parametrize(("ttl", "asks_again"), [(0, True), (600_000, False)])
def test_postgres_is_asked_for_the_columns_again_only_after_the_ttl(db, proxy, ttl, asks_again):
    frame = db.scan(endpoint=proxy.endpoint, meta_cache_ttl_ms=ttl)
    before = proxy.replies.count(b"attnotnull")
    assert before
    assert rows_of(frame) == [(1, 10)]
    assert (proxy.replies.count(b"attnotnull") > before) == asks_again


def test_a_start_time_wins_over_the_start_up_mode(holo):
    frame = holo.read(start_time=datetime(2020, 1, 1), **LATEST)
    assert holo.drain(holo.open(frame)) == [("+I", 1, 10), ("+I", -1, 9)]
    assert skipped(frame) == {"source.binlog.startup-mode"}


def test_of_the_two_named_read_modes_only_jdbc_follows_the_binlog(holo):
    holo.refuses(pf.UnsupportedError, "HOLOHUB", binlog_read_mode="HOLOHUB")
    assert not holo.sent(FOLLOW)
    holo.follow_live(binlog_read_mode="JDBC")
    assert holo.sent(FOLLOW)


def test_postgres_skips_what_only_tunes_hologres_and_explain_says_so(db):
    tuning = {
        "connection.direct.enabled": True,
        "connection.fixed.enabled": True,
        "hologres.server.version": "4.0",
        "serverless-computing.enabled": True,
        "source.binlog.compression.enabled": True,
        "source.binlog.partition-binlog-lateness-timeout-minutes": 0,
        "source.binlog.project-columns.enabled": True,
        "source.binlog.read-mode": "JDBC",
        "source.scan.read-mode": "bulk_read",
    }
    frame = db.read(extra_options=tuning)
    assert skipped(frame) == tuning.keys()
    assert db.drain(db.open(frame)) == [("+I", 1, 10), ("+I", -1, 9)]


def test_a_scan_skips_the_options_of_streams_and_lookups(either):
    others = {
        "source.binlog.startup-mode": "LATEST_OFFSET",
        "source.binlog.batch-size": 1,
        "lookup.read.batch-size": 1,
        "cache": "LRU",
    }
    frame = either.scan(extra_options=others)
    assert skipped(frame) == others.keys()
    assert rows_of(frame) == [(1, 10)]


@pytest.mark.parametrize(("engine", "fixed"), [("2.1", True), ("4.0", False)])
def test_a_lookup_takes_the_kind_of_connection_that_it_is_told_to(holo, engine, fixed):
    holo.switches.engine_version = engine
    create_users(holo)
    for asked in (None, fixed):
        assert names_found(holo, 10, connection_fixed=asked) == ["ann"]
    assert [get.connection.fixed for get in holo.sent(GET)] == [not fixed, fixed]


def test_lookups_and_writes_bypass_the_gateway_on_request(holo):
    create_users(holo)
    for options in ({}, DIRECT):
        assert names_found(holo, 10, **options) == ["ann"]
        holo.write(probes(10), "items", **options)
    for pattern in (GET, "^INSERT"):
        assert [one.connection.route for one in holo.sent(pattern)] == ["gateway", "fixed_frontend"]


@pytest.mark.parametrize(
    ("switches", "at_once"),
    [({}, 3), ({"lookup_async": False, "async_": True}, 3), ({"lookup_async": False}, 1)],
)
def test_either_switch_spreads_lookups_of_hologres_over_the_pool(
    holo, background, switches, at_once
):
    create_users(holo)
    options = {"lookup_batch_size": 1, "connection_pool_size": 3, **switches}
    with holo.faults.hold(GET, times=None):
        names = background(names_found, holo, 30, 20, 10, 5, **options)
        wait_until(lambda: len(holo.sent(GET)) >= at_once)
    assert names.result(DEADLINE) == ["cy", "bo", "ann", None]
    assert len({get.connection for get in holo.sent(GET)}) == at_once


def test_a_lookup_of_a_silent_hologres_times_out(holo, background):
    create_users(holo)
    with holo.faults.hold(GET), raises(pf.TimedOutError, "lookup_timeout_ms"):
        background(names_found, holo, 10, lookup_timeout_ms=300, retry_count=0).result(DEADLINE)


@pytest.mark.parametrize(("batch_size", "queries"), [(256, 1), (2, 3)])
def test_the_batch_size_caps_a_lookup_of_postgres(db, batch_size, queries):
    create_users(db)
    users = db.read("users", lookup_batch_size=batch_size)
    job = probes(10, 20, 30, 40, 50).join_asof(users, by="qty").write_generic("blackhole")
    assert job.metrics()["lookup.queries"] == queries


@pytest.mark.parametrize("pushes", [False, True])
def test_postgres_keeps_the_rows_that_a_pushed_lookup_filter_rejects(db, proxy, pushes):
    db.create_table("users", "qty int PRIMARY KEY, name text", (10, "wanted"), (20, "left-behind"))
    users = db.read("users", endpoint=proxy.endpoint, lookup_filter_push_down=pushes)
    joined = probes(10, 20).join_asof(users.filter(col("name") == "wanted"), by="qty")
    assert rows_of(joined) == [(0, 10, "wanted")]
    assert (b"left-behind" not in proxy.replies) == pushes


def test_the_cache_all_is_loaded_anew_only_if_it_has_a_ttl(either):
    create_users(either)
    facts = either.read(**LATEST)
    for name, options in [("kept", {}), ("reloaded", {"cacheTTLMs": 20})]:
        users = by_keys(either, "users", {"cache": "ALL"} | options)
        facts = facts.join_asof(users.select("qty", **{name: col("name")}), by="qty")
    stream = either.open(facts)

    def names():
        either.execute("INSERT INTO items SELECT max(id) + 1, 10 FROM items")
        return stream.take(1)[0][-2:]

    for name in ("new", "newer"):
        either.execute("UPDATE users SET name = %s", [name])
        wait_until(lambda name=name: names() == ("ann", name))


@pytest.mark.parametrize("option", [{"cacheSize": 5}, {"cacheTTLMs": 5}, {"cacheEmpty": False}])
def test_tuning_a_cache_that_is_off_is_skipped(db, option):
    def plan(**more):
        return explained(
            pf.from_dict({"id": [1]}).join_asof(db.read(extra_options=option, **more), by="id")
        )

    assert f"skipped: {next(iter(option))}" in plan()
    assert "skipped" not in plan(cache="LRU")
