"""A job that reads Hologres is killed, and goes on from its checkpoint."""

import random
import re
from contextlib import ExitStack, closing
from datetime import timedelta

import pytest
from checks import bag, wait_until
from crashing import Program
from database import LATEST
from proxy import Proxy
from test_hologres_binlog_failures import BREAKS, outlive
from test_hologres_partitions import DAYS, DYNAMIC, STATIC, add_partition, create_logs, insert
from warehouse import SCAN

# A count shows a row that is stale, lost or doubled, where a copy by key would hide the last.
COUNT = """
    for key, value in settings.items():
        pf.config.set(key, value)
    rows = pf.read_hologres(table_name=table, schema="infer", **login, **options)
    ids = pf.col("id").cast(pf.DataType.int64())
    counts = rows.group_by(by).agg(n=ids.count, total=ids.sum)
    counts.write_hologres(table_name="result", **login)
"""


class Counter(Program):
    """Counts a table's rows by one column, into `result`."""

    def __init__(self, folder, holo, table, **options):
        by, key = ("ds", "text") if table == "logs" else ("qty", "int")
        holo.create_table("result", f"{by} {key} PRIMARY KEY, n bigint, total bigint")
        values = {"table": table, "by": by, "options": options, "settings": {}}
        super().__init__(folder, COUNT, login=holo.login, **values)
        self.holo = holo
        self.query = f"SELECT {by}, count(*), sum(id) FROM {table} WHERE {{}} GROUP BY 1"

    def shows(self, rows):
        self.wait_until(lambda: bag(self.holo.contents()) == bag(rows))
        return self

    def catches_up(self, condition="true"):
        return self.shows(self.holo.rows(self.query.format(condition)))


@pytest.fixture
def counter(tmp_path, holo):
    with ExitStack() as stack:
        yield lambda table, **options: stack.enter_context(
            Counter(tmp_path, holo, table, **options)
        )


def scanned_shards(holo):
    return [int(re.search(r"hg_shard_id in \((\d+)\)", one.text)[1]) for one in holo.sent(SCAN)]


def test_a_snapshot_goes_on_with_the_shards_that_it_had_not_finished(holo, counter):
    holo.create_spread()
    job = counter("spread")
    with holo.faults.hold(SCAN, skip=2):
        job.start(threads=1).catches_up("hg_shard_id < 2").kill()
    holo.execute("DELETE FROM spread WHERE id % 3 = 0")
    holo.execute("UPDATE spread SET qty = qty + 1, id = id + 1000 WHERE id % 3 = 1")
    before = len(scanned_shards(holo))
    job.start(threads=3).catches_up()
    assert sorted(scanned_shards(holo)[before:]) == [2, 3]


def test_a_shard_that_is_half_delivered_is_in_no_checkpoint(holo, tmp_path):
    holo.switches.arrow_batch_rows = 1
    holo.create_spread(2000, shard_count=1)
    holo.create_table("result", "qty int PRIMARY KEY, n bigint")
    script = """
        pf.config.set("execution.checkpointing.interval", "10ms")
        options = {"schema": "infer", "binlog": False, "retry_count": 0, **login}
        rows = pf.read_hologres(table_name="spread", **options)
        rows.group_by("qty").agg(n=pf.col("id").count).write_hologres(table_name="result", **login)
    """
    cut = holo.faults.cut("arrow", skip=1900)
    with Program(tmp_path, script, login=holo.login) as job:
        job.run()
        assert "last checkpoint" in job.errors()
    assert cut.hits == 1
    assert holo.contents() == [(qty, 200) for qty in range(10)]


def test_a_scan_goes_on_with_the_shards_that_it_had_not_finished(holo, tmp_path):
    ids = holo.create_spread()
    holo.create_table("result", "id int PRIMARY KEY, qty int")
    script = """
        rows = pf.read_hologres(table_name="spread", schema="infer", binlog=False, **login)
        rows.write_hologres(table_name="result", **login)
    """
    first = holo.rows("SELECT * FROM spread WHERE hg_shard_id < 3 ORDER BY 1")
    with Program(tmp_path, script, login=holo.login) as job:
        with holo.faults.hold(SCAN, skip=3):
            job.start(threads=1).wait_until(lambda: holo.contents() == first)
            job.kill()
        before = len(scanned_shards(holo))
        job.run(threads=4)
    assert scanned_shards(holo)[before:] == [3]
    assert [row[0] for row in holo.contents()] == ids


@pytest.mark.parametrize("mode", ["ALL", "UPSERT"])
def test_kills_amid_writes_lose_and_double_nothing(holo, counter, mode):
    holo.create_spread(200)
    job = counter("spread", binlog_change_log_mode=mode, binlog_batch_size=7)
    dice = random.Random(mode)
    for run, threads in enumerate([1, 4, 2]):
        job.start(threads=threads).catches_up()
        for step in range(dice.randint(2, 6)):
            holo.execute(f"UPDATE spread SET qty = (qty + id) % 10 WHERE id % 5 = {step % 5}")
            holo.execute(f"DELETE FROM spread WHERE id % 50 = {dice.randrange(50)}")
        job.kill()
        holo.execute(f"INSERT INTO spread VALUES ({1000 + run}, 3)")
    job.start(threads=3).catches_up()
    assert len(scanned_shards(holo)) == 4


def test_a_shard_that_has_yet_to_deliver_a_row_keeps_its_own_position(holo, counter):
    holo.create_spread(40, shard_count=2)
    job = counter("spread", **LATEST).start()
    job.wait_until(lambda: len(holo.subscriptions()) == 2)
    holo.execute("INSERT INTO spread VALUES (100, 0)")
    for _ in range(50):  # One shard's positions run far ahead of the other's.
        holo.execute("UPDATE spread SET qty = qty + 1 WHERE id = 100")
    job.catches_up("id >= 100").kill()
    holo.execute("INSERT INTO spread SELECT n, 1 FROM generate_series(101, 110) n")
    assert holo.shards_of("spread", "id > 100") == {0, 1}
    job.start(threads=1).catches_up("id >= 100")


def test_changes_that_expired_while_the_job_was_down_are_an_error(holo, sandbox, counter):
    holo.execute("ALTER TABLE items SET (binlog_ttl = 2)")
    job = counter("items").start().catches_up()
    job.kill()
    holo.execute("INSERT INTO items VALUES (2, 20)")
    outlive(holo, sandbox, seconds=2)
    holo.execute("INSERT INTO items VALUES (3, 30)")
    job.fails("ContinuityError", "items", "expired", "retire")
    assert holo.contents() == [(10, 1, 1)]


def test_a_closed_partition_whose_binlog_expired_whole_is_an_error(holo, sandbox, counter):
    create_logs(holo, DAYS[:1], binlog_ttl=3)
    job = counter("logs", **DYNAMIC).start().catches_up()
    job.kill()
    insert(holo, 2, DAYS[0])
    outlive(holo, sandbox, seconds=3, table="logs")
    job.fails("ContinuityError", f"logs_{DAYS[0]}", "expired")


@pytest.mark.parametrize(
    ("sql", "fact"),
    [*BREAKS.values(), ("ALTER TABLE items DROP qty, ADD qty int", "replaced or retyped")],
    ids=[*BREAKS, "column replaced"],
)
def test_a_table_that_broke_while_the_job_was_down_gives_no_row(holo, counter, sql, fact):
    job = counter("items").start().catches_up()
    job.kill()
    holo.execute(sql)
    holo.execute("INSERT INTO items VALUES (2, 20)")
    job.fails("items", fact, "retire")
    assert holo.contents() == [(10, 1, 1)]


def test_a_binlog_that_was_off_meanwhile_is_an_error_though_the_table_was_altered(holo, counter):
    job = counter("items").start().catches_up()
    job.kill()
    holo.execute("ALTER TABLE items SET (binlog_level = 'none')")
    holo.execute("INSERT INTO items VALUES (2, 20)")
    holo.execute("ALTER TABLE items SET (binlog_level = 'replica', binlog_ttl = 3600)")
    holo.execute("INSERT INTO items VALUES (3, 30)")
    job.fails("ContinuityError", "items", "turned off", "source.binlog.assume-stayed-on")
    job.values["options"] = {"extra_options": {"source.binlog.assume-stayed-on": True}}
    job.start().catches_up("id <> 2")


def test_one_alteration_meanwhile_is_no_error(holo, counter):
    job = counter("items").start().catches_up()
    job.kill()
    holo.execute("ALTER TABLE items ADD note text")
    holo.execute("INSERT INTO items VALUES (2, 20)")
    job.start().catches_up()


def test_a_dead_runs_last_write_is_awaited(holo, counter):
    job = counter("items").start().catches_up()
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with (blocker := holo.connect()).transaction():
        blocker.execute("UPDATE result SET n = n")
        holo.execute("INSERT INTO items VALUES (2, 10)")
        [dead] = job.wait_until(lambda: holo.column(waiting))
        job.kill()
        holo.execute("INSERT INTO items VALUES (3, 10)")
        job.start().wait_until(lambda: f"process {dead}" in job.errors())
        assert holo.column(waiting) == [dead]
    job.catches_up()


def test_so_is_a_write_that_lost_its_connection_with_no_checkpoints(holo, caplog):
    holo.create_table("result", "id int PRIMARY KEY, qty int", (1, 0))
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with closing(Proxy(holo.server)) as proxy:
        with (blocker := holo.connect()).transaction():
            blocker.execute("UPDATE result SET qty = qty")
            job = holo.write(holo.read(), endpoint=proxy.endpoint)
            [lost] = wait_until(lambda: holo.column(waiting))
            proxy.cut()
            wait_until(lambda: f"process {lost}" in caplog.text)
            assert holo.column(waiting) == [lost]
        holo.execute("UPDATE items SET qty = 11")
        holo.wait_for_rows(job, [(1, 11)])


@pytest.mark.parametrize(
    ("sql", "setting"),
    [("TRUNCATE", "tailrace.on-truncate"), ("DROP TABLE", "tailrace.on-dropped-partition")],
)
def test_the_setting_that_an_error_names_gets_the_job_past_it(holo, counter, sql, setting):
    create_logs(holo)
    job = counter("logs").start().catches_up()
    job.kill()
    holo.execute(f"{sql} logs_{DAYS[0]}")
    job.fails(setting)
    job.values["settings"] = {setting: "ignore"}
    insert(holo, 4, DAYS[1])
    job.start().shows([(DAYS[0], 1, 1), (DAYS[1], 2, 6), (DAYS[2], 1, 3)])
    job.wait_until(lambda: setting in job.errors())


@pytest.mark.parametrize(
    ("first", "later"),
    [({}, DYNAMIC), (DYNAMIC, {}), (DYNAMIC, DYNAMIC), (STATIC, STATIC)],
    ids=["to dynamic", "from dynamic", "dynamic", "static"],
)
def test_partitions_go_on_and_new_ones_are_found(holo, counter, first, later):
    create_logs(holo)
    job = counter("logs", **first).start()
    insert(holo, 4, DAYS[0])
    job.catches_up().kill()
    holo.execute(f"DELETE FROM logs_{DAYS[1]}")
    add_partition(holo, "20200104")
    insert(holo, 5, "20200104")
    insert(holo, 6, DAYS[0])
    job.values["options"] = later
    job.start(threads=1).catches_up("id <> 5" if later == STATIC else "true")


def test_a_later_start_time_does_not_hide_a_partition_that_was_made_meanwhile(holo, tmp_path):
    create_logs(holo, DAYS[:1])
    holo.create_table("result", "id int PRIMARY KEY, ds text")
    script = """
        from datetime import datetime
        start = datetime.fromisoformat(start)
        rows = pf.read_hologres(table_name="logs", schema="infer", start_time=start, **login)
        rows.write_hologres(table_name="result", **login)
    """
    now = holo.now().replace(microsecond=0)
    with Program(tmp_path, script, login=holo.login, start=str(now - timedelta(hours=1))) as job:
        job.start().wait_until(holo.contents)
        job.kill()
        add_partition(holo, "new")
        insert(holo, 2, "new")
        job.values["start"] = str(now + timedelta(hours=1))
        job.start().wait_until(lambda: holo.contents() == [(1, DAYS[0]), (2, "new")])


def test_a_partition_whose_first_rows_expired_unseen_is_read_by_a_snapshot(holo, sandbox, counter):
    create_logs(holo, [], binlog_ttl=1)
    job = counter("logs").start()
    wait_until(lambda: len(holo.sent("hg_table_properties")) > 12)  # It is following the table.
    job.kill()
    add_partition(holo, "new")
    insert(holo, 1, "new")
    outlive(holo, sandbox, seconds=2, table="logs")
    holo.execute("ALTER TABLE logs_new SET (binlog_ttl = 2)")
    job.start().catches_up()
