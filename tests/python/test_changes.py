"""What a stream emits, and where it starts."""

import logging
import random
from datetime import datetime

import pytest
from checks import DEADLINE, bag, fold, raises, rows_of, wait_until
from database import LATEST, METADATA, MODES, UPSERT, ahead_of_start_time

import tailrace as pf
from tailrace import DataType, col

DOCUMENT = random.Random(0).randbytes(50_000).hex()


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_emits_its_row_kinds(db, mode):
    stream = db.follow(binlog_change_log_mode=mode)
    db.execute("""
        INSERT INTO items VALUES (2, 20); UPDATE items SET qty = NULL WHERE id = 2;
        UPDATE items SET id = 3 WHERE id = 1; DELETE FROM items WHERE id = 2""")
    everything = [
        ("+I", 2, 20),
        ("-U", 2, 20),
        ("+U", 2, None),
        ("-D", 1, 10),
        ("+I", 3, 10),
        ("-D", 2, None),
    ]
    expected = {
        "ALL": everything,
        "UPSERT": [change for change in everything if change[0] != "-U"],
        "ALL_AS_APPEND_ONLY": [("+I", *change[1:]) for change in everything],
    }[mode]
    assert stream.take(len(expected)) == expected


@pytest.mark.parametrize("identity", ["DEFAULT", "USING INDEX items_pkey"])
def test_upsert_needs_only_the_key_in_the_replica_identity(db, identity):
    db.execute(f"ALTER TABLE items ALTER qty SET NOT NULL, REPLICA IDENTITY {identity}")
    stream = db.follow(**UPSERT)
    db.execute("UPDATE items SET qty = 11; UPDATE items SET id = 2; DELETE FROM items")
    assert stream.take(4) == [("+U", 1, 11), ("-D", 1, None), ("+I", 2, 11), ("-D", 2, None)]


def test_upsert_follows_a_change_to_part_of_a_composite_key(db):
    db.execute("""
        CREATE TABLE lines (note text, line int, id int, PRIMARY KEY (id, line));
        INSERT INTO lines VALUES ('a', 1, 1)""")
    stream = db.follow("lines", **UPSERT)
    db.execute("UPDATE lines SET line = 2")
    assert stream.take(2) == [("-D", None, 1, 1), ("+I", "a", 2, 1)]


def test_an_upsert_stream_must_keep_its_key(db):
    with raises(ValueError, "UPSERT", "key"):
        db.read(**UPSERT).select("qty").take(1)


def test_a_table_without_a_key_streams_its_duplicates(db):
    db.execute("ALTER TABLE items DROP CONSTRAINT items_pkey; INSERT INTO items VALUES (1, 10)")
    stream = db.follow()
    db.execute("UPDATE items SET id = 2")
    assert stream.take(4) == [("-U", 1, 10), ("+U", 2, 10)] * 2


def test_the_key_need_not_be_among_the_columns(db):
    stream = db.follow(schema={"qty": DataType.int32()})
    db.execute("UPDATE items SET qty = 11; UPDATE items SET id = 2")
    assert stream.take(4) == [("-U", 10), ("+U", 11), ("-D", 11), ("+I", 11)]


def test_a_deferrable_key_can_be_swapped_but_cannot_key_upserts(db):
    """While two rows share a key, upserts cannot say which one a delete means."""
    db.execute("""
        ALTER TABLE items DROP CONSTRAINT items_pkey, ADD PRIMARY KEY (id) DEFERRABLE;
        INSERT INTO items VALUES (2, 20)""")
    db.refuses((pf.SetupError, pf.SchemaError), "items", primary_key="id", **UPSERT)
    stream = db.follow()
    db.execute("UPDATE items SET id = 3 - id; INSERT INTO items VALUES (9, 9)")
    stream.through(9)
    assert fold(stream.seen) == bag(db.rows("TABLE items"))


def test_only_committed_changes_arrive_and_in_commit_order(db):
    db.execute(f"ALTER DATABASE {db.name} SET logical_decoding_work_mem = '64kB'")
    stream = db.follow()
    slow = db.connect()
    slow.execute("BEGIN; INSERT INTO items VALUES (2, 0)")
    db.execute("BEGIN; INSERT INTO items SELECT generate_series(100, 5000); ROLLBACK")
    db.execute("""
        BEGIN; INSERT INTO items VALUES (3, 0);
        SAVEPOINT undone; DELETE FROM items WHERE id = 1; ROLLBACK TO undone;
        SELECT pg_logical_emit_message(true, 'other', 'noise');
        INSERT INTO items VALUES (4, 0); COMMIT""")
    slow.execute("COMMIT")
    assert stream.take(3) == [("+I", 3, 0), ("+I", 4, 0), ("+I", 2, 0)]


def test_changes_applied_by_another_replication_tool_arrive(db):
    stream = db.follow()
    db.execute("SELECT pg_replication_origin_create(%s)", [db.name])
    db.execute("SELECT pg_replication_origin_session_setup(%s)", [db.name])
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert stream.take(1) == [("+I", 2, 20)]


@pytest.mark.parametrize("mode", ["ALL", "UPSERT"])
def test_writes_during_the_snapshot_arrive_once_and_after_it(db, proxy, background, mode):
    db.create_bulk()
    before = db.rows("TABLE bulk")
    frame = db.read("bulk", endpoint=proxy.endpoint, binlog_change_log_mode=mode)
    proxy.freeze_after(1_000_000)
    changes = background(lambda: db.open(frame).through(0))
    wait_until(lambda: proxy.frozen)
    db.execute("""
        UPDATE bulk SET qty = -1 WHERE id % 70 = 0; DELETE FROM bulk WHERE id % 110 = 0;
        UPDATE bulk SET id = -id WHERE id % 130 = 0; INSERT INTO bulk VALUES (0)""")
    proxy.thaw()
    seen = changes.result(DEADLINE)
    assert sorted(seen[: len(before)]) == [("+I", *row) for row in before]
    assert fold(seen, mode) == bag(db.rows("TABLE bulk"))


@pytest.mark.parametrize(
    ("mode", "identity"), [("ALL", "FULL"), ("UPSERT", "FULL"), ("UPSERT", "DEFAULT")]
)
def test_a_large_value_keeps_its_content_when_an_update_leaves_it_alone(db, mode, identity):
    db.execute(f"ALTER TABLE items ADD doc text, REPLICA IDENTITY {identity}")
    db.execute("UPDATE items SET doc = %s", [DOCUMENT])
    stream = db.follow(binlog_change_log_mode=mode)
    db.execute(f"""
        UPDATE items SET qty = 11; INSERT INTO items VALUES (2, 20, '{DOCUMENT[::-1]}');
        UPDATE items SET qty = 21 WHERE id = 2; UPDATE items SET id = 3 WHERE id = 1;
        INSERT INTO items VALUES (9, 9, 'last')""")
    assert all(doc for kind, *_, doc in stream.through(9) if kind != "-D")
    assert fold(stream.seen, mode) == bag(db.rows("TABLE items"))


def test_an_update_whose_large_value_is_already_gone_gives_way_to_its_delete(db):
    db.execute("ALTER TABLE items ADD doc text, REPLICA IDENTITY DEFAULT")
    db.execute("UPDATE items SET doc = %s", [DOCUMENT])
    stream = db.follow(**UPSERT)
    db.execute("UPDATE items SET qty = 11; DELETE FROM items")
    assert stream.take(1) == [("-D", 1, None, None)]


def test_a_key_stored_out_of_line_survives_an_update(db):
    key = DOCUMENT[:2400]
    db.execute("CREATE TABLE notes (id text PRIMARY KEY, qty int)")
    db.execute("INSERT INTO notes VALUES (%s, 1)", [key])
    stream = db.follow("notes", **UPSERT)
    db.execute("UPDATE notes SET qty = 2")
    assert stream.take(1) == [("+U", key, 2)]


@pytest.mark.parametrize("push_down", [None, "filter_push_down", "binlog_filter_push_down"])
@pytest.mark.parametrize(
    ("mode", "identity"), [("ALL", "FULL"), ("UPSERT", "FULL"), ("UPSERT", "DEFAULT")]
)
def test_rows_enter_and_leave_a_filter(db, mode, identity, push_down):
    db.execute(f"ALTER TABLE items REPLICA IDENTITY {identity}; INSERT INTO items VALUES (2, 1)")
    frame = db.read(binlog_change_log_mode=mode, **({push_down: True} if push_down else {}))
    stream = db.open(frame.filter(col("qty") > 5))
    assert stream.take(1) == [("+I", 1, 10)]
    db.execute("""
        UPDATE items SET qty = 11 - qty; INSERT INTO items VALUES (3, 30), (4, 40), (5, 0);
        UPDATE items SET qty = NULL WHERE id = 3; DELETE FROM items WHERE id = 4;
        INSERT INTO items VALUES (9, 9)""")
    stream.through(9)
    assert fold(stream.seen, mode) == bag([(2, 10), (9, 9)])


def test_binlog_filter_push_down_keeps_unwanted_changes_on_the_server(db, proxy):
    db.execute("ALTER TABLE items ADD note text")
    frame = db.read(endpoint=proxy.endpoint, binlog_filter_push_down=True, **LATEST)
    stream = db.open(frame.filter(col("qty") > 5))
    db.execute("INSERT INTO items VALUES (2, 1, 'left-behind'), (3, 30, 'wanted')")
    assert stream.take(1) == [("+I", 3, 30, "wanted")]
    assert b"left-behind" not in proxy.replies


def test_a_limit_applies_changes_until_enough_rows_are_live(db, background):
    rows = background(rows_of, db.read().limit(2))
    db.wait_for_both_slots()
    db.execute("UPDATE items SET qty = 11; DELETE FROM items")
    db.execute("INSERT INTO items VALUES (2, 20); UPDATE items SET qty = 21")
    db.execute("INSERT INTO items VALUES (3, 30), (4, 40)")
    assert rows.result(DEADLINE) == [(2, 21), (3, 30)]
    wait_until(lambda: not db.slots())


def test_a_binlog_batch_size_other_than_the_default_is_a_cap(db):
    frame = db.read(binlog_batch_size=7, **LATEST)
    with frame.iter_batches(batch_format="arrow", include_row_kind=True) as batches:
        db.execute("INSERT INTO items SELECT generate_series(2, 101)")
        assert max(next(batches).num_rows for _ in range(14)) <= 7


def test_metadata_columns_describe_each_change(db):
    def now():
        return db.rows("""
            SELECT pg_current_wal_insert_lsn() - '0/0',
                extract(epoch FROM clock_timestamp()) * 1000000""")[0]

    start = now()
    stream = db.follow("public.items", schema=METADATA)
    middle = now()
    db.execute("INSERT INTO items VALUES (2); UPDATE items SET qty = 0 WHERE id = 2")
    db.execute("DELETE FROM items WHERE id = 2")
    end = now()
    stream.take(4)
    _, _, events, positions, times, *constants = zip(*stream.seen, strict=True)
    assert events == (5, 5, 3, 7, 2)
    assert [set(values) for values in constants] == [{0}, {db.name}, {"items"}]
    for which, (snapshot, *first, second) in enumerate([positions, times]):
        assert len(set(first)) == 1
        assert start[which] <= snapshot <= first[0]
        assert middle[which] <= first[0] < second <= end[which]


def test_a_real_column_wins_over_metadata_only_when_preferred_or_inferred(db):
    db.execute("ALTER TABLE items ADD table_name text DEFAULT 'real'")
    schema = {"table_name": DataType.string()}
    assert db.follow(schema=schema).seen == [("+I", "items")]
    preferring = db.follow(schema=schema, prefer_physical_column_over_metadata_column=True)
    assert preferring.seen == [("+I", "real")]
    assert db.follow(columns=["table_name"]).seen == [("+I", "real")]
    assert rows_of(db.scan(schema=schema)) == [("real",)]


def test_metadata_needs_a_stream_and_its_own_type(db):
    name = "hg_binlog_lsn"
    db.refuses(pf.SchemaError, name, schema={name: DataType.int64()}, binlog=False)
    db.refuses((pf.SchemaError, ValueError), name, schema={name: DataType.date()})


def test_latest_offset_starts_with_what_is_committed_after_the_call(db):
    stream = db.open(db.read(**LATEST))
    db.execute("UPDATE items SET qty = 11")
    assert stream.take(2) == [("-U", 1, 10), ("+U", 1, 11)]


def test_earliest_offset_gives_all_that_the_slot_holds(db):
    slot = db.create_slot()
    db.execute("INSERT INTO items VALUES (2, 20); DELETE FROM items WHERE id = 1")
    stream = db.open(db.read(binlog_startup_mode="EARLIEST_OFFSET", extra_options=slot))
    assert stream.take(2) == [("+I", 2, 20), ("-D", 1, 10)]


@pytest.mark.parametrize(
    "options", [{"binlog_startup_mode": "EARLIEST_OFFSET"}, {"start_time": datetime(2020, 1, 1)}]
)
def test_starting_in_the_past_needs_a_slot(db, options):
    db.refuses(pf.Error, "slot.name", **options)


def wall_clock(db):
    return db.value("SELECT clock_timestamp() AT TIME ZONE 'Asia/Shanghai'")


@pytest.mark.parametrize("tense", ["past", "future"])
def test_start_time_skips_earlier_commits_and_is_in_the_configured_zone(db, tense):
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    slot = db.create_slot() if tense == "past" else None

    def commit_early(start):
        frame = db.read(start_time=str(start), extra_options=slot)
        stream = db.open(frame) if tense == "future" else None
        db.execute("UPDATE items SET qty = qty + 1")
        return frame, stream

    frame, stream = ahead_of_start_time(lambda: wall_clock(db), commit_early)
    db.execute("INSERT INTO items VALUES (3, 30)")
    assert (stream or db.open(frame)).take(1) == [("+I", 3, 30)]


def test_a_start_time_before_all_that_the_slot_holds_is_refused(db):
    slot = db.create_slot()
    db.execute("INSERT INTO items VALUES (2, 20)")
    db.refuses(pf.ContinuityError, db.name, start_time=datetime(2020, 1, 1), extra_options=slot)


def test_start_up_names_the_transaction_that_it_waits_for(db, background, caplog):
    caplog.set_level(logging.INFO, logger="tailrace")
    writer = db.connect()
    writer.execute("BEGIN; INSERT INTO items VALUES (2, 20)")
    rows = background(db.read().take, 2)
    wait_until(lambda: any(str(writer.info.backend_pid) in line for line in caplog.messages))
    writer.execute("COMMIT")
    assert rows.result(DEADLINE) == [{"id": 1, "qty": 10}, {"id": 2, "qty": 20}]


def test_start_up_gives_up_on_a_transaction_that_stays_open(db):
    db.connect().execute("BEGIN; INSERT INTO items VALUES (2, 20)")
    db.refuses(pf.TimedOutError, binlog_request_timeout_ms=500)
