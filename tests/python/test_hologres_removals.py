"""Truncated tables and dropped partitions, in a job that asks to pass over them; and the lag."""

import pytest
from checks import wait_until
from database import LATEST
from test_hologres_partitions import DAYS, DYNAMIC, add_partition, create_logs, followed, insert
from warehouse import EARLIEST, FOLLOW, SCAN

import tailrace as pf

TRUNCATES = "source.ignored_truncates"
DROPS = "source.ignored_dropped_partitions"

orphans = pytest.mark.parametrize("orphaned_streams", ["fail", "idle"])


@pytest.fixture
def ignores_truncates():
    pf.config.set("tailrace.on-truncate", "ignore")


@pytest.fixture
def ignores_drops():
    pf.config.set("tailrace.on-dropped-partition", "ignore")


def copy_logs(holo, **options):
    """A job that keeps `result` equal to `logs`, and has caught up."""
    holo.create_table("result", "id int PRIMARY KEY, ds text")
    job = holo.write(holo.read("logs", **options))
    holo.wait_for_rows(job, "SELECT * FROM logs")
    return job


def wait_for_count(job, name, count):
    wait_until(lambda: job.metrics().get(name, 0) == count)


@orphans
@pytest.mark.usefixtures("ignores_truncates")
def test_a_truncated_table_is_followed_from_its_first_new_row(holo, orphaned_streams, caplog):
    holo.switches.orphaned_streams = orphaned_streams
    holo.create_spread(20)
    holo.create_table("result", "id int PRIMARY KEY, qty int")
    job = holo.write(holo.read("spread"))
    kept = []
    for count in (1, 2):
        holo.wait_for_rows(job, kept := kept + holo.contents("spread"))
        holo.execute("TRUNCATE spread")
        holo.execute(
            f"INSERT INTO spread SELECT {100 * count} + n, n FROM generate_series(1, 20) n"
        )
        wait_for_count(job, TRUNCATES, count)
    holo.wait_for_rows(job, kept + holo.contents("spread"))
    assert job.metrics()["sink.rows_received"] == 60
    assert caplog.text.count("tailrace.on-truncate") == 2


@pytest.mark.usefixtures("ignores_truncates")
def test_a_table_that_is_truncated_during_its_snapshot_gives_each_new_row_once(holo):
    holo.create_spread()
    with holo.faults.hold(SCAN, times=None) as hold:
        stream = holo.open(holo.read("spread"))
        hold.wait()
        holo.execute("TRUNCATE spread")
        holo.execute("INSERT INTO spread SELECT n, n FROM generate_series(201, 220) n")
    holo.assert_exact(stream, "spread")


@pytest.mark.usefixtures("ignores_truncates")
def test_a_closed_partition_that_is_truncated_is_read_from_its_start(holo):
    create_logs(holo)
    for key in range(10, 20):
        insert(holo, key, DAYS[0])
    stream = holo.open(holo.read("logs", **DYNAMIC, **LATEST))
    holo.execute(f"TRUNCATE logs_{DAYS[0]}")
    assert [insert(holo, 4, DAYS[0])] == stream.take(1)
    assert [insert(holo, 5, DAYS[0])] == stream.take(1)


@pytest.mark.usefixtures("ignores_truncates", "ignores_drops")
@pytest.mark.parametrize(
    ("sql", "error", "fact"),
    [
        ("ALTER TABLE items SET (shard_count = 3)", pf.ContinuityError, "shard count"),
        ("DROP TABLE items", pf.SchemaError, "dropped"),
    ],
)
def test_nothing_else_is_passed_over(holo, sql, error, fact):
    stream = holo.follow_live()
    holo.execute(sql)
    assert stream.fails(error, "items", fact) == []


@orphans
@pytest.mark.usefixtures("ignores_drops")
@pytest.mark.parametrize("sql", ["DROP TABLE", "ALTER TABLE logs DETACH PARTITION"])
def test_a_dropped_partition_keeps_its_rows_and_is_let_go(holo, sql, orphaned_streams, caplog):
    holo.switches.orphaned_streams = orphaned_streams
    create_logs(holo)
    job = copy_logs(holo)
    wait_until(lambda: followed(holo) == set(DAYS))
    holo.execute(f"{sql} logs_{DAYS[1]}")
    wait_for_count(job, DROPS, 1)
    wait_until(lambda: followed(holo) == {DAYS[0], DAYS[2]})
    holo.execute(f"DROP TABLE IF EXISTS logs_{DAYS[1]}")
    add_partition(holo, DAYS[1])
    insert(holo, 4, DAYS[1])
    holo.wait_for_rows(job, [*enumerate(DAYS, 1), (4, DAYS[1])])
    assert caplog.text.count("tailrace.on-dropped-partition") == 1


@pytest.mark.usefixtures("ignores_drops")
def test_a_closed_partition_may_be_dropped(holo):
    create_logs(holo)
    job = copy_logs(holo, **DYNAMIC)
    holo.execute(f"DROP TABLE logs_{DAYS[0]}")
    wait_for_count(job, DROPS, 1)
    insert(holo, 4, DAYS[1])
    holo.wait_for_rows(job, [*enumerate(DAYS, 1), (4, DAYS[1])])


@pytest.mark.usefixtures("ignores_drops")
def test_a_partition_may_be_dropped_during_the_snapshot(holo):
    create_logs(holo)
    with holo.faults.hold(SCAN, times=None) as hold:
        stream = holo.open(holo.read("logs"))
        hold.wait()
        holo.execute(f"DROP TABLE logs_{DAYS[1]}")
    assert sorted(stream.take(2)) == [("+I", 1, DAYS[0]), ("+I", 3, DAYS[2])]
    assert [insert(holo, 4, DAYS[0])] == stream.take(1)


@pytest.mark.usefixtures("ignores_drops")
def test_a_renamed_partition_is_not_taken_for_a_dropped_one_and_a_new_one(holo):
    create_logs(holo)
    stream = holo.follow("logs")
    holo.execute(f"ALTER TABLE logs_{DAYS[0]} RENAME TO logs_first")
    assert stream.fails(pf.SchemaError, "renamed", "logs_first") == []


def test_the_lag_is_that_of_the_shard_furthest_behind(holo):
    holo.create_spread()
    holo.create_table("result", "id int PRIMARY KEY, qty int")
    busy = holo.faults.fail_statements(
        f"{FOLLOW}.*\"parallel_index\" '2'", "53000", "Resource busy", times=None
    )
    job = holo.write(holo.read("spread", retry_count=1000, **EARLIEST))
    wait_until(lambda: job.metrics().get("source.lag_ms", 0) > 1000)
    busy.disarm()
    holo.wait_for_rows(job, "SELECT * FROM spread")
    wait_until(lambda: job.metrics()["source.lag_ms"] < 500)
