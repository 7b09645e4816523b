"""Scanning Hologres by shard: transports, push-down and failures."""

import re

import pytest
from checks import DEADLINE, NO_SECOND_TRY, ids_of, raises, rows_of
from warehouse import SCAN, TRANSPORTS, by_transport

import tailrace as pf
from tailrace import col
from tailrace.sandbox import flipped, truncated


def scans(holo):
    return [scan.text for scan in holo.sent(SCAN)]


@pytest.mark.parametrize(
    ("engine", "transport", "form"),
    [
        ("4.0", "auto", "arrow_lz4"),
        ("4.0", "bulk_read_compressed", "arrow_lz4"),
        ("4.0", "bulk_read", "arrow"),
        ("4.0", "select", "csv"),
        ("3.0.24", "auto", "arrow_lz4"),
        ("3.0.23", "auto", "csv"),
        ("2.0", "bulk_read", "csv"),
    ],
)
def test_the_engine_and_the_read_mode_choose_the_transport(holo, engine, transport, form):
    holo.switches.engine_version = engine
    ids = holo.create_spread()
    assert ids_of(holo.scan("spread", **by_transport(transport))) == ids
    assert {re.search(r"FORMAT (\w+)", text)[1] for text in scans(holo)} == {form}


@pytest.mark.parametrize(("shards", "parallelism"), [(2, 4), (13, 1), (13, 4)])
def test_each_shard_is_asked_for_once(holo, shards, parallelism):
    pf.config.set("parallelism.default", str(parallelism))
    ids = holo.create_spread(shard_count=shards)
    assert ids_of(holo.scan("spread")) == ids
    lists = [re.search(r"hg_shard_id in \((.*?)\)", text)[1] for text in scans(holo)]
    assert sorted(map(int, ",".join(lists).split(","))) == list(range(shards))


def test_one_slow_group_of_shards_does_not_hold_up_the_others(holo):
    holo.create_spread()
    with holo.faults.hold(SCAN) as hold:
        stream = holo.open(holo.scan("spread"))
        hold.wait()
        assert stream.take(50)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_an_empty_table_has_its_columns_and_needs_no_binlog(holo, transport):
    holo.create("empty", binlog_level="none")
    table = holo.scan("empty", **by_transport(transport)).to_arrow()
    assert (table.num_rows, table.column_names) == (0, ["id", "qty"])


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_only_used_columns_are_scanned_and_rows_count_even_if_none_is(holo, transport):
    ids = holo.create_spread()
    frame = holo.scan("spread", **by_transport(transport))
    assert ids_of(frame.select("id")) == ids
    assert rows_of(frame.select(one=pf.lit(1))) == [(1,)] * len(ids)
    assert not holo.sent(f"{SCAN}.*qty")


@pytest.mark.parametrize("pushed", [False, True])
@pytest.mark.parametrize(
    ("condition", "sql", "is_pushable"),
    [
        (col("qty") > 6, "qty > 6", True),
        ((col("qty") == 1) | (col("qty") == 2), "qty IN (1, 2)", True),
        (col("note").is_null, "note IS NULL", True),
        (col("note") == "it's", "note = 'it''s'", True),
        (col("note") < "a", "note = 'Z'", False),
    ],
    ids=["number", "or", "null", "text equality", "text order"],
)
def test_a_filter_gives_the_same_rows_wherever_it_runs(holo, condition, sql, is_pushable, pushed):
    holo.create_spread(columns="id int PRIMARY KEY, qty int, note text")
    holo.execute("UPDATE spread SET note = (ARRAY['it''s', 'Z'])[qty]")
    expected = holo.column(f"SELECT id FROM spread WHERE {sql} ORDER BY id")
    assert ids_of(holo.scan("spread", filter_push_down=pushed).filter(condition)) == expected
    filtered = {bool(re.search("WHERE.*(qty|note)", text)) for text in scans(holo)}
    assert filtered == {pushed and is_pushable}


@pytest.mark.parametrize("pushed", [False, True])
def test_a_limit_goes_to_the_server_only_behind_its_filters(holo, pushed):
    holo.create_spread()
    frame = holo.scan("spread", filter_push_down=pushed).filter(col("qty") == 3).limit(7)
    assert [qty for _, qty in rows_of(frame)] == [3] * 7
    assert {"LIMIT 7" in text for text in scans(holo)} == {pushed}


def test_explain_shows_the_query_and_scans_nothing(holo, capsys):
    frame = holo.scan(filter_push_down=True).filter(col("qty") > 77)
    frame.explain(show_physical_execution_plan=True, show_estimated_cost=True)
    assert re.search("SELECT.*items.*WHERE.*77", capsys.readouterr().out)
    assert not scans(holo)


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_view_is_read_by_one_query(holo, transport):
    holo.create_spread()
    holo.execute("CREATE VIEW sums AS SELECT qty, avg(id) AS mean FROM spread GROUP BY qty")
    schema = {"qty": pf.DataType.int32(), "mean": pf.DataType.string()}
    frame = holo.scan("sums", schema=schema, **by_transport(transport))
    assert rows_of(frame) == holo.rows("SELECT qty, mean::text FROM sums ORDER BY qty")
    assert len(scans(holo)) == 1


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_fetch_size_other_than_the_default_is_a_cap(holo, transport):
    ids = holo.create_spread()
    frame = holo.scan("spread", fetch_size=7, **by_transport(transport))
    with frame.iter_batches(batch_format="arrow") as batches:
        sizes = [batch.num_rows for batch in batches]
    assert (max(sizes), sum(sizes)) == (7, len(ids))


DAMAGE = {
    "empty": lambda _: b"",
    "halved": lambda payload: payload[: len(payload) // 2],
    "short": truncated(by=20),
    "wrong size": flipped(2),
    "noise": lambda payload: bytes(reversed(payload)),
}


@pytest.mark.parametrize("transport", ["bulk_read", "bulk_read_compressed"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_payload_fails_the_scan(holo, transport, damage):
    holo.create_spread()
    holo.faults.damage("arrow", DAMAGE[damage])
    with raises(pf.Error, "server"):
        holo.scan("spread", **by_transport(transport), **NO_SECOND_TRY).to_arrow()


@pytest.mark.parametrize("framing", ["legacy", "current"])
def test_no_flipped_byte_gives_invalid_arrow_data(holo, framing):
    """Nothing has a checksum, so a flip inside a value can only give another valid value."""
    holo.switches.arrow_framing = framing
    holo.create("notes", "note text, tags text[]", shard_count=1)
    holo.execute("INSERT INTO notes VALUES ('first', '{a,NULL}'), (NULL, '{}'), ('é', '{bc}')")
    frame = holo.scan("notes", **by_transport("bulk_read"))
    failures = 0
    for offset in range(0, 600, 20):
        holo.faults.damage("arrow", flipped(offset, 0x81))
        try:
            frame.to_arrow().validate(full=True)
        except pf.Error:
            failures += 1
    assert failures


def test_text_that_is_not_utf8_is_a_data_error(holo):
    holo.execute("ALTER TABLE items ADD note text")
    holo.execute("UPDATE items SET note = 'marker'")
    holo.faults.damage("arrow", lambda payload: payload.replace(b"marker", b"mark\xff\xff"))
    holo.refuses(pf.DataError, "items", "note", binlog=False, **by_transport("bulk_read"))


def test_a_connection_lost_before_its_first_row_is_retried(holo):
    ids = holo.create_spread()
    cut = holo.faults.cut("arrow", times=3)
    assert ids_of(holo.scan("spread")) == ids
    assert cut.hits == 3


def test_a_connection_lost_after_rows_were_delivered_fails_and_repeats_none(holo):
    holo.create("padded", "id int, pad text", shard_count=1)
    holo.execute("INSERT INTO padded SELECT n, repeat('x', 100000) FROM generate_series(1, 100) n")
    holo.switches.arrow_batch_rows = 10
    holo.faults.cut("arrow", skip=9)
    stream = holo.open(holo.scan("padded", **by_transport("bulk_read")))
    ids = [change[1] for change in stream.fails(pf.ConnectionFailedError, "padded")]
    assert len(ids) == len(set(ids))


def test_a_table_that_is_truncated_during_a_scan_fails_it(holo, background):
    holo.create_spread()
    with holo.faults.hold(SCAN, skip=3) as hold:
        rows = background(rows_of, holo.scan("spread"))
        hold.wait()
        holo.execute("TRUNCATE spread")
    with raises(pf.ContinuityError, "spread", "TRUNCATE"):
        rows.result(DEADLINE)


def test_a_silent_server_times_a_scan_out(holo):
    with holo.faults.hold(SCAN):
        holo.refuses(pf.TimedOutError, "scan_timeout_seconds", binlog=False, scan_timeout_seconds=1)


def test_a_frame_sees_ddl_at_its_next_run(holo):
    frame = holo.scan()
    assert rows_of(frame) == [(1, 10)]
    holo.execute("ALTER TABLE items DROP qty")
    with raises(pf.SchemaError, "qty"):
        frame.collect()
