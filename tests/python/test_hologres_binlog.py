"""What a binlog stream emits, where it starts, and what it asks of the server."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from checks import bag, fold, wait_until
from database import LATEST, METADATA, MODES, UPSERT, ahead_of_start_time
from warehouse import EARLIEST

import tailrace as pf
from tailrace import DataType, col

ITEMS = {"id": DataType.int32(), "qty": DataType.int32()}


@pytest.mark.parametrize("batch_size", [512, 1])
@pytest.mark.parametrize("events", ["update", "delete_insert"])
@pytest.mark.parametrize("mode", MODES)
def test_each_mode_emits_its_row_kinds(holo, mode, events, batch_size):
    holo.switches.upsert_events = events
    stream = holo.follow(binlog_change_log_mode=mode, binlog_batch_size=batch_size)
    holo.execute("INSERT INTO items VALUES (2, 20)")
    holo.execute("UPDATE items SET qty = NULL WHERE id = 2")
    holo.execute("INSERT INTO items VALUES (1, 11) ON CONFLICT (id) DO UPDATE SET qty = 11")
    holo.execute("DELETE FROM items WHERE id = 2")
    old, new = ("-U", "+U") if events == "update" else ("-D", "+I")
    everything = [
        ("+I", 2, 20),
        ("-U", 2, 20),
        ("+U", 2, None),
        (old, 1, 10),
        (new, 1, 11),
        ("-D", 2, None),
    ]
    expected = {
        "ALL": everything,
        "UPSERT": [change for change in everything if change[0] != "-U"],
        "ALL_AS_APPEND_ONLY": [("+I", *change[1:]) for change in everything],
    }[mode]
    assert stream.take(len(expected)) == expected


def test_upsert_deletes_the_old_key_when_an_update_changes_it(holo):
    stream = holo.follow(**UPSERT)
    holo.execute("UPDATE items SET id = 2")
    holo.assert_exact(stream, mode="UPSERT")


def test_each_key_sees_its_changes_in_order_across_shards(holo):
    ids = holo.create_spread(20)
    stream = holo.follow("spread", **UPSERT)
    for qty in range(100, 105):
        holo.execute("UPDATE spread SET qty = %s", [qty])
    changes = stream.take(5 * len(ids))
    for key in ids:
        assert [change[2] for change in changes if change[1] == key] == list(range(100, 105))


@pytest.mark.parametrize(
    ("mode", "past"),
    [
        ("INITIAL", [("+I", 1, 11)]),
        ("EARLIEST_OFFSET", [("+I", 1, 10), ("-U", 1, 10), ("+U", 1, 11)]),
        ("LATEST_OFFSET", []),
        ("TIMESTAMP", [("-U", 1, 10), ("+U", 1, 11)]),
    ],
)
def test_each_start_up_mode_begins_where_it_says(holo, mode, past):
    start = holo.now().replace(microsecond=0) + timedelta(seconds=1)
    if mode == "TIMESTAMP":
        wait_until(lambda: holo.now() > start)
    holo.execute("UPDATE items SET qty = 11")
    start_time = start if mode == "TIMESTAMP" else None
    stream = holo.open(holo.read(binlog_startup_mode=mode, start_time=start_time))
    assert holo.drain(stream) == [*past, ("+I", -1, 9)]


def test_a_future_start_time_skips_earlier_changes_and_is_in_the_configured_zone(holo):
    pf.config.set("table.local-time-zone", "Asia/Tokyo")

    def change_early(start):
        stream = holo.open(holo.read(start_time=str(start + timedelta(hours=9))))
        holo.execute("UPDATE items SET qty = qty + 1")
        return stream

    stream = ahead_of_start_time(holo.now, change_early)
    assert holo.drain(stream) == [("+I", -1, 9)]


def test_a_start_time_before_a_young_table_was_created_reads_all_of_it(holo):
    holo.create_spread(2)  # Some shards have no record to vouch for them.
    holo.assert_exact(holo.open(holo.read("spread", start_time=datetime(2020, 1, 1))), "spread")


def test_earliest_offset_starts_with_what_has_not_expired(holo, sandbox):
    sandbox.expire_binlog("items")
    holo.execute("INSERT INTO items VALUES (2, 20)")
    assert holo.open(holo.read(**EARLIEST)).take(1) == [("+I", 2, 20)]


def test_metadata_columns_are_the_binlogs_own(holo):
    holo.create_spread(20)
    holo.execute("UPDATE spread SET qty = 0 WHERE id < 9")
    holo.execute("DELETE FROM spread WHERE id > 15")
    log = holo.rows(f"SELECT {', '.join(list(METADATA)[:5])}, 'sandbox', 'spread' FROM spread")
    changes = holo.open(holo.read("public.spread", schema=METADATA, **EARLIEST)).take(len(log))
    assert bag(change[1:] for change in changes) == bag(log)
    for shard in range(4):
        assert all(a < b for a, b in pairwise(row[3] for row in changes if row[5] == shard))


def test_a_snapshot_row_has_its_shard_and_the_position_that_is_followed(holo):
    holo.create_spread(20)
    shards = dict(holo.rows("SELECT id, hg_shard_id FROM spread"))
    ends = dict(holo.rows("SELECT hg_shard_id, max(hg_binlog_lsn) FROM spread GROUP BY 1"))
    before = holo.now()
    for kind, key, event, lsn, micros, *rest in holo.follow("spread", schema=METADATA).seen:
        assert (kind, event, lsn) == ("+I", 5, ends[shards[key]])
        assert rest == [shards[key], "sandbox", "spread"]
        assert (
            before <= datetime.fromtimestamp(micros / 1e6, UTC).replace(tzinfo=None) <= holo.now()
        )


@pytest.mark.parametrize(("prefers_physical", "value"), [(False, "items"), (True, "mine")])
def test_a_real_column_wins_over_metadata_only_on_request(holo, prefers_physical, value):
    holo.execute("ALTER TABLE items ADD table_name text DEFAULT 'mine'")
    stream = holo.follow_live(
        schema=ITEMS | {"table_name": DataType.string()},
        prefer_physical_column_over_metadata_column=prefers_physical,
    )
    assert [change[-1] for change in stream.seen] == [value, value]


@pytest.mark.parametrize(
    ("engine", "options", "projected", "compressed"),
    [
        ("3.2", {}, True, True),
        ("3.2", {"binlog_project_columns": False}, False, True),
        ("3.2", {"binlog_compression": False}, True, False),
        ("3.1", {"binlog_project_columns": True, "binlog_compression": True}, False, False),
    ],
)
def test_projection_and_lz4_are_asked_for_where_they_exist(
    holo, engine, options, projected, compressed
):
    holo.switches.engine_version = engine
    holo.execute("ALTER TABLE items ADD unused text DEFAULT 'x', ADD note text DEFAULT 'kept'")
    stream = holo.open(holo.read(columns=["note", "id"], **LATEST, **options))
    holo.execute("INSERT INTO items VALUES (2, 20)")
    assert stream.take(1) == [("+I", "kept", 2)]
    [asked] = holo.subscriptions()
    names = asked.get("projection_column_names")
    assert (names and set(names.split(","))) == ({'"id"', '"note"'} if projected else None)
    assert asked.get("enable_compression") == ("true" if compressed else None)


def test_awkward_names_reach_the_binlog(holo):
    table = '''"My Schema"."it's ""odd"""'''
    holo.execute('CREATE SCHEMA "My Schema"')
    holo.create(table, """"a'b" int PRIMARY KEY, "C,""d" text""")
    holo.execute(f"INSERT INTO {table} VALUES (1, 'x')")
    stream = holo.follow(table)
    holo.execute(f"DELETE FROM {table}")
    assert stream.take(1) == [("-D", 1, "x")]


def test_a_table_wider_than_one_word_of_null_bits_is_read(holo):
    holo.create("wide", "id int PRIMARY KEY, qty int" + "".join(f", c{n} int" for n in range(130)))
    holo.execute("INSERT INTO wide (id, c50, c51, c115, c129) VALUES (1, 2, 3, 4, 5)")
    holo.assert_exact(holo.open(holo.read("wide", **EARLIEST)), "wide")


FILTERS = {
    "qty > 5": (col("qty") > 5, True),
    "5 <= qty": (pf.lit(5) <= col("qty"), True),
    "qty <> 5": (col("qty") != 5, True),
    "qty < 5000000000": (col("qty") < 5_000_000_000, False),
    "big <= -3": (col("big") <= -3, True),
    "day < '2026-01-05'": (col("day") < datetime(2026, 1, 5).date(), True),
    "note = 'xxx'": (col("note") == "xxx", True),
    "note = 'xxxxxxxxx'": (col("note") == "x" * 9, True),
    "note > 'xxx'": (col("note") > "xxx", False),
    "note IS NULL": (col("note").is_null, True),
    "qty IS NOT NULL AND big > -4": (col("qty").is_not_null & (col("big") > -4), True),
    "qty = 1 OR qty = 9": ((col("qty") == 1) | (col("qty") == 9), False),
}


@pytest.mark.parametrize("sql", FILTERS)
def test_a_pushed_filter_keeps_the_changes_that_it_should(holo, sql):
    condition, is_pushable = FILTERS[sql]
    holo.create("mixed", "id int, qty int, big int8, day date, note text", shard_count=1)
    holo.execute("""
        INSERT INTO mixed SELECT n, m, -m, date '2026-01-01' + m, repeat('x', m)
        FROM generate_series(0, 21) n, nullif(n % 11, 10) m""")
    expected = [("+I", key) for key in holo.column(f"SELECT id FROM mixed WHERE {sql} ORDER BY 1")]
    frame = holo.read("mixed", binlog_filter_push_down=True, **EARLIEST)
    assert holo.open(frame.filter(condition).select("id")).take(len(expected)) == expected
    assert ["filter_pb_str" in asked for asked in holo.subscriptions()] == [is_pushable]


@pytest.mark.parametrize(
    ("engine", "mode", "enabled", "pushed"),
    [
        ("4.0", "ALL", True, True),
        ("4.0", "ALL", False, False),
        ("3.2", "ALL", True, False),
        ("4.0", "UPSERT", True, False),
    ],
)
def test_rows_enter_and_leave_a_filter_wherever_it_runs(holo, engine, mode, enabled, pushed):
    holo.switches.engine_version = engine
    holo.create_spread()
    frame = holo.read("spread", binlog_change_log_mode=mode, binlog_filter_push_down=enabled)
    stream = holo.open(frame.filter(col("qty") > 4))
    stream.take(50)
    holo.execute("UPDATE spread SET qty = (qty + 3) % 10")
    holo.drain(stream, "spread")
    assert fold(stream.seen, mode) == bag(holo.rows("SELECT * FROM spread WHERE qty > 4"))
    assert {"filter_pb_str" in asked for asked in holo.subscriptions()} == {pushed}
    assert bool(holo.sent("^COPY.*WHERE.*qty")) == enabled


def test_an_upsert_whose_key_leaves_a_pushed_filter_is_deleted(holo):
    stream = holo.open(holo.read(binlog_filter_push_down=True, **UPSERT).filter(col("id") < 5))
    stream.take(1)
    holo.execute("UPDATE items SET id = 9")
    assert stream.take(1) == [("-D", 1, 10)]
    assert "filter_pb_str" in holo.subscriptions()[0]


def test_a_batch_size_other_than_the_default_is_sent_and_is_a_cap(holo):
    holo.create_spread()
    frame = holo.read("spread", binlog_batch_size=7, **EARLIEST)
    with frame.iter_batches(batch_format="arrow", include_row_kind=True) as batches:
        assert max(next(batches).num_rows for _ in range(14)) <= 7
    assert {asked["batch_size"] for asked in holo.subscriptions()} == {"7"}


@pytest.mark.parametrize("heartbeats", [False, True], ids=["empty batches", "heartbeats"])
def test_an_idle_stream_outlasts_its_time_out_and_emits_nothing(holo, heartbeats):
    holo.switches.heartbeats = heartbeats
    holo.switches.idle_interval = 0.02
    frame = holo.read(binlog_request_timeout_ms=1000, retry_count=0, **LATEST)
    stream = holo.open(frame)
    assert frame.take(1, timeout=1.5) == []
    assert holo.drain(stream) == [("+I", -1, 9)]


@pytest.mark.parametrize("projects", [False, True])
def test_columns_that_are_not_read_may_come_and_go(holo, projects):
    holo.create("wide", "early text, id int PRIMARY KEY, qty int", shard_count=1)
    stream = holo.open(holo.read("wide", schema=ITEMS, binlog_project_columns=projects))
    for key, change in enumerate(["ADD late text DEFAULT 'x'", "DROP early", "ADD later int8"]):
        holo.execute("INSERT INTO wide (id, qty) VALUES (%s, 1)", [key])
        holo.execute(f"ALTER TABLE wide {change}")
        holo.execute("UPDATE wide SET qty = 2 WHERE id = %s", [key])
        assert stream.take(3) == [("+I", key, 1), ("-U", key, 1), ("+U", key, 2)]


def test_records_from_before_a_column_was_added_have_it_null(holo):
    holo.execute("ALTER TABLE items ADD note text")
    assert holo.open(holo.read(**EARLIEST)).take(1) == [("+I", 1, 10, None)]


def test_two_hundred_shards_are_followed_by_a_few_threads(holo):
    holo.switches.idle_interval = 2
    ids = holo.create_spread(2000, shard_count=200)
    output = holo.run_python(f"""
        import os
        pf.config.set("parallelism.default", "2")
        frame = pf.read_postgres("", table_name="spread", binlog_startup_mode="EARLIEST_OFFSET")
        with frame.iter_rows() as rows:
            print(len({{next(rows)["id"] for _ in range({len(ids)})}}))
            print(len(os.listdir("/proc/self/task")))""")
    rows, threads = map(int, output.split())
    assert rows == len(ids)
    assert threads < 50
    assert sorted(int(asked["parallel_index"]) for asked in holo.subscriptions()) == [*range(200)]
