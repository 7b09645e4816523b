"""`INITIAL` gives an exact change log, although a scan has no position in the binlog."""

import random
import threading

import pytest
from checks import DEADLINE, bag, fold
from warehouse import ENGINES, SCAN

import tailrace as pf
from tailrace import col

KEYLESS = "id int, qty int"
WRITES = [
    "UPDATE spread SET qty = qty + 1 WHERE id % 2 = 0",
    "DELETE FROM spread WHERE id % 3 = 0",
    "INSERT INTO spread SELECT generate_series(90, 120), 7 ON CONFLICT (id) DO UPDATE SET qty = 8",
    "UPDATE spread SET id = id + 1000 WHERE id % 7 = 0",
    "DELETE FROM spread WHERE id BETWEEN 110 AND 115",
]


def scans_see_it(test):
    """Holds scans before they run, so that they see a write, or after, so that they miss it."""
    return pytest.mark.parametrize("reply", [False, True], ids=["seen", "missed"])(test)


def as_inserts(rows):
    return bag(("+I", *row) for row in rows)


@scans_see_it
@pytest.mark.parametrize(
    ("engine", "mode", "events"),
    [
        ("2.1", "ALL", "update"),
        ("3.1", "UPSERT", "delete_insert"),
        ("4.0", "ALL", "delete_insert"),
        ("4.0", "UPSERT", "update"),
    ],
)
def test_writes_during_the_snapshot_arrive_once_and_after_it(holo, engine, mode, events, reply):
    holo.switches.engine_version = engine
    holo.switches.upsert_events = events
    holo.create_spread(shard_count=7)
    before = holo.rows("SELECT * FROM spread")
    with holo.faults.hold(SCAN, reply=reply, times=None) as hold:
        stream = holo.open(holo.read("spread", binlog_change_log_mode=mode, binlog_batch_size=9))
        hold.wait()
        for sql in WRITES:
            holo.execute(sql)
    assert bag(stream.take(len(before))) == as_inserts(before)
    holo.assert_exact(stream, "spread", mode)


@scans_see_it
def test_a_filtered_snapshot_is_exact_without_its_composite_key_among_the_columns(holo, reply):
    holo.create_spread(columns="id int, qty int, part text DEFAULT 'a', PRIMARY KEY (part, id)")
    holo.execute("INSERT INTO spread SELECT id, 9 - qty, 'b' FROM spread")
    wanted = "SELECT id, qty FROM spread WHERE qty > 4"
    before = holo.rows(wanted)
    frame = holo.read("spread", columns=["id", "qty"], binlog_filter_push_down=True)
    with holo.faults.hold(SCAN, reply=reply, times=None) as hold:
        stream = holo.open(frame.filter(col("qty") > 4))
        hold.wait()
        holo.execute("UPDATE spread SET qty = (qty + 3) % 10 WHERE part = 'a'")
    assert bag(stream.take(len(before))) == as_inserts(before)
    holo.drain(stream, "spread")
    assert fold(stream.seen) == bag(holo.rows(wanted))


@pytest.mark.parametrize("engine", ENGINES)
def test_the_stream_is_exact_under_a_writer_that_never_pauses(holo, background, engine):
    holo.switches.engine_version = engine
    holo.create_spread(500, shard_count=8)
    connection, done, choose = holo.connect(), threading.Event(), random.Random(engine).choice
    statements = [
        "UPDATE spread SET qty = qty + 1 WHERE id %% 100 = %s",
        "DELETE FROM spread WHERE id = %s",
        "INSERT INTO spread VALUES (%s, 0) ON CONFLICT (id) DO UPDATE SET qty = 0",
    ]

    def write():
        while not done.is_set():
            connection.execute(choose(statements), [choose(range(100))])

    writer = background(write)
    try:
        stream = holo.open(holo.read("spread"))
        stream.take(700)
    finally:
        done.set()
    writer.result(DEADLINE)
    holo.assert_exact(stream, "spread")


@pytest.mark.parametrize("payload", ["arrow", "binlog"])
def test_a_snapshot_that_loses_a_connection_starts_again_and_stays_exact(holo, payload):
    holo.switches.arrow_batch_rows = 5
    holo.create_spread(shard_count=1)
    before = holo.rows("SELECT * FROM spread")
    cut = holo.faults.cut(payload, skip=2)
    with holo.faults.hold(SCAN) as hold:
        stream = holo.open(holo.read("spread", binlog_batch_size=9))
        hold.wait()
        holo.execute(WRITES[0])
    assert bag(stream.take(len(before))) == as_inserts(before)
    assert cut.hits == 1
    holo.assert_exact(stream, "spread")


def test_rows_from_before_the_binlog_was_turned_on_are_in_the_snapshot(holo):
    holo.create_spread(binlog_level="none")
    holo.execute("CALL set_table_property('spread', 'binlog.level', 'replica')")
    holo.assert_exact(holo.follow("spread"), "spread")


def test_a_table_that_is_truncated_during_its_snapshot_fails_it(holo):
    with holo.faults.hold(SCAN) as hold:
        stream = holo.open(holo.read())
        hold.wait()
        holo.execute("TRUNCATE items")
        holo.execute("INSERT INTO items VALUES (2, 20)")
    assert stream.fails(pf.ContinuityError, "items", "TRUNCATE") == []


@pytest.mark.parametrize("later_write", [False, True], ids=["all expired", "some expired"])
def test_changes_that_expire_during_the_snapshot_fail_it(holo, sandbox, later_write):
    with holo.faults.hold(SCAN, reply=True) as hold:
        stream = holo.open(holo.read())
        hold.wait()
        holo.execute("UPDATE items SET qty = 11")
        sandbox.expire_binlog("items")
        if later_write:
            holo.execute("UPDATE items SET qty = 12")
    stream.fails(pf.ContinuityError, "items", "expired")


def test_a_snapshot_spills_to_tmpdir_and_leaves_no_file(holo, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    holo.refuses(pf.SetupError, "TMPDIR", "absent")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    holo.follow()
    assert not list(tmp_path.iterdir())


def test_a_quiet_table_without_a_key_is_exact_with_its_duplicates(holo):
    holo.create_spread(20, KEYLESS)
    holo.execute("INSERT INTO spread SELECT * FROM spread")
    stream = holo.follow("spread")
    assert len(holo.sent(SCAN)) == 4
    holo.execute(WRITES[0])
    holo.execute(WRITES[1])
    holo.assert_exact(stream, "spread")


def disturbed(holo, scans, **options):
    """A stream of a table with no key, which gains a row during each of its first scans."""
    holo.create_spread(5, KEYLESS, shard_count=1)
    holds = [holo.faults.hold(SCAN) for _ in range(scans)]
    stream = holo.open(holo.read("spread", **options))
    for hold in holds:
        with hold:
            hold.wait()
            holo.execute("INSERT INTO spread VALUES (99, 0)")
    return stream


def test_a_busy_shard_without_a_key_is_scanned_again_until_it_is_quiet(holo):
    stream = disturbed(holo, scans=2)
    stream.take(7)
    holo.assert_exact(stream, "spread")
    assert len(holo.sent(SCAN)) == 3


def test_a_shard_without_a_key_that_stays_busy_fails_and_names_the_opt_in(holo):
    stream = disturbed(holo, scans=3)
    assert stream.fails(pf.ContinuityError, "spread", "initial.allow-duplicates") == []


def test_the_opt_in_counts_a_change_during_the_scan_twice_and_loses_none(holo):
    stream = disturbed(holo, 1, extra_options={"source.binlog.initial.allow-duplicates": True})
    stream.take(6)
    holo.drain(stream, "spread")
    assert fold(stream.seen) == bag([*holo.rows("SELECT * FROM spread"), (99, 0)])
    assert len(holo.sent(SCAN)) == 1
