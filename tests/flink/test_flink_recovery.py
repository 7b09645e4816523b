"""Jobs that lose a task manager, or move through a savepoint, while their source is written."""

import random
import threading
from contextlib import contextmanager

import pytest
from checks import raises
from flink_cluster import FlinkError, until
from flink_sql import ALL, ITEMS, SCAN, STREAM, await_rows, completed_checkpoints, table, together

pytestmark = pytest.mark.timeout(900)

ROWS = 60_000
TOTALS = "SELECT qty, count(*) FROM bulk GROUP BY qty"
RESTARTS = {
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": 1000,
    "restart-strategy.fixed-delay.delay": "1 s",
}


@pytest.fixture
def shop(either):
    """Its table `bulk` has several ranges or shards."""
    either.create_table("bulk", "id int PRIMARY KEY, qty int, pad text")
    either.execute(f"""
        INSERT INTO bulk SELECT n, n % 100, repeat(md5(n::text), 12)
        FROM generate_series(1, {ROWS}) n""")
    either.create_table("gate", "id int PRIMARY KEY, qty int")
    either.create_table("result", "id int PRIMARY KEY, qty int")
    either.create_table("totals", "qty int PRIMARY KEY, total bigint")
    return either


def copy_and_count(shop):
    """Each row waits for a lookup in `gate`, so a lock on that holds the job where it is."""
    looked_up = "bulk LEFT JOIN gate FOR SYSTEM_TIME AS OF bulk.now ON gate.id = bulk.qty"
    return [
        table(shop, "bulk", f"{ITEMS}, now AS PROCTIME()", ALL),
        table(shop, "gate", ITEMS, {"cache": "LRU", "lookup.async": "false"}),
        table(shop, "result", ITEMS),
        table(shop, "totals", "qty INT PRIMARY KEY NOT ENFORCED, total BIGINT"),
        together(
            f"INSERT INTO `result` SELECT bulk.id, bulk.qty FROM {looked_up}",
            "INSERT INTO totals SELECT qty, COUNT(*) FROM bulk GROUP BY qty",
        ),
    ]


def await_answers(job, shop):
    await_rows(job, shop, TOTALS, "totals")
    await_rows(job, shop, "SELECT id, qty FROM bulk")


@contextmanager
def writing(database, statement_for):
    connection, stop = database.connect(), threading.Event()

    def write():
        chance = random.Random(1)
        while not stop.wait(0.02):
            connection.execute(statement_for(chance))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
        assert writer.is_alive()
    finally:
        stop.set()
        writer.join()


def any_change(chance):
    low = chance.randrange(ROWS)
    return chance.choice(
        [
            f"UPDATE bulk SET qty = (qty + 1) % 100 WHERE id BETWEEN {low} AND {low + 20}",
            f"DELETE FROM bulk WHERE id BETWEEN {low} AND {low + 5}",
            f"INSERT INTO bulk VALUES ({-low}, 7) ON CONFLICT (id) DO NOTHING",
        ]
    )


def kill_a_task_manager(cluster, job):
    failures = job.failures()
    cluster.kill_task_manager(next(iter(cluster.task_managers)))
    until(lambda: job.failures() != failures)


def await_checkpoints(job, count):
    goal = completed_checkpoints(job) + count
    until(lambda: job.has_ended() or completed_checkpoints(job) >= goal)


def test_a_task_manager_is_killed_in_the_snapshot_and_in_the_stream(shop, cluster):
    holder = shop.connect()
    with writing(shop, any_change):
        holder.execute("BEGIN")
        holder.execute("LOCK TABLE gate")
        job = cluster.submit(copy_and_count(shop), STREAM | RESTARTS)
        until(lambda: shop.rows("SELECT FROM pg_locks WHERE NOT granted") or job.failures())
        assert not job.failures()
        assert not shop.contents()
        kill_a_task_manager(cluster, job)
        holder.execute("COMMIT")
        cluster.restore_task_managers()

        until(lambda: shop.rows("SELECT FROM result WHERE id < 0") or job.has_ended())
        await_checkpoints(job, 5)
        kill_a_task_manager(cluster, job)
        cluster.restore_task_managers()
        await_checkpoints(job, 2)
    await_answers(job, shop)
    assert len(shop.slots("NOT temporary")) <= 1


def test_a_savepoint_is_restored_at_another_parallelism(shop, cluster):
    statements = copy_and_count(shop)
    with writing(shop, any_change):
        job = cluster.submit(statements, STREAM)
        until(lambda: shop.rows("SELECT FROM result LIMIT 1") or job.failures())
        for parallelism in (2, 4):
            restored = {"execution.state-recovery.path": job.stop()}
            job = cluster.submit(
                statements, STREAM | restored | {"parallelism.default": parallelism}
            )
            until(lambda job=job: job.get("/status")["status"] != "INITIALIZING")
            await_checkpoints(job, 4)
    await_answers(job, shop)
    assert not job.failures()


def test_a_savepoint_with_a_finished_scan_is_restored_until_the_slot_has_passed_it(db, cluster):
    db.create_table("old", "id int PRIMARY KEY, qty int", (0, 0))
    db.create_table("result", "id int PRIMARY KEY, qty int")
    both = "SELECT * FROM items UNION ALL SELECT * FROM old"
    statements = [
        table(db, "items", ITEMS, ALL),
        table(db, "old", ITEMS, SCAN),
        table(db, "result", ITEMS),
        f"INSERT INTO `result` {both.replace('old', '`old`')}",
    ]
    settings = STREAM | {"table.exec.sink.upsert-materialize": "NONE"}
    job = cluster.submit(statements, settings)
    await_rows(job, db, both)
    with writing(db, lambda _: "UPDATE items SET qty = qty + 1"):  # So the savepoint holds rows.
        until(lambda: db.rows("SELECT FROM result WHERE qty > 10") or job.has_ended())
        restored = settings | {"execution.state-recovery.path": job.stop()}

    db.execute("UPDATE items SET qty = -1")
    moved = f"confirmed_flush_lsn >= '{db.value('SELECT pg_current_wal_lsn()::text')}'"
    job = cluster.submit(statements, restored)
    await_rows(job, db, both)
    until(lambda: db.slots(moved))
    job.cancel()

    with raises(FlinkError, "[CONTINUITY]", "slot"):
        cluster.submit(statements, restored).wait()
    assert db.contents() == [(0, 0), (1, -1)]


def test_a_snapshot_goes_on_from_a_checkpoint_in_its_middle(db, cluster):
    """The lookup of one late row waits for a lock, while the earlier ranges are checkpointed."""
    rows = 5 * ROWS
    db.create_table("bulk", "id int PRIMARY KEY, qty int, pad text")
    db.execute(f"""
        INSERT INTO bulk SELECT n, (n = {rows})::int, repeat(md5(n::text), 12)
        FROM generate_series(1, {rows}) n;
        ANALYZE bulk;
        CREATE VIEW gate AS SELECT id, qty FROM (VALUES (0, 0), (1, 1)) AS gates (id, qty)
        WHERE CASE WHEN id = 1 THEN pg_advisory_xact_lock_shared(1) IS NOT NULL ELSE true END""")
    db.create_table("result", "id int PRIMARY KEY, qty int")
    db.create_table("totals", "qty int PRIMARY KEY, total bigint")
    statements = copy_and_count(db)
    statements[1] = table(db, "gate", "id INT, qty INT", {"cache": "LRU", "lookup.async": "false"})

    db.execute("SELECT pg_advisory_lock(1)")
    eager = {"parallelism.default": 2, "execution.checkpointing.interval": "20 ms"}
    job = cluster.submit(statements, RESTARTS | eager)
    until(lambda: db.rows("SELECT FROM pg_locks WHERE NOT granted") or job.failures())
    assert 0 < until(lambda: db.value("SELECT count(*) FROM result") or job.failures()) < rows
    db.execute("DELETE FROM bulk WHERE id % 1000 = 1; UPDATE bulk SET qty = 0 WHERE id % 999 = 0")
    for _ in range(2):
        cluster.kill_task_manager(next(iter(cluster.task_managers)))
    db.execute("SELECT pg_advisory_unlock(1)")
    cluster.restore_task_managers()
    await_answers(job, db)
    assert job.get("/checkpoints")["counts"]["restored"] > 0


def test_a_table_with_no_key_gets_each_row_once(db, cluster):
    db.create_table("result", "id int, qty int")
    db.execute("CREATE SEQUENCE ids START 2")
    statements = [
        table(db, "items", ITEMS, {"source.binlog.change-log-mode": "ALL_AS_APPEND_ONLY"}),
        table(db, "result", "id INT, qty INT"),
        "INSERT INTO `result` SELECT * FROM items",
    ]
    insert = "INSERT INTO items SELECT nextval('ids'), 1 FROM generate_series(1, 10)"
    with writing(db, lambda _: insert):
        job = cluster.submit(statements, STREAM | RESTARTS)
        until(lambda: db.contents() or job.has_ended())
        await_checkpoints(job, 5)
        kill_a_task_manager(cluster, job)
        cluster.restore_task_managers()
        await_checkpoints(job, 2)
    await_rows(job, db, "TABLE items")
