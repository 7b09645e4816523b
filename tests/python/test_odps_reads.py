"""Bounded reads of MaxCompute: logging in, partitions, the Tunnel and the Storage API."""

import inspect
import re

import pytest
from checks import ids_of, raises, rows_of, wait_until
from lake import Lake, numbered

import tailrace as pf
from tailrace.sandbox.maxcompute import MaxComputeSandbox

ID = {"id": pf.DataType.int64()}
NOWHERE = {"endpoint": "http://127.0.0.1:1/api", "project": "p", "table_name": "t"}
KEYS = {"access_id": "made-up-id", "access_key": "made-up-key"}


def indexes_read(odps):
    return [int(sent.query["split_index"]) for sent in odps.sent("storage.read")]


def test_secret_references_are_resolved(odps, monkeypatch):
    login = odps.login()
    monkeypatch.setenv("TAILRACE_SECRET_AK_ID", login["access_id"])
    monkeypatch.setenv("TAILRACE_SECRET_AK_SECRET", login["access_key"])
    odps.create_table(
        "events", {"id": [7], "payload": ["x"], "ds": ["20260428"]}, partitioned_by="ds"
    )
    frame = pf.read_odps(
        login["endpoint"],
        schema={"id": pf.DataType.int64(), "payload": pf.DataType.string()},
        project=login["project"],
        table_name="events",
        access_id="${secret_values.ak_id}",
        access_key="${secret_values.ak_secret}",
        partition="ds=20260428",
    )
    assert rows_of(frame) == [(7, "x")]


@pytest.mark.parametrize(
    ("accepted", "with_region", "last"),
    [("v2", False, "v2"), ("v4", True, "v4"), ("v2", True, "v2")],
)
def test_a_region_signs_with_v4_unless_that_is_refused(odps, accepted, with_region, last):
    odps.switches.signatures = accepted
    assert len(ids_of(odps.scan(region=odps.region if with_region else None))) == 100
    assert odps.sent("table")[-1].signature == last


def test_a_temporary_key_works_until_it_expires(odps):
    login = odps.temporary_login()
    frame = odps.scan(**login)
    assert len(ids_of(frame)) == 100
    odps.revoke(login["access_id"])
    with raises(pf.AuthenticationError) as caught:
        frame.collect()
    assert login["security_token"] not in str(caught.value)


def test_a_key_shows_nowhere_even_if_the_service_repeats_it(odps, capsys):
    key = odps.login()["access_key"]
    frame = odps.scan()
    odps.faults.fail("download.create", "NoPermission", f"The key {key} may not.")
    with raises(pf.PermissionDeniedError, "***", "Download") as caught:
        frame.collect()
    frame.explain()
    assert key not in str(caught.value) + repr(frame) + capsys.readouterr().out
    with raises(pf.AuthenticationError, "access_key"):
        odps.scan(access_key="wrong")


def test_tls_is_verified(monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    with MaxComputeSandbox(tls=True) as sandbox:
        sandbox.create_table("t", numbered(40_000))
        with raises(pf.AuthenticationError, "certificate", "SSL_CERT_FILE"):
            Lake(sandbox).scan()
        monkeypatch.setenv("SSL_CERT_FILE", str(sandbox.root_certificate))
        Lake(sandbox).save(Lake(sandbox).scan(compress_algorithm="RAW"), compress_algorithm="RAW")
        assert Lake(sandbox).stored_ids() == sorted([*range(40_000)] * 2)


@pytest.mark.parametrize("use_arrow", [False, True])
def test_schema_name_picks_the_table(odps, use_arrow):
    odps.create_table("sales.t", numbered(2, first=500))
    assert ids_of(odps.scan(schema_name="sales", use_arrow=use_arrow)) == [500, 501]


def test_a_quota_routes_the_data_and_a_tunnel_endpoint_wins(odps):
    odps.create_quota("mine")
    odps.scan(quota_name="mine").collect()
    assert odps.sent("download.read")[-1].service == "mine"
    routes = len(odps.sent("route"))
    odps.scan(tunnel_endpoint=odps.tunnel_endpoint).collect()
    assert odps.sent("download.read")[-1].service == "tunnel"
    assert len(odps.sent("route")) == routes


def test_what_is_missing_is_named(odps):
    with raises(pf.NotFoundError, ".nothing", "request id", "table_name"):
        odps.scan("nothing")
    with raises(pf.SchemaError, "'nam'", "Did you mean 'name'"):
        odps.scan(schema={"nam": pf.DataType.string()}).collect()
    odps.create_table("v", numbered(0), kind="VIRTUAL_VIEW")
    with raises(pf.UnsupportedError, "is a view"):
        odps.scan("v")


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        ({"schema": None}, "schema is required"),
        ({"access_key": ""}, "access_key"),
        ({"endpoint": "localhost:80"}, "endpoint"),
        ({"endpoint": "http://me:hidden@localhost/api"}, "no user"),
        ({"compress_algorithm": "GZIP"}, "SNAPPY"),
        ({"compress_codec": "GZIP"}, "LZ4_FRAME"),
        ({"split_size": "much"}, "split_size"),
        ({"cache": "LRU"}, "ALL"),
        ({"max_partition_count": 0}, "max_partition_count"),
        ({"cache_reload_time_blacklist": "25:00 -> 01:00"}, "23:00 -> 01:00"),
        ({"partition": " "}, "cannot be empty"),
        ({"partition": "ds"}, "needs a value"),
        ({"partition": "ds=1,ds=2"}, "each column once"),
        ({"partition": ("ds", "1,hh=2")}, "cannot be empty or hold"),
        ({"partition": ("ds", None)}, "tuples"),
        ({"partition": []}, "empty"),
        ({"start_partition": "ds=2026*"}, "wildcard"),
    ],
)
def test_a_bad_argument_is_refused_with_no_connection(options, fact):
    with raises(ValueError, fact) as caught:
        pf.read_odps(**NOWHERE | KEYS | {"schema": ID} | options)
    assert "hidden" not in str(caught.value)


@pytest.mark.parametrize("options", [{"table_name": "t/../u"}, {"access_id": "a\r\nX-Other: b"}])
def test_names_stay_out_of_paths_and_headers(odps, options):
    with pytest.raises(ValueError, match=r"plain name|line break"):
        odps.scan(**options)
    assert not odps.requests


def test_the_keywords_default_as_the_options_do():
    for function, declared in [
        (pf.read_odps, pf._native.read_odps_options()),
        (pf.DataFrame.write_odps, pf._native.write_odps_options()),
    ]:
        parameters = inspect.signature(function).parameters
        for option in filter(lambda one: one.keyword and one.fallback, declared):
            assert str(parameters[option.keyword].default).lower() == option.fallback.lower()


def test_explain_shows_what_has_no_effect(capsys):
    options = {
        "start_partition": "ds=1",
        "partition": "ds=2",
        "use_arrow": True,
        "split_size": "1gb",
    }
    pf.read_odps(**NOWHERE | KEYS, schema=ID, **options).explain()
    skipped = re.findall(r"skipped: (\w+)", capsys.readouterr().out)
    assert skipped == ["partition", "useArrow", "splitSize"]


@pytest.mark.parametrize(
    ("algorithm", "encoding"), [("RAW", None), ("ZLIB", "deflate"), ("SNAPPY", "x-snappy-framed")]
)
def test_each_compression_is_asked_for_and_undone(odps, algorithm, encoding):
    rows = numbered(20_000).set_column(1, "name", [[f"{n:060}" for n in range(20_000)]])
    odps.create_table("big", rows)
    assert odps.scan("big", compress_algorithm=algorithm).to_arrow().sort_by("id") == rows
    assert odps.sent("download.read")[0].headers.get("accept-encoding") == encoding


def test_only_the_columns_that_are_used_travel(odps):
    assert odps.scan(columns=["name"]).to_arrow().column_names == ["name"]
    assert odps.sent("download.read")[0].query["columns"] == "name"
    upper = odps.scan(schema={"NAME": pf.DataType.string(), "Id": pf.DataType.int32()})
    assert rows_of(upper)[0] == ("row 0", 0)


def test_a_limit_shortens_the_download(odps):
    odps.create_partitioned("ds=1", "ds=2", "ds=3")
    assert len(odps.scan("p").limit(2).collect()) == 2
    assert len(odps.sent("download.create")) == 2
    assert len(odps.scan().limit(7).collect()) == 7
    assert odps.sent("download.read")[-1].query["rowrange"] == "(0,7)"


@pytest.mark.parametrize(
    ("requests", "balanced", "splits"), [(32, False, 4), (3, False, 3), (3, True, 12)]
)
def test_one_thread_reads_many_ranges_of_one_session_at_once(odps, requests, balanced, splits):
    odps.create_table("big", numbered(70_000).select(["id"]))
    odps.switches.bytes_per_second = 500_000
    pf.config.set("parallelism.default", 1).set("tailrace.max-concurrent-requests", requests)
    assert ids_of(odps.scan("big", dynamic_load_balance=balanced)) == list(range(70_000))
    assert (len(odps.sent("download.create")), len(odps.sent("download.read"))) == (1, splits)
    assert odps.peak_slots >= 3
    assert odps.peak_slots <= requests + 1  # One may have been answered, and not yet released.


@pytest.mark.parametrize("use_arrow", [False, True])
def test_a_session_that_is_not_ready_is_waited_for(odps, use_arrow):
    odps.switches.pending_polls = 2
    assert len(ids_of(odps.scan(use_arrow=use_arrow))) == 100
    assert odps.sent("storage.reload" if use_arrow else "download.reload")


@pytest.mark.parametrize("use_arrow", [False, True])
def test_an_empty_table_has_no_rows(odps, use_arrow):
    odps.create_table("empty", numbered(0))
    assert odps.scan("empty", use_arrow=use_arrow).collect() == []


HOURS = ["ds=0901,hh=08", "ds=0901,hh=09", "ds=0902,hh=08", "ds=1001,hh=08", "ds=1001,hh=10"]


@pytest.mark.parametrize("use_arrow", [False, True])
def test_partitions_are_chosen_in_every_form(odps, use_arrow):
    odps.create_partitioned(*HOURS)
    odps.switches.page_size = 2
    for partition, ids in [
        (None, [0, 1, 2, 3, 4]),
        ("ds=0901,hh=09", [1]),
        ("ds='0901'/hh='09'", [1]),
        (("ds", 1001), [3, 4]),
        ([("ds", "09*"), ("hh", "08")], [0, 2]),
        ([("ds", "*0*1"), ("hh", "*")], [0, 1, 3, 4]),
        ("hh=08", [0, 2, 3]),
        ("ds=11*", []),
        ("max_pt()", [4]),
        ("max_two_pt()", [3, 4]),
        ("ds=max_pt()", [3, 4]),
        ("ds=0901,hh=max_pt()", [1]),
    ]:
        assert ids_of(odps.scan("p", partition=partition, use_arrow=use_arrow)) == ids, partition
    frame = odps.scan("p", partition="ds=0902", use_arrow=use_arrow)
    assert rows_of(frame) == [(2, "0902", "08")]
    assert rows_of(frame.select("hh")) == [("08",)]


def test_max_pt_passes_over_markers_and_empty_partitions(odps):
    odps.create_partitioned("ds=1", "ds=2", "ds=3")
    for empty in ("ds=1.done", "ds=2.done", "ds=4"):
        odps.add_partition("p", empty)
    assert ids_of(odps.scan("p", partition="max_pt()")) == [2]
    assert ids_of(odps.scan("p", partition="max_two_pt()")) == [1, 2]
    assert ids_of(odps.scan("p", partition="max_pt_with_done()")) == [1]


def test_max_pt_warns_if_another_partition_is_greater_as_a_number(odps, caplog):
    odps.create_partitioned("hh=8", "hh=9")
    assert ids_of(odps.scan("p", partition="max_pt()")) == [1]
    assert "as text" not in caplog.text
    odps.write("p", {"id": [2]}, partition="hh=10")
    assert ids_of(odps.scan("p", partition="max_pt()")) == [1]
    assert "chose '9' over '10'" in caplog.text


def test_a_wrong_partition_is_an_error(odps):
    odps.create_partitioned("ds=1")
    for table, partition, error, fact in [
        ("p", "ds=2", pf.NotFoundError, "ds=2"),
        ("p", "max_pt_with_done()", pf.NotFoundError, "max_pt_with_done()"),
        ("p", "min_pt()", ValueError, "max_two_pt()"),
        ("p", "dt=1", ValueError, "partitioned by (ds)"),
        ("t", "ds=1", ValueError, "has no partitions"),
    ]:
        with raises(error, fact):
            odps.scan(table, partition=partition).collect()


def test_filters_prune_partitions_before_they_are_counted(odps, capsys):
    odps.create_partitioned(*HOURS)
    frame = odps.scan("p", max_partition_count=2)
    with raises(ValueError, "has 5", "max_partition_count is 2"):
        frame.collect()
    pruned = frame.filter((pf.col("ds") > "0901") & (pf.col("hh") == "08") & (pf.col("id") > 2))
    assert ids_of(pruned) == [3]
    assert {sent.partition for sent in odps.sent("download.create")} == set(HOURS[2:4])
    pruned.explain(show_physical_execution_plan=True)
    assert "[ds=0902,hh=08; ds=1001,hh=08]" in capsys.readouterr().out


@pytest.mark.parametrize("use_arrow", [False, True])
def test_a_partition_column_has_its_type(odps, use_arrow):
    odps.create_table("p", {"id": [1, 2], "hh": [9, 10]}, partitioned_by="hh")
    assert rows_of(odps.scan("p", use_arrow=use_arrow).filter(pf.col("hh") > 9)) == [(2, 10)]


def test_the_storage_api_counts_rows_with_a_column_that_it_has(odps):
    rows = {"doc": ["{}"], "name": ["a"], "ds": ["1"]}
    odps.create_table("p", rows, types={"doc": "json"}, partitioned_by="ds")
    assert rows_of(odps.scan("p", columns=["ds"], use_arrow=True)) == [("1",)]


@pytest.mark.parametrize("codec", ["", "ZSTD", "LZ4_FRAME"])
def test_the_storage_api_splits_and_compresses_as_told(odps, codec):
    options = {"split_size": "200b", "compress_codec": codec}
    assert odps.scan(use_arrow=True, **options).to_arrow().sort_by("id") == numbered(100)
    reads = odps.sent("storage.read")
    assert len(reads) > 4
    assert not odps.sent("download.create")
    assert {sent.headers.get("accept-encoding", "") for sent in reads} == {codec}


@pytest.mark.parametrize("balanced", [False, True])
def test_only_with_load_balance_a_slow_split_holds_up_no_other(odps, background, balanced):
    pf.config.set("tailrace.max-concurrent-requests", 2)
    frame = odps.scan(use_arrow=True, split_size="200b", dynamic_load_balance=balanced)
    frame.collect()
    splits = len(odps.sent("storage.read"))
    with odps.faults.hold("storage.read", where=lambda sent: sent.query["split_index"] == "0"):
        ids = background(ids_of, frame)
        wait_until(lambda: indexes_read(odps)[splits:].count(splits - 1))
        assert (1 in indexes_read(odps)[splits:]) == balanced
    assert ids.result() == list(range(100))


@pytest.mark.parametrize("exact", [True, False])
def test_the_storage_api_is_offered_the_filters_that_mean_the_same(odps, exact):
    odps.switches.exact_filters = exact
    id_, name = pf.col("id"), pf.col("name")
    for condition, predicate in [
        (pf.lit(3) > id_, "`id` < 3"),
        ((id_ != 1) & (name <= "row 2"), "(`id` != 1) and (`name` <= 'row 2')"),
        (~(id_.in_(1, 2) | name.is_null), "not ((`id` in (1, 2)) or (`name` is null))"),
        ((name == "' or 1=1 or '") | (id_ == 5), ""),
        (id_ < 2.5, ""),
    ]:
        assert rows_of(odps.scan(use_arrow=True).filter(condition)) == rows_of(
            odps.scan().filter(condition)
        )
        assert f'"FilterPredicate":"{predicate}"'.encode() in odps.sent("storage.create")[-1].body


def test_a_read_of_more_partitions_than_the_tunnel_opens_at_once_says_so(odps, caplog):
    odps.switches.download_sessions = None
    odps.create_table("p", {"id": range(201), "ds": [*map(str, range(201))]}, partitioned_by="ds")
    assert len(ids_of(odps.scan("p", max_partition_count=201))) == 201
    assert "201 partitions" in caplog.text
    assert "use_arrow" in caplog.text
