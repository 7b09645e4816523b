"""Jobs that read several tables, which on PostgreSQL share a slot and a snapshot."""

import random
import threading
from contextlib import contextmanager
from functools import reduce

import pytest
from checks import DEADLINE, bag, fold, raises, rows_of, wait_until
from database import LATEST, UPSERT

import tailrace as pf

JOINED = "SELECT id, qty, price FROM items JOIN prices ON id = item"


def union(frames):
    return reduce(lambda left, right: left.union_all(right), frames)


def joined(read, **options):
    pairs = read(**options).join(read("prices", **options), left_on="id", right_on="item")
    return pairs.select("id", "qty", "price")


def create_prices(database):
    database.create_table("prices", "item int PRIMARY KEY, price int", (1, 10))


@contextmanager
def copying(database, **frames):
    """One job that writes each frame to the table of its name."""
    statements = pf.create_statement_set()
    for table, frame in frames.items():
        frame.write_hologres(table_name=table, statement_set=statements, **database.login)
    job = statements.execute()
    try:
        yield job
    finally:
        job.cancel()


@contextmanager
def writing_both(database, background):
    """Keeps giving an item and its price the same new number, or removing both."""
    stop, connection, chance = threading.Event(), database.connect(), random.Random(6)

    def write():
        while not stop.wait(0.001):
            key, number = chance.randrange(2, 40), chance.randrange(1000)
            sql = f"DELETE FROM items WHERE id = {key}; DELETE FROM prices WHERE item = {key};"
            if number % 5:
                sql += f"""INSERT INTO items VALUES ({key}, {number});
                    INSERT INTO prices VALUES ({key}, {number});"""
            connection.execute(sql)

    writer = background(write)
    try:
        yield
    finally:
        stop.set()
        writer.result(DEADLINE)


def test_a_join_of_tables_that_are_written_together_ends_right(either, background):
    create_prices(either)
    either.create_table("result", "id int PRIMARY KEY, qty int, price int")
    with writing_both(either, background):
        job = either.write(joined(either.read))
        for _ in range(5):
            before = either.contents()
            wait_until(lambda before=before: either.contents() != before)
    either.wait_for_rows(job, JOINED)


def test_a_join_of_scans_sees_one_moment(db, background):
    create_prices(db)
    with writing_both(db, background):
        for _ in range(20):
            assert all(qty == price for _, qty, price in rows_of(joined(db.scan)))


@pytest.mark.parametrize("own_slot", [False, True], ids=["temporary", "named"])
def test_a_statement_set_holds_one_stream_through_cuts(db, background, own_slot):
    create_prices(db)
    slot = db.create_slot("FOR TABLE items, prices") if own_slot else None
    before = db.slots(), db.publications()
    db.create_table("items_copy", "id int PRIMARY KEY, qty int")
    db.create_table("prices_copy", "item int PRIMARY KEY, price int")
    items, prices = (db.read(table, extra_options=slot) for table in ("items", "prices"))
    with copying(db, items_copy=items, prices_copy=prices) as job:
        with writing_both(db, background):
            for _ in range(4):
                db.terminate(wait_until(lambda: db.slot_holders().get("streaming")))
        db.wait_for_rows(job, "TABLE items", "items_copy")
        db.wait_for_rows(job, "TABLE prices", "prices_copy")
        wait_until(lambda: (len(db.slots()), len(db.publications())) == (1 if own_slot else 2, 1))
    wait_until(lambda: (db.slots(), db.publications()) == before)


def test_cuts_inside_a_transaction_resume_at_the_exact_row_of_each_table(db, proxy):
    db.create_table("others", "id int PRIMARY KEY, qty int")
    frames = [db.read(table, endpoint=proxy.endpoint) for table in ("items", "others")]
    stream = db.open(union(frames))
    db.execute("INSERT INTO others VALUES (2, 0)")
    stream.take(2)
    for size in (100_000, 200_000, 300_000):
        proxy.cut_after(size)
    db.execute("""
        DO $$ BEGIN FOR n IN 3..5000 LOOP
            INSERT INTO items VALUES (n, 1); INSERT INTO others VALUES (n, 2);
        END LOOP; END $$""")
    stream.take(2 * 4998)
    assert not proxy.faults_pending
    assert fold(stream.seen) == bag(db.rows("TABLE items UNION ALL TABLE others"))


def test_a_job_reads_more_tables_than_the_server_has_slots(db):
    keys = range(int(db.value("SHOW max_replication_slots")) + 1)
    for key in keys:
        db.create_table(f"t{key}", "id int PRIMARY KEY, qty int", (key, 0))
    stream = db.open(union(db.read(f"t{key}") for key in keys))
    db.execute("".join(f"DELETE FROM t{key};" for key in keys))
    assert sorted(stream.take(len(keys))) == [("+I", key, 0) for key in keys]
    assert sorted(stream.take(len(keys))) == [("-D", key, 0) for key in keys]


@pytest.mark.parametrize("second_is_filtered", [True, False])
def test_a_row_filter_passes_what_any_read_of_the_table_wants(db, second_is_filtered):
    low = db.read(binlog_filter_push_down=True, **LATEST).filter(pf.col("qty") < 3)
    high = db.read(binlog_filter_push_down=second_is_filtered, **LATEST).filter(pf.col("qty") > 7)
    stream = db.open(low.union_all(high))
    assert db.value("SELECT rowfilter IS NOT NULL FROM pg_publication_tables") == second_is_filtered
    db.execute("INSERT INTO items VALUES (2, 5), (3, 2), (4, 8)")
    assert sorted(stream.take(2)) == [("+I", 3, 2), ("+I", 4, 8)]


def test_a_partitions_row_filter_hides_nothing_from_its_parent(db):
    db.execute("CREATE TABLE parent (id int PRIMARY KEY, qty int) PARTITION BY RANGE (id)")
    db.execute("ALTER TABLE parent ATTACH PARTITION items DEFAULT")
    few = db.read(binlog_filter_push_down=True, **LATEST).filter(pf.col("qty") < 3)
    stream = db.open(few.union_all(db.read("parent", **LATEST)))
    db.execute("INSERT INTO items VALUES (2, 5)")
    assert stream.take(1) == [("+I", 2, 5)]


def test_one_tables_text_format_and_large_values_leave_the_other_right(db):
    db.execute("""
        CREATE TABLE notes (id int PRIMARY KEY, qty int, body text, age interval);
        ALTER TABLE notes ALTER body SET STORAGE EXTERNAL;
        INSERT INTO notes VALUES (1, 0, repeat('x', 9000), '1 day');
        CREATE TABLE notes_copy (id int PRIMARY KEY, qty int, body text, age text);
        CREATE TABLE items_copy (LIKE items INCLUDING ALL)""")
    with copying(db, items_copy=db.read(), notes_copy=db.read("notes", **UPSERT)) as job:
        db.wait_for_rows(job, [(1, 10)], "items_copy")
        db.execute("UPDATE notes SET qty = 1; UPDATE items SET qty = 11")
        db.wait_for_rows(job, [(1, 1, "x" * 9000, "1 day")], "notes_copy")
        db.wait_for_rows(job, [(1, 11)], "items_copy")


def test_reads_that_start_differently_get_slots_of_their_own(db):
    stream = db.open(db.read().union_all(db.read(**LATEST)))
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert sorted(stream.take(3)) == [("+I", 1, 10), ("+I", 2, 20), ("+I", 2, 20)]
    assert len(db.publications()) == 2


def test_reads_that_start_differently_cannot_name_one_slot(db):
    slot = db.create_slot()
    both = db.read(extra_options=slot).union_all(db.read(extra_options=slot, **LATEST))
    with raises(ValueError, db.name, "binlog_startup_mode"):
        both.take(1, timeout=DEADLINE)


def test_a_scan_in_a_shared_snapshot_uses_the_built_in_operators(db):
    db.execute(f"""
        CREATE SCHEMA shadow;
        CREATE FUNCTION shadow.never(int, int) RETURNS bool RETURN false;
        CREATE OPERATOR shadow.= (LEFTARG = int, RIGHTARG = int, FUNCTION = shadow.never);
        ALTER DATABASE {db.name} SET search_path = shadow, pg_catalog""")
    frames = [db.scan(filter_push_down=True).filter(qty=10) for _ in range(2)]
    assert rows_of(union(frames)) == [(1, 10)] * 2
