"""MaxCompute as an endless source of partitions, and as the dimension of a join."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from checks import raises, rows_of, wait_until
from database import Stream

import tailrace as pf


def follow(odps, start, **options):
    frame = odps.scan("p", start_partition=start, subscribe_interval_in_sec=1, **options)
    return closing(Stream(frame))


def ids(stream, count):
    return sorted(change[1] for change in stream.take(count))


def test_every_partition_from_the_start_on_is_read_once_wherever_it_sorts(odps):
    odps.create_partitioned("ds=1,hh=9", "ds=2,hh=8", "ds=2,hh=9", "ds=4,hh=0")
    odps.add_partition("p", "ds=5,hh=0")
    with follow(odps, [("ds", 2), ("hh", 9)], max_partition_count=1) as stream:
        assert ids(stream, 2) == [2, 3]
        odps.write("p", {"id": [10]}, partition="ds=2,hh=10")  # Earlier, but only as text.
        odps.write("p", {"id": [11]}, partition="ds=3,hh=0")  # Earlier than one that was read.
        odps.write("p", {"id": [12]}, partition="ds=5,hh=0")  # Was empty.
        odps.write("p", {"id": [-1]}, partition="ds=1,hh=0")
        assert ids(stream, 3) == [10, 11, 12]
        odps.drop_partition("p", "ds=4,hh=0")
        odps.write("p", {"id": [13]}, partition="ds=6,hh=0")
        assert ids(stream, 1) == [13]


def test_an_integer_level_is_compared_as_a_number_alone(odps):
    hours = [-1, 2, 9, 10, 100]
    odps.create_table("p", {"id": hours, "hh": hours}, partitioned_by="hh")
    with follow(odps, "hh=10") as stream:
        assert ids(stream, 2) == [10, 100]
    assert {sent.partition for sent in odps.sent("download.create")} == {"hh=10", "hh=100"}
    with raises(ValueError, "'hh'", "bigint", "'ten'"):
        odps.scan("p", start_partition="hh=ten").take(1)


def test_a_partition_that_is_filled_as_its_session_opens_is_read_once(odps, background):
    odps.create_table("p", types={"id": "bigint", "ds": "string"}, partitioned_by="ds")
    odps.add_partition("p", "ds=1")
    frame = odps.scan("p", start_partition="ds=1", subscribe_interval_in_sec=1)
    with odps.faults.hold("download.create") as hold:
        taken = background(frame.take, 2)
        hold.wait()
        odps.write("p", {"id": [1]}, partition="ds=1")
    wait_until(lambda: odps.sent("download.read"))
    odps.write("p", {"id": [2]}, partition="ds=2")
    assert [row["id"] for row in taken.result()] == [1, 2]


@pytest.mark.parametrize("operation", ["partition", "download.create"])
def test_a_partition_that_is_dropped_unread_is_logged(odps, background, caplog, operation):
    odps.create_partitioned("ds=1", "ds=2")
    frame = odps.scan("p", start_partition="ds=1", subscribe_interval_in_sec=1)
    with odps.faults.hold(operation, where=lambda sent: "1" in sent.partition) as hold:
        taken = background(frame.take, 1)
        hold.wait()
        odps.drop_partition("p", "ds=1")
    assert taken.result()[0]["id"] == 1
    wait_until(lambda: "partition ds=1 was dropped" in caplog.text)


def test_a_partition_that_changes_after_it_was_read_is_an_error(odps):
    odps.create_partitioned("ds=1")
    with follow(odps, "ds=0") as stream:
        stream.take(1)
        odps.write("p", {"id": [5]}, partition="ds=1")
        stream.fails(pf.ContinuityError, "partition ds=1", "start_partition", "SKIP")


def test_skip_logs_such_a_partition_once_and_goes_on(odps, caplog):
    odps.create_partitioned("ds=1")
    with follow(odps, ("ds", 1), modified_table_operation="SKIP") as stream:
        stream.take(1)
        odps.write("p", {"id": [5]}, partition="ds=1", overwrite=True)
        odps.write("p", {"id": [6]}, partition="ds=2")
        assert ids(stream, 1) == [6]
    assert caplog.text.count("partition ds=1 has changed") == 1


def test_an_endless_read_cannot_be_collected_or_skip_a_level(odps):
    odps.create_partitioned("ds=1,hh=1")
    with pytest.raises((ValueError, pf.Error), match="take"):
        odps.scan("p", start_partition="ds=1").collect()
    with raises(ValueError, "'ds' first"):
        odps.scan("p", start_partition="hh=1").take(1)
    with raises(ValueError, "dimension", "start_partition"):
        look_up(pf.from_dict({"id": [1]}), odps.scan("p", start_partition="ds=1"))


def look_up(facts, dimension):
    return facts.join_asof(dimension, on=pf.proctime(), by="id", how="left")


def test_a_lookup_loads_the_table_once_and_refuses_a_large_one(odps):
    facts = pf.from_dict({"id": [3, 3, 500]})
    assert rows_of(look_up(facts, odps.scan())) == [(3, "row 3"), (3, "row 3"), (500, None)]
    assert len(odps.sent("download.create")) == 1
    with raises(pf.Error, "cache_size"):
        look_up(facts, odps.scan(cache_size=99)).collect()


def test_a_load_is_retried_as_often_as_told(odps):
    facts = pf.from_dict({"id": [3]})
    odps.faults.fail("download.read", "TableModified")
    assert rows_of(look_up(facts, odps.scan(max_load_retries=1))) == [(3, "row 3")]
    odps.faults.fail("download.read", "TableModified")
    with raises(pf.ContinuityError, "TableModified"):
        look_up(facts, odps.scan(max_load_retries=0, modified_table_operation="SKIP")).collect()


@pytest.mark.parametrize("blacklisted", [False, True])
def test_a_reload_finds_the_newest_partition_unless_it_is_blacklisted(db, odps, blacklisted):
    odps.create_table("d", {"id": [1], "tier": ["old"], "ds": ["1"]}, partitioned_by="ds")
    start = datetime.now(UTC) + timedelta(hours=-1 if blacklisted else 1)
    dimension = odps.scan(
        "d",
        columns=["id", "tier"],
        partition="max_pt()",
        cache_ttl_ms=50,
        cache_reload_time_blacklist=f"{start:%H:%M} -> {start + timedelta(hours=2):%H:%M}",
    )
    stream = db.open(look_up(db.read(binlog_change_log_mode="ALL_AS_APPEND_ONLY"), dimension))

    def tier():
        db.execute("DELETE FROM items; INSERT INTO items VALUES (1, 10)")
        return stream.take(2)[-1][-1]

    assert stream.take(1)[0][-1] == "old"
    odps.write("d", {"id": [1], "tier": ["new"]}, partition="ds=2")
    if blacklisted:
        end = datetime.now(UTC) + timedelta(seconds=0.5)
        wait_until(lambda: tier() != "old" or datetime.now(UTC) > end)
        assert len(odps.sent("download.create")) == 1
    else:
        wait_until(lambda: tier() == "new")
