"""Slots and publications: reconnecting exactly, and leaving the server as it was."""

import gc
from itertools import accumulate

import pytest
from checks import DEADLINE, NO_SECOND_TRY, bag, fold, wait_until

import tailrace as pf

EARLIEST = {"binlog_startup_mode": "EARLIEST_OFFSET"}
FOLLOWER = """
    rows = pf.read_postgres("", table_name="items").iter_rows()
    print(next(rows))
    next(rows)"""


def confirmed_position(db):
    return db.value("SELECT min(confirmed_flush_lsn - '0/0') FROM pg_replication_slots")


def test_a_job_owns_one_publication_and_two_temporary_slots_until_it_is_closed(db):
    stream = db.follow_live()
    names = db.publications() + db.slots("temporary")
    assert len(names) == 3
    assert all(name.startswith("tailrace_tmp_") for name in names)
    assert db.column("SELECT tablename FROM pg_publication_tables") == ["items"]
    stream.close()
    wait_until(lambda: not db.slots() and not db.publications())


def test_dropping_an_iterator_ends_its_job(db):
    rows = db.read().iter_rows()
    next(rows)
    del rows
    gc.collect()
    wait_until(lambda: not db.slots() and not db.publications())


def test_a_killed_job_leaves_no_slot_and_the_next_job_removes_its_publication(db):
    db.execute("CREATE PUBLICATION mine FOR TABLE items")
    running = db.follow_live()
    in_use = db.publications()
    slots = set(db.slots())
    process = db.python(FOLLOWER)
    assert process.stdout.readline()
    process.kill()
    wait_until(lambda: set(db.slots()) == slots)
    assert len(db.publications()) == len(in_use) + 1
    db.read().take(1)
    wait_until(lambda: db.publications() == in_use)
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert running.take(1) == [("+I", 2, 20)]


def test_jobs_that_start_together_do_not_disturb_each_other(db, background):
    frame = db.read(binlog_startup_mode="LATEST_OFFSET")
    starts = [background(db.open, frame) for _ in range(5)]
    streams = [start.result(DEADLINE) for start in starts]
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert [stream.take(1) for stream in streams] == [[("+I", 2, 20)]] * 5


@pytest.mark.parametrize("own_slot", [False, True], ids=["temporary", "named"])
def test_an_idle_stream_does_not_hold_back_the_log(db, background, own_slot):
    slot = db.create_slot() if own_slot else None
    stream = db.open(db.read(binlog_startup_mode="LATEST_OFFSET", extra_options=slot))
    waiting = background(stream.take, 1)
    db.execute("CREATE TABLE busy AS SELECT generate_series(1, 10000) AS id")
    written = db.value("SELECT pg_current_wal_lsn()")

    def released():
        db.execute("INSERT INTO busy VALUES (0); CHECKPOINT")
        return not db.slots(f"restart_lsn < '{written}'")

    wait_until(released)
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert waiting.result(DEADLINE) == [("+I", 2, 20)]


def test_losing_each_connection_in_turn_loses_and_repeats_nothing(db):
    stream = db.follow_live()
    for key, victim in enumerate(["streaming", "anchor", "streaming", "streaming", "anchor"], 2):
        db.terminate(db.wait_for_both_slots()[victim])
        db.execute("INSERT INTO items VALUES (%s, 0)", [key])
        assert stream.take(1) == [("+I", key, 0)]


def test_losing_the_anchor_before_the_first_change_loses_nothing(db):
    stream = db.follow()
    db.terminate(db.slot_holders()["anchor"])
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert stream.take(1) == [("+I", 2, 20)]


def test_losing_the_connections_that_hold_no_slot_goes_unnoticed(db):
    stream = db.follow_live()
    db.terminate(*db.sessions() - set(db.wait_for_both_slots().values()))
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert stream.take(1) == [("+I", 2, 20)]
    db.execute("ALTER TABLE items DROP qty")
    stream.fails(pf.SchemaError, "qty")


@pytest.mark.parametrize("own_slot", [False, True], ids=["temporary", "named"])
@pytest.mark.parametrize("transactions", [1, 200])
def test_a_cut_inside_a_transaction_resumes_at_the_exact_row(db, proxy, transactions, own_slot):
    """COPY gives many rows one log position."""
    slot = db.create_slot() if own_slot else None
    options = {"binlog_startup_mode": "LATEST_OFFSET", "extra_options": slot}
    stream = db.open(db.read(endpoint=proxy.endpoint, **options))
    for size in accumulate([150_000, 400_000, 100_000]):
        proxy.cut_after(size)
    keys = range(2, 20_002)
    step = len(keys) // transactions
    with db.connect().cursor() as cursor:
        for start in range(0, len(keys), step):
            with cursor.copy("COPY items (id) FROM STDIN") as copy:
                copy.write("".join(f"{key}\n" for key in keys[start : start + step]))
    db.execute("UPDATE items SET qty = 0 WHERE id = 1")
    assert stream.through(1) == [*(("+I", key, None) for key in keys), ("-U", 1, 10)]
    assert not proxy.faults_pending


def test_a_cut_during_the_snapshot_loses_and_repeats_nothing(db, proxy):
    db.create_bulk()
    frame = db.read("bulk", endpoint=proxy.endpoint)
    proxy.cut_after(5_000_000)
    stream = db.open(frame)
    stream.take(1)
    db.execute("DELETE FROM bulk WHERE id % 100 = 0; INSERT INTO bulk VALUES (0)")
    stream.through(0)
    assert not proxy.faults_pending
    assert fold(stream.seen) == bag(db.rows("TABLE bulk"))


def test_losing_both_connections_is_an_error_and_not_a_gap(db, proxy):
    stream = db.follow_live(endpoint=proxy.endpoint)
    holders = db.wait_for_both_slots()
    proxy.freeze()
    db.terminate(*holders.values())
    db.execute("INSERT INTO items VALUES (2, 20)")
    proxy.cut()
    proxy.thaw()
    assert stream.fails(pf.ContinuityError, "slot") == []
    stream.close()
    wait_until(lambda: not db.slots())


def test_only_a_named_slot_survives_a_server_restart(own_server):
    db = own_server()
    named = db.open(db.read(extra_options=db.create_slot(), retry_count=100, **EARLIEST))
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert named.take(1) == [("+I", 2, 20)]
    temporary = db.follow(retry_count=100)
    db.server.stop()
    db.server.start()
    db.reconnect()
    db.execute("INSERT INTO items VALUES (3, 30)")
    assert named.take(1) == [("+I", 3, 30)]
    assert temporary.fails(pf.ContinuityError) == []


@pytest.mark.parametrize("publishing", ["FOR TABLE other, items", "FOR ALL TABLES"])
def test_a_role_without_ownership_streams_through_an_existing_publication(db, publishing):
    db.execute(f'CREATE TABLE other (note text); CREATE PUBLICATION "It\'s, Mine" {publishing}')
    role = db.create_role("REPLICATION IN ROLE pg_read_all_data")
    catalogue = db.rows("SELECT xmin, * FROM pg_publication")
    stream = db.follow(extra_options={"publication.name": "It's, Mine"}, **role)
    db.execute("INSERT INTO other VALUES ('x'); TRUNCATE other; INSERT INTO items VALUES (2, 20)")
    assert stream.take(1) == [("+I", 2, 20)]
    stream.close()
    wait_until(lambda: not db.slots())
    assert db.rows("SELECT xmin, * FROM pg_publication") == catalogue


@pytest.mark.parametrize(
    "publishing",
    [
        "",
        "FOR TABLE items WITH (publish = 'insert, update, truncate')",
        "FOR TABLE items WITH (publish = 'insert, update, delete')",
        "FOR TABLE items WHERE (id > 5)",
        "FOR TABLE items (id)",
    ],
)
def test_a_publication_that_leaves_something_out_is_refused(db, publishing):
    db.execute(f"CREATE PUBLICATION partial {publishing}")
    db.refuses(pf.SetupError, "partial", extra_options={"publication.name": "partial"})


@pytest.mark.parametrize("key", ["publication.name", "slot.name"])
def test_a_missing_slot_or_publication_is_not_created(db, key):
    options = db.create_slot() | {key: "absent"}
    db.refuses(pf.NotFoundError, "absent", extra_options=options, **EARLIEST, **NO_SECOND_TRY)
    assert db.slots() == [db.name]


def test_a_slot_needs_its_publication_and_the_pgoutput_plugin(db):
    options = db.create_slot() | {"slot.name": "foreign_plugin"}
    db.refuses((ValueError, pf.SetupError), "publication.name", extra_options={"slot.name": "a"})
    db.execute("SELECT pg_create_logical_replication_slot('foreign_plugin', 'test_decoding')")
    db.refuses(pf.SetupError, "pgoutput", extra_options=options, **EARLIEST)


def test_a_slot_in_use_is_left_to_its_reader(db):
    options = {"extra_options": db.create_slot(), **EARLIEST}
    first = db.open(db.read(**options))
    wait_until(lambda: db.slots("active"))
    db.refuses(pf.Error, db.name, retry_count=1, **options)
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert first.take(1) == [("+I", 2, 20)]


def test_a_snapshot_on_a_named_slot_does_not_repeat_what_the_slot_held(db):
    slot = db.create_slot()
    db.execute("INSERT INTO items VALUES (2, 20); UPDATE items SET qty = 0")
    stream = db.follow(extra_options=slot)
    db.execute("INSERT INTO items VALUES (3, 30)")
    stream.take(1)
    assert stream.seen == [("+I", 1, 0), ("+I", 2, 0), ("+I", 3, 30)]


def test_a_named_slot_advances_past_rows_once_the_program_asks_for_more(db, background):
    frame = db.read(extra_options=db.create_slot(), **EARLIEST)
    db.execute("INSERT INTO items VALUES (2, 20)")
    written = db.value("SELECT pg_current_wal_lsn() - '0/0'")
    stream = db.open(frame)
    stream.take(1)
    waiting = background(stream.take, 1)
    wait_until(lambda: confirmed_position(db) >= written)
    db.execute("INSERT INTO items VALUES (3, 30)")
    waiting.result(DEADLINE)
    stream.close()
    assert frame.take(1, timeout=DEADLINE) == [{"id": 3, "qty": 30}]


def test_stopping_inside_a_transaction_misses_no_row_in_the_next_run(db):
    frame = db.read(extra_options=db.create_slot(), **EARLIEST)
    db.execute("INSERT INTO items SELECT generate_series(2, 1001)")
    db.execute("INSERT INTO items VALUES (0)")
    first = db.open(frame)
    first.take(10)
    first.close()
    assert {change[1] for change in db.open(frame).through(0)} >= set(range(11, 1002))


def test_looking_at_a_named_slot_leaves_it_where_it_is(db):
    frame = db.read(extra_options=db.create_slot(), **EARLIEST)
    for key in (2, 3):
        db.execute("INSERT INTO items VALUES (%s)", [key])
    position = confirmed_position(db)
    assert len(frame.take(5, timeout=1)) <= 2
    frame.show()
    assert len(list(frame.limit(2).iter_rows())) == 2
    wait_until(lambda: not db.slots("active"))
    assert confirmed_position(db) == position


@pytest.mark.parametrize(
    "mishap",
    ["pg_drop_replication_slot(%s)", "pg_replication_slot_advance(%s, pg_current_wal_lsn())"],
)
def test_a_named_slot_that_was_lost_or_moved_ahead_stops_the_stream(db, proxy, mishap):
    stream = db.open(db.read(endpoint=proxy.endpoint, extra_options=db.create_slot(), **EARLIEST))
    db.execute("INSERT INTO items VALUES (2, 20)")
    stream.take(1)
    proxy.freeze()
    db.terminate(*db.slot_holders().values())
    db.execute("INSERT INTO items VALUES (3, 30)")
    db.execute(f"SELECT {mishap}", [db.name])
    db.execute("INSERT INTO items VALUES (4, 40)")
    proxy.cut()
    proxy.thaw()
    assert stream.fails(pf.ContinuityError, db.name) == []


def test_an_iterator_that_is_left_alone_does_not_hold_back_the_log(db):
    db.follow_live()
    db.execute("CREATE TABLE other AS SELECT generate_series(1, 50000)")
    written = db.value("SELECT pg_current_wal_lsn()::text")
    wait_until(lambda: len(db.slots(f"confirmed_flush_lsn >= '{written}'")) == 2)


def test_a_stream_with_a_backlog_lets_the_server_shut_down(own_server):
    db = own_server()
    db.follow_live(retry_sleep_step_ms=600_000)
    db.execute("INSERT INTO items SELECT n, n FROM generate_series(2, 3000000) n")
    db.server.stop()
    assert not (db.server.data / "postmaster.pid").exists()
