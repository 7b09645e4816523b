"""What options of `read_odps` do, where no test of their own subject shows it."""

from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from checks import explained, ids_of, raises, wait_until
from database import LATEST, Stream
from test_option_effects_hologres import skipped

import tailrace as pf


def by_keys(odps, options):
    login = odps.login()
    keys = {"endpoint": login["endpoint"], "project": login["project"], "tableName": "t"}
    keys |= {"accessId": login["access_id"], "accessKey": login["access_key"]}
    return pf.read_generic("odps", schema="infer", options=keys | options)


def test_the_table_is_looked_for_in_the_project_and_under_the_key_id(odps):
    with raises(pf.NotFoundError, "elsewhere"):
        odps.scan(project="elsewhere")
    assert odps.requests[-1].path.endswith("/projects/elsewhere/tables/t")
    with raises(pf.AuthenticationError):
        odps.scan(access_id="made-up-id")


@pytest.mark.parametrize(
    ("use_arrow", "operation"), [(False, "download.read"), (True, "storage.read")]
)
def test_a_tunnel_endpoint_takes_the_rows_away_from_a_quotas_tunnel(odps, use_arrow, operation):
    odps.create_quota("mine")
    for endpoint in (None, odps.tunnel_endpoint):
        odps.scan(quota_name="mine", tunnel_endpoint=endpoint, use_arrow=use_arrow).collect()
    assert [sent.service for sent in odps.sent(operation)] == ["mine", "tunnel"]


def test_a_start_partition_overrides_the_options_of_a_bounded_read(odps):
    odps.create_partitioned("ds=1", "ds=2", "ds=3")
    bounded = {"max_partition_count": 1, "use_arrow": True, "dynamic_load_balance": True}
    frame = odps.scan("p", start_partition="ds=2", partition="ds=1", **bounded)
    assert skipped(frame) == {"partition", "maxPartitionCount", "useArrow", "dynamicLoadBalance"}
    with closing(Stream(frame)) as stream:
        assert sorted(stream.take(2)) == [("+I", 1, "2"), ("+I", 2, "3")]
    assert not odps.sent("storage.create")


@pytest.mark.parametrize(
    ("use_arrow", "operation", "encoding", "others"),
    [
        (False, "download.read", "deflate", {"compressCodec", "splitSize"}),
        (True, "storage.read", "ZSTD", {"compressAlgorithm"}),
    ],
)
def test_each_transport_obeys_its_own_options_and_skips_the_others(
    odps, use_arrow, operation, encoding, others
):
    both = {"compress_algorithm": "ZLIB", "compress_codec": "ZSTD", "split_size": "1kb"}
    frame = odps.scan(use_arrow=use_arrow, **both)
    assert skipped(frame) == others
    assert ids_of(frame) == list(range(100))
    assert {sent.headers["accept-encoding"] for sent in odps.sent(operation)} == {encoding}
    assert (len(odps.sent(operation)) > 1) == use_arrow


def test_a_new_partition_is_found_only_once_the_interval_has_passed(odps):
    def follow(table, seconds):
        odps.create_partitioned("ds=1", table=table)
        frame = odps.scan(table, start_partition="ds=1", subscribe_interval_in_sec=seconds)
        return closing(Stream(frame))

    def listings():
        return sum(sent.table.endswith("slow") for sent in odps.sent("partitions"))

    with follow("slow", 3600) as slow, follow("quick", 1) as quick:
        assert slow.take(1) == quick.take(1) == [("+I", 0, "1")]
        before = listings()
        assert before
        odps.write("quick", {"id": [1]}, partition="ds=2")
        assert quick.take(1) == [("+I", 1, "2")]
        assert listings() == before


def test_the_hours_without_a_reload_are_those_of_the_configured_zone(odps, db):
    odps.switches.download_sessions = None
    pf.config.set("table.local-time-zone", "Asia/Tokyo")
    odps.create_table("d", {"qty": [10], "tier": ["old"]})
    facts = db.read(**LATEST)
    for name, offset in [("in_tokyo", 9), ("in_utc", 0)]:
        start = datetime.now(UTC) + timedelta(hours=offset - 1)
        hours = f"{start:%F %H:%M} -> {start + timedelta(hours=2):%F %H:%M}"
        dimension = odps.scan("d", cache_ttl_ms=20, cache_reload_time_blacklist=hours)
        facts = facts.join_asof(dimension.rename({"tier": name}), by="qty")
    stream = db.open(facts)

    def tiers():
        db.execute("INSERT INTO items SELECT max(id) + 1, 10 FROM items")
        return stream.take(1)[0][-2:]

    for tier in ("new", "newer"):
        odps.write("d", {"qty": [10], "tier": [tier]}, overwrite=True)
        wait_until(lambda tier=tier: tiers() == ("old", tier))


def test_a_request_is_retried_as_often_as_told_and_ever_later(odps):
    frame = by_keys(odps, {"retryTimes": 2, "sleepMillis": 600})
    odps.faults.fail("download.create", "InternalServerError", times=None)
    with raises(pf.ConnectionFailedError, "retryTimes"):
        frame.collect()
    attempts = odps.sent("download.create")
    first, second = (later.started - earlier.started for earlier, later in pairwise(attempts))
    assert first >= 0.6
    assert second >= 1.2


def test_a_quota_is_skipped_beside_a_tunnel_endpoint(odps):
    odps.create_quota("mine")
    frame = odps.scan(quota_name="mine", tunnel_endpoint=odps.tunnel_endpoint)
    assert "skipped: quotaName" in explained(frame)
    assert len(ids_of(frame)) == 100
    assert "quotaName" not in odps.sent("download.read")[-1].query


def test_the_cache_is_skipped_in_a_scan(odps):
    frame = odps.scan(cache_size=5000)
    assert "skipped: cacheSize" in explained(frame)
    assert "skipped" not in explained(pf.from_dict({"id": [1]}).join_asof(frame, by="id"))
