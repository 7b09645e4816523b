"""Writing MaxCompute by block, by stream and by upsert."""

import runpy
import time
from pathlib import Path

import pyarrow as pa
import pytest
from checks import raises, wait_until
from every_type import ROWS, TYPES
from lake import numbered

import tailrace as pf

COLUMNS = {"id": "bigint", "name": "string"}
ALL = list(range(1000))


@pytest.fixture(autouse=True)
def tables(odps):
    odps.create_table("out", types=COLUMNS)
    odps.create_table(
        "p", types=COLUMNS | {"ds": "string", "hh": "bigint"}, partitioned_by=["ds", "hh"]
    )
    odps.create_table("delta", types={"id": "bigint", "qty": "int"}, primary_key="id", buckets=4)


def stored(odps, table):
    return sorted(tuple(row.values()) for row in odps.read(table).to_pylist())


@pytest.mark.parametrize("algorithm", ["RAW", "ZLIB", "SNAPPY"])
def test_large_rows_and_many_rows_arrive_whole(odps, algorithm):
    rows = pa.concat_tables([numbered(20_000), pa.table({"id": [20_000], "name": ["é" * 2**21]})])
    job = odps.save(rows, "out", compress_algorithm=algorithm)
    assert odps.read("out") == odps.scan("out").to_arrow().sort_by("id") == rows
    assert job.metrics()["sink.rows_written"] == len(rows)


def test_columns_match_by_name_and_those_left_out_are_null(odps):
    odps.save({"NAME": ["a"]}, "out")
    assert stored(odps, "out") == [(None, "a")]
    with raises(pf.SchemaError, "'nam'", "Did you mean 'name'"):
        odps.save({"nam": ["a"]}, "out")
    odps.create_table("strict", types=COLUMNS, not_null=["id"])
    with raises(pf.DataError, "'id'", "NULL", "Add it"):
        odps.save({"name": ["a"]}, "strict")


@pytest.mark.parametrize(("threads", "at_once"), [(1, 32), (2, 2)])
def test_blocks_of_batch_size_are_sent_at_once_in_one_session(odps, background, threads, at_once):
    options = {"batch_size": 500, "num_flush_threads": threads, "compress_algorithm": "RAW"}
    with odps.faults.hold("upload.write", times=None):
        written = background(odps.save, numbered(1000), "out", **options)
        wait_until(lambda: len(odps.sent("upload.write")) >= at_once)
        time.sleep(0.1)
        assert len(odps.sent("upload.write")) == at_once
    written.result()
    assert odps.stored_ids("out") == ALL
    assert len(odps.sent("upload.create")) == len(odps.sent("upload.commit")) == 1
    assert max(sent.body_size for sent in odps.sent("upload.write")) < 550


def test_past_the_buffer_size_rows_are_sent_before_the_commit(db, odps):
    frame = db.read(binlog_change_log_mode="ALL_AS_APPEND_ONLY", columns=["id"])
    with odps.save(frame, "out", insert_writer_buffer_size="1b"):
        wait_until(lambda: odps.sent("upload.write"))
        db.execute("INSERT INTO items VALUES (2, 20)")
        wait_until(lambda: len(odps.sent("upload.write")) == 2)
    assert 2 not in odps.stored_ids("out")


@pytest.mark.parametrize("stream", [False, True])
def test_partitions_are_fixed_or_taken_from_the_rows_and_created(odps, stream):
    def save(rows, partition):
        odps.save(rows, "p", partition=partition, use_stream_tunnel=stream)

    save({"id": [1]}, "ds=a,hh=1")
    save({"id": [2]}, [("ds", "a"), ("hh", 2)])
    save({"id": [3, 4, 5], "hh": [1, 3, 1]}, "ds=b,hh")
    save({"id": [6, 7], "ds": ["a", "杭 州+&%"], "hh": [1, 1]}, ["ds", "hh"])
    assert [(id_, ds, hh) for id_, _, ds, hh in stored(odps, "p")] == [
        (1, "a", 1), (2, "a", 2), (3, "b", 1), (4, "b", 3), (5, "b", 1),
        (6, "a", 1), (7, "杭 州+&%", 1),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("rows", "options", "error", "fact"),
    [
        ({"ds": ["a", "b,hh=2"], "hh": [1, 1]}, {}, pf.DataError, "Invalid partition spec"),
        ({"ds": ["a", ""], "hh": [1, 1]}, {}, pf.DataError, "Invalid partition spec"),
        ({"ds": ["a", None], "hh": [1, 1]}, {}, pf.DataError, "NULL"),
        (
            {"ds": ["a", "b"], "hh": [1, 1]},
            {"dynamic_partition_limit": 1},
            pf.DataError,
            "Too many",
        ),
        ({"ds": ["a"]}, {}, pf.SchemaError, "partitioned by 'hh'"),
        ({"id": [1.5]}, {}, pf.SchemaError, "Cast it to int64()"),
        ({"ds": ["a"]}, {"partition": "ds=b,hh=1"}, pf.SchemaError, "Both"),
        ({"id": [1]}, {"partition": "ds=*,hh=1"}, ValueError, "wildcard"),
        ({"id": [1]}, {"overwrite": True, "use_stream_tunnel": True}, ValueError, "overwrite"),
        ({"id": [1]}, {"upsert_partial_column_enable": True}, ValueError, "enable_upsert"),
        ({"id": [1]}, {"enable_upsert": True, "partition": "ds=a,hh=1"}, pf.SetupError, "Delta"),
    ],
)
def test_a_wrong_write_is_refused(odps, rows, options, error, fact):
    with raises(error, fact):
        odps.save(rows, "p", **options)
    assert not odps.read("p")


def test_overwrite_makes_a_rerun_harmless(odps):
    odps.save({"id": [1, 2], "ds": ["a", "b"], "hh": [1, 1]}, "p")
    for _ in range(2):
        odps.save({"id": [3, 4], "ds": ["b", "c"], "hh": [1, 1]}, "p", overwrite=True, batch_size=1)
    assert odps.stored_ids("p") == [1, 3, 4]
    odps.save(numbered(0), "p", partition="ds=a,hh=1", overwrite=True)
    assert odps.stored_ids("p") == [3, 4]


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_failed_bounded_write_publishes_nothing(odps, overwrite):
    odps.faults.fail("upload.write", "InternalServerError", skip=3, times=None)
    with raises(
        pf.ConnectionFailedError, "Writing rows", ".t", "request id", "2 retries (retry_times)"
    ):
        odps.save(numbered(1000, 500), batch_size=2000, retry_times=2, overwrite=overwrite)
    assert odps.stored_ids() == list(range(100))


def test_retries_add_no_duplicates(odps):
    odps.faults.throttle("upload.create")
    odps.faults.cut("upload.write", after=True, times=2)
    odps.faults.reset("upload.write", skip=3)
    odps.faults.fail("upload.write", "CorruptedDataStream", skip=5)
    odps.faults.cut("upload.commit", after=True)
    odps.save(numbered(1000), "out", batch_size=2000, compress_algorithm="RAW")
    assert odps.stored_ids("out") == ALL
    assert sum(sent.faulted for sent in odps.requests) >= 5


def test_more_blocks_than_a_session_takes_go_on_in_another(odps):
    odps.switches.blocks = None
    odps.save(numbered(20_001), batch_size=1, num_flush_threads=2, overwrite=True)
    assert odps.stored_ids() == list(range(20_001))
    assert len(odps.sent("upload.commit")) == 2


def test_an_expired_upload_is_an_error(odps, background):
    with odps.faults.hold("upload.reload") as hold:
        result = background(odps.save, numbered(5), "out")
        hold.wait()
        odps.advance_clock(25 * 3600)
    with raises(pf.ContinuityError, "expired", "not written"):
        result.result()


def test_a_stream_uses_its_slots_in_turn_and_outlives_its_session(odps):
    odps.switches.pending_polls = 1
    odps.faults.fail("stream.write", "StreamSessionNotFound", skip=2)
    odps.faults.fail("stream.write", "SlotReassignment", status=308, skip=4)
    odps.save(numbered(1000), "out", use_stream_tunnel=True, slot_num=3, batch_size=2000)
    assert odps.stored_ids("out") == ALL
    assert {sent.query["slotid"] for sent in odps.sent("stream.write")} == {"0", "1", "2"}
    assert len(odps.sent("stream.create")) == 2


@pytest.mark.parametrize("options", [{"flush_interval_ms": 100}, {"use_stream_tunnel": True}])
def test_an_endless_write_shows_its_rows_as_it_goes(db, odps, options):
    frame = db.read(binlog_change_log_mode="ALL_AS_APPEND_ONLY", columns=["id"])
    with raises(ValueError, "overwrite", "endless"):
        odps.save(frame, "out", overwrite=True)
    with raises(ValueError, "only appends", "enable_upsert"):
        odps.save(db.read(columns=["id"]), "out")
    with odps.save(frame, "out", **options):
        wait_until(lambda: odps.stored_ids("out") == [1])
        db.execute("INSERT INTO items VALUES (2, 20)")
        wait_until(lambda: odps.stored_ids("out") == [1, 2])


@pytest.mark.parametrize("mode", ["ALL", "UPSERT"])
def test_an_upsert_keeps_a_delta_table_in_step(db, odps, mode):
    frame = db.read(binlog_change_log_mode=mode)
    with odps.save(
        frame,
        "delta",
        enable_upsert=True,
        flush_interval_ms=50,
        upsert_writer_bucket_buffer_size="300b",
    ):
        for statement in [
            "INSERT INTO items SELECT n, n FROM generate_series(2, 200) n",
            "UPDATE items SET qty = qty + 1; UPDATE items SET qty = NULL WHERE id % 5 = 0",
            "DELETE FROM items WHERE id % 3 = 0; UPDATE items SET id = -id WHERE id < 9",
        ]:
            db.execute(statement)
            wait_until(lambda: stored(odps, "delta") == db.rows("SELECT * FROM items ORDER BY id"))


@pytest.mark.parametrize("hasher", ["default", "legacy"])
def test_every_kind_of_key_goes_to_its_bucket(odps, hasher):
    odps.switches.hasher = hasher  # The sandbox checks each bucket with PyODPS.
    key = [
        "id",
        "flag",
        "tiny",
        "single",
        "wide",
        "price",
        "exact",
        "words",
        "day",
        "moment",
        "instant",
    ]
    odps.create_table(
        "keys", types={name: TYPES[name] for name in key}, primary_key=key, buckets=251
    )
    odps.save(ROWS.select(key).slice(0, 2), "keys", operation="upsert", upsert_write_slot_num=3)
    assert len(odps.read("keys")) == 2
    assert odps.sent("upsert.create")[0].query["slotnum"] == "3"


def test_a_partial_upsert_leaves_what_is_null(odps):
    odps.write("delta", {"id": [1, 2], "qty": [10, 20]})
    odps.save(
        {"id": [1, 2], "qty": [None, 21]},
        "delta",
        enable_upsert=True,
        upsert_partial_column_enable=True,
    )
    assert stored(odps, "delta") == [(1, 10), (2, 21)]
    odps.save({"id": [1]}, "delta", enable_upsert=True)
    assert stored(odps, "delta") == [(1, None), (2, 21)]


def test_an_update_that_a_join_multiplies_deletes_no_row(db, odps):
    rows = {"id": [1, 1], "part": [1, 2], "qty": [0, 0], "note": ["kept", "kept"]}
    odps.create_table("parts", rows, primary_key=["id", "part"])
    parts = odps.scan("parts", schema=dict.fromkeys(["id", "part"], pf.DataType.int64()))
    frame = db.read(binlog_change_log_mode="ALL").join_asof(parts, on=pf.proctime(), by="id")
    options = {"enable_upsert": True, "upsert_partial_column_enable": True}
    with odps.save(frame, "parts", flush_interval_ms=50, **options):
        wait_until(lambda: stored(odps, "parts")[0][2] != 0)
        db.execute("UPDATE items SET qty = 77")
        wait_until(lambda: stored(odps, "parts")[0][2] == 77)
    assert stored(odps, "parts") == [(1, 1, 77, "kept"), (1, 2, 77, "kept")]


@pytest.mark.parametrize("algorithm", ["RAW", "ZLIB", "SNAPPY"])
def test_rows_that_many_partitions_gather_arrive_whole(odps, algorithm):
    rows = numbered(6000).append_column("hh", [[n % 3 for n in range(6000)]])
    options = {"compress_algorithm": algorithm, "insert_writer_buffer_size": "100kb"}
    odps.save(rows, "p", partition="ds=a,hh", **options)
    assert odps.read("p").select(rows.column_names).sort_by("id") == rows


@pytest.mark.parametrize("key", [None, "id"], ids=["block", "upsert"])
def test_a_stalled_write_to_many_partitions_holds_little_memory(db, odps, key):
    types = COLUMNS | {"ds": "bigint"}
    odps.create_table("many", types=types, partitioned_by="ds", primary_key=key or (), buckets=16)

    def peak_megabytes():
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) >> 10

    with odps.faults.hold("*.write", times=None):
        process = db.python(f"""
            import os, pyarrow as pa
            ids = range(8000)
            names = [os.urandom(100).hex() for _ in ids]
            rows = pa.table({{"id": ids, "name": names, "ds": [n % 100 for n in ids]}})
            frame = pf.from_arrow(pa.concat_tables([rows] * 300))
            print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], flush=True)
            frame.write_odps(**{odps.login()!r}, table_name="many", enable_upsert={bool(key)})""")
        before = int(process.stdout.readline()) >> 10
        wait_until(lambda: len(odps.sent("upsert.write" if key else "upload.write")) >= 32)
        time.sleep(0.5)
        growth = peak_megabytes() - before
        process.kill()
    assert growth < 200


def test_an_upsert_creates_partitions_and_keeps_the_last_row_of_a_key(odps):
    types = {"id": "bigint", "qty": "int", "ds": "string"}
    odps.create_table("days", types=types, primary_key="id", partitioned_by="ds")
    odps.faults.cut("upsert.write", after=True, skip=3)
    odps.faults.cut("upsert.commit", after=True)
    rows = {"id": [1] * 40, "qty": range(40), "ds": ["a", "b"] * 20}
    odps.save(rows, "days", enable_upsert=True, upsert_writer_bucket_buffer_size="1b")
    assert stored(odps, "days") == [(1, 38, "a"), (1, 39, "b")]


def test_an_upserts_own_options_apply(odps):
    def upsert(rows=None, **options):
        odps.save(rows or {"id": [1]}, "delta", enable_upsert=True, **options)

    with raises(pf.SchemaError, "upsert_write_bucket_num is 5", "has 4"):
        upsert(upsert_write_bucket_num=5)
    with raises(pf.SchemaError, "key column 'id'"):
        upsert({"qty": [1]})
    with raises(pf.DataError, "'id'", "NULL"):
        upsert({"id": [1, None]})
    for operation, option in [
        ("write", "upsert_writer_max_retries"),
        ("commit", "upsert_commit_max_retries"),
    ]:
        odps.faults.fail(f"upsert.{operation}", "InternalServerError", times=2)
        with raises(pf.ConnectionFailedError, f"1 retries ({option})"):
            upsert(**{option: 1})
    odps.switches.pending_polls = 1000
    with raises(pf.TimedOutError, "Committing", "0.1 s"):
        upsert(upsert_commit_timeout_ms=100)
    upsert(upsert_async_commit=True)
    assert not odps.read("delta")
    odps.switches.pending_polls = 2
    upsert(upsert_write_bucket_num=4)
    assert odps.stored_ids("delta") == [1]


def test_explain_shows_the_write_and_what_it_skips(odps):
    statements = pf.create_statement_set()
    odps.save(numbered(1), "out", statement_set=statements, slot_num=2, file_cached_enable=True)
    plan = statements.explain()
    for fact in ("Write MaxCompute table", "skipped: slotNum", "skipped: sink.file-cached.enable"):
        assert fact in plan
    assert not odps.requests


def test_the_example_enriches_a_stream_and_writes_it_to_both(capsys):
    runpy.run_path(
        Path(__file__).parents[2] / "examples/python/enrich_orders.py", run_name="__main__"
    )
    hologres, maxcompute = capsys.readouterr().out.splitlines()
    assert hologres == "Hologres:   [(1, 7, 95, 'gold'), (3, 9, 30, None)]"
    assert maxcompute == "MaxCompute: [(1, 7, 95, 'gold'), (3, 9, 30, None)]"
