"""A binlog stream resumes at the exact row, or says why it cannot."""

import struct
from datetime import timedelta

import pytest
from checks import NO_SECOND_TRY, rows_of, wait_until
from database import LATEST
from warehouse import EARLIEST, FOLLOW

import tailrace as pf
from tailrace.sandbox import flipped, truncated

orphans = pytest.mark.parametrize("orphaned_streams", ["fail", "idle"])


@pytest.mark.parametrize(
    ("setup", "options", "error", "facts"),
    [
        (None, {"binlog_read_mode": "HOLOHUB"}, pf.UnsupportedError, ["HOLOHUB", "AUTO"]),
        (
            None,
            {"extra_options": {"publication.name": "feed", "slot.name": "mine"}},
            pf.UnsupportedError,
            ["slot.name"],
        ),
        (
            "ALTER TABLE items SET (binlog_level = 'none')",
            {},
            pf.SetupError,
            ["items", "set_table_property", "replica"],
        ),
        ("CREATE VIEW few AS SELECT * FROM items", {"table": "few"}, pf.SetupError, ["view"]),
    ],
    ids=["holohub", "slot", "no binlog", "view"],
)
def test_what_cannot_be_streamed_is_refused_with_the_remedy(holo, setup, options, error, facts):
    if setup:
        holo.execute(setup)
    holo.refuses(error, *facts, **options, **NO_SECOND_TRY)


def test_an_engine_that_needs_a_slot_is_refused_a_stream_but_not_a_scan(holo):
    holo.switches.engine_version = "2.0"
    holo.refuses(pf.UnsupportedError, "2.1", "binlog=False")
    assert rows_of(holo.scan(binlog_read_mode="HOLOHUB")) == [(1, 10)]


@pytest.mark.parametrize("mode", ["ALL", "UPSERT"])
@pytest.mark.parametrize("messages_before", range(4))
def test_a_cut_resumes_at_the_exact_row_even_inside_an_update(holo, mode, messages_before):
    holo.execute("UPDATE items SET qty = 11")
    holo.execute("DELETE FROM items")
    cut = holo.faults.cut("binlog", skip=messages_before, times=2)
    stream = holo.open(holo.read(binlog_change_log_mode=mode, binlog_batch_size=1, **EARLIEST))
    expected = [("+I", 1, 10), ("-U", 1, 10), ("+U", 1, 11), ("-D", 1, 11), ("+I", -1, 9)]
    assert holo.drain(stream) == [row for row in expected if mode == "ALL" or row[0] != "-U"]
    assert cut.hits == 2


@pytest.mark.parametrize("heartbeats", [False, True])
def test_retries_start_afresh_once_every_shard_has_recovered(holo, sandbox, heartbeats):
    holo.switches.heartbeats = heartbeats
    holo.create_spread()
    stream = holo.follow_live("spread", retry_count=2, binlog_batch_size=5)
    for _ in range(4):
        holo.execute("UPDATE spread SET qty = qty + 1")
        sandbox.cut_connections(lambda login: login in holo.logins())
        holo.assert_exact(stream, "spread")


@pytest.mark.parametrize("history", [0, 40], ids=["empty", "with history"])
def test_a_quiet_shard_keeps_its_own_position_while_another_runs_ahead(holo, history):
    holo.create_spread(history, shard_count=2)
    stream = holo.open(holo.read("spread"))
    holo.execute("INSERT INTO spread VALUES (1000, 0)")
    [busy] = holo.shards_of("spread", "id = 1000")
    for _ in range(50):
        holo.execute("UPDATE spread SET qty = qty + 1 WHERE id = 1000")
    stream.take(history + 101)
    ends = dict(holo.rows("SELECT hg_shard_id, max(hg_binlog_lsn) FROM spread GROUP BY 1"))
    wait_until(lambda: len(holo.subscriptions(only_open=True)) == 2)
    earlier = len(holo.subscriptions())
    holo.cut_binlog()
    holo.assert_exact(stream, "spread")
    resumed = holo.subscriptions()[earlier:]
    starts = {int(asked["parallel_index"]): int(asked["start_lsn"]) for asked in resumed}
    assert starts == {busy: ends[busy], 1 - busy: ends.get(1 - busy, 0)}


def test_a_silent_stream_times_out(holo):
    stream = holo.follow_live(binlog_request_timeout_ms=1000)
    holo.switches.idle_interval = None
    assert stream.fails(pf.TimedOutError, "binlog_request_timeout_ms") == []


def test_a_subscription_that_is_never_answered_times_out(holo):
    with holo.faults.hold(FOLLOW):
        options = {"binlog_request_timeout_ms": 500, **LATEST}
        holo.refuses(pf.TimedOutError, "binlog_request_timeout_ms", **options)


def replaced(old, new):
    return lambda payload: payload.replace(old, new, 1)


# Of a message with one row: 32 bytes of header, 8 of NULL bits, and the LSN, event and time.
DAMAGE = {
    "empty": lambda _: b"",
    "header only": lambda payload: payload[:24],
    "inside the slots": lambda payload: payload[:60],
    "inside a value": truncated(by=9),
    "protocol version": flipped(7),
    "no rows": flipped(20, 0x01),
    "too many rows": flipped(23, 0x7F),
    "row offset": flipped(25),
    "lsn goes back": lambda payload: payload[:40] + bytes(8) + payload[48:],
    "event type": flipped(48),
    "value length": replaced(struct.pack("<ii", 16, 56), struct.pack("<ii", 2**31 - 1, 56)),
    "value offset": replaced(struct.pack("<ii", 16, 56), struct.pack("<ii", 16, -8)),
    "not UTF-8": replaced(b"six", b"\xff\xff\xff"),
}
LZ4_DAMAGE = {"lz4 size": flipped(3), "lz4 huge size": flipped(0), "lz4 short": truncated()}


@pytest.mark.parametrize("damage", DAMAGE | LZ4_DAMAGE)
def test_a_damaged_message_is_an_error_and_never_a_row(holo, damage):
    holo.execute("ALTER TABLE items ADD note text")
    stream = holo.follow_live(binlog_compression=damage in LZ4_DAMAGE, **NO_SECOND_TRY)
    holo.faults.damage("binlog", (DAMAGE | LZ4_DAMAGE)[damage])
    holo.execute("INSERT INTO items VALUES (2, 20, 'sixteen letters.')")
    assert stream.fails(pf.Error, "server") == []


def test_a_message_in_an_unknown_layout_is_asked_for_again(holo):
    stream = holo.follow_live(binlog_compression=False)
    damage = holo.faults.damage("binlog", flipped(15, 0x40))
    holo.assert_exact(stream)
    assert damage.hits == 1


BREAKS = {
    "truncated": ("TRUNCATE items", "TRUNCATE"),
    "resharded": ("ALTER TABLE items SET (shard_count = 3)", "shard count"),
    "binlog off": ("ALTER TABLE items SET (binlog_level = 'none')", "binlog"),
    "replaced": (
        """DROP TABLE items; CREATE TABLE items (id int PRIMARY KEY, qty int)
            WITH (binlog_level = 'replica', shard_count = 1)""",
        "rebuilt",
    ),
}


@orphans
@pytest.mark.parametrize("event", BREAKS)
def test_a_table_that_lost_its_binlog_stops_the_stream(holo, event, orphaned_streams):
    holo.switches.orphaned_streams = orphaned_streams
    stream = holo.follow_live()
    sql, fact = BREAKS[event]
    holo.execute(sql)
    holo.execute("INSERT INTO items SELECT generate_series(2, 20)")
    assert stream.fails(pf.ContinuityError, "items", fact) == []


def test_a_table_that_is_truncated_just_before_a_reconnection_gives_no_row(holo):
    stream = holo.follow_live()
    with holo.faults.hold(FOLLOW) as hold:
        holo.cut_binlog()
        hold.wait()
        holo.execute("TRUNCATE items")
        holo.execute("INSERT INTO items SELECT generate_series(2, 20)")
    assert stream.fails(pf.ContinuityError, "items", "TRUNCATE") == []


@orphans
def test_a_dropped_table_stops_the_stream(holo, orphaned_streams):
    holo.switches.orphaned_streams = orphaned_streams
    stream = holo.follow_live()
    holo.execute("DROP TABLE items")
    assert stream.fails(pf.SchemaError, "items", "dropped") == []


@pytest.mark.parametrize(
    "change",
    ["DROP qty", "RENAME qty TO amount", "ALTER qty TYPE int8", "DROP qty, ADD qty int"],
)
def test_a_change_to_a_column_that_is_read_stops_the_stream(holo, change):
    stream = holo.follow_live()
    holo.execute(f"ALTER TABLE items {change}")
    holo.execute("DELETE FROM items")
    assert stream.fails(pf.SchemaError, "items", "qty") == []


@pytest.mark.parametrize("remaining", [False, True], ids=["all expired", "some expired"])
def test_changes_that_expired_while_disconnected_are_an_error_not_a_jump(holo, sandbox, remaining):
    stream = holo.follow_live(retry_count=1000)
    holo.faults.fail_statements(FOLLOW, "53000", "Resource busy", times=None)
    holo.cut_binlog()
    holo.execute("INSERT INTO items VALUES (2, 20)")
    sandbox.expire_binlog("items")
    if remaining:
        holo.execute("INSERT INTO items VALUES (3, 30)")
    holo.faults.clear()
    assert stream.fails(pf.ContinuityError, "items", "expired") == []


def test_changes_that_expire_while_a_subscription_is_under_way_are_an_error(holo, sandbox):
    holo.execute("ALTER TABLE items SET (binlog_ttl = 2)")
    stream = holo.follow_live()
    with holo.faults.hold(FOLLOW) as hold:
        holo.cut_binlog()
        hold.wait()
        holo.execute("INSERT INTO items VALUES (2, 20)")
        outlive(holo, sandbox, seconds=2)
        holo.execute("INSERT INTO items VALUES (3, 30)")
    assert stream.fails(pf.ContinuityError, "items", "expired") == []


def outlive(holo, sandbox, seconds, table="items"):
    """Waits until every record is older than its time to live, and discards them."""
    end = holo.now() + timedelta(seconds=seconds)
    wait_until(lambda: holo.now() > end)
    sandbox.expire_binlog(table)


@pytest.mark.parametrize("heartbeats", [False, True])
def test_a_quiet_shard_resumes_although_all_that_it_had_read_has_expired(holo, sandbox, heartbeats):
    holo.switches.heartbeats = heartbeats
    holo.execute("ALTER TABLE items SET (binlog_ttl = 2)")
    stream = holo.follow_live()
    outlive(holo, sandbox, seconds=2)
    holo.cut_binlog()
    holo.assert_exact(stream)


def test_a_start_time_whose_changes_may_have_expired_is_refused(holo, sandbox):
    start = holo.now().replace(microsecond=0)
    holo.execute("ALTER TABLE items SET (binlog_ttl = 1)")
    outlive(holo, sandbox, seconds=1)
    holo.execute("INSERT INTO items VALUES (2, 20)")
    holo.refuses(pf.ContinuityError, "items", "EARLIEST_OFFSET", start_time=start)


def test_a_binlog_that_is_turned_off_and_on_again_stops_the_stream(holo):
    stream = holo.follow_live()
    with holo.faults.hold("hg_table_properties", times=None):
        holo.execute("CALL set_table_property('items', 'binlog.level', 'none')")
        holo.execute("INSERT INTO items VALUES (2, 20)")
        holo.execute("CALL set_table_property('items', 'binlog.level', 'replica')")
    holo.execute("INSERT INTO items VALUES (3, 30)")
    stream.fails(pf.ContinuityError, "items", "off")


def test_a_longer_time_to_live_does_not_hide_what_has_expired(holo, sandbox):
    holo.create("empty", shard_count=1, binlog_ttl=1)
    stream = holo.open(holo.read("empty", retry_count=1000, **EARLIEST))
    wait_until(lambda: len(holo.sent("OLDEST")) > 1)  # Planned, and then connected.
    holo.faults.fail_statements(FOLLOW, "53000", "Resource busy", times=None)
    holo.cut_binlog()
    holo.execute("INSERT INTO empty VALUES (2, 20)")
    outlive(holo, sandbox, seconds=1, table="empty")
    holo.execute("ALTER TABLE empty SET (binlog_ttl = 3600); INSERT INTO empty VALUES (3, 30)")
    holo.faults.clear()
    assert stream.fails(pf.ContinuityError, "empty", "expired") == []


def test_a_shard_that_waits_to_retry_does_not_hold_up_the_others(holo):
    pf.config.set("parallelism.default", "1")
    holo.create_spread()
    holo.faults.fail_statements(f"{FOLLOW}.*\"parallel_index\" '0'", "53000", "Resource busy")
    stream = holo.open(holo.read("spread", retry_sleep_step_ms=600_000, **EARLIEST))
    others = holo.column("SELECT id FROM spread WHERE hg_shard_id > 0")
    assert {change[1] for change in stream.take(len(others))} == set(others)
