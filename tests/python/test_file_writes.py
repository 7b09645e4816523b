"""What is written, as other readers see it, and what a failed write leaves."""

import base64
import csv
import json
from datetime import UTC, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import ids_of, raises, rows_of, wait_until
from every_file_type import (
    HOSTILE_TEXT,
    ID_AND_NAME,
    MAPS,
    NESTED,
    SCALARS,
    T,
    assert_same,
    entries,
    read_csv,
    sample,
    write_csv,
)
from lake import numbered

import tailrace as pf


def frame_of(count, first=0):
    return pf.from_arrow(numbered(count, first))


def stored_ids(folder):
    return sorted(pq.read_table(folder)["id"].to_pylist()) if any(folder.rglob("part-*")) else []


def only_file(folder):
    [path] = folder.iterdir()
    return path


def test_pyarrow_reads_every_type_from_parquet(tmp_path):
    _, table = sample(SCALARS | NESTED | MAPS)
    pf.from_arrow(table).write_parquet(tmp_path)
    assert_same(pq.read_table(tmp_path).cast(table.schema), table)


@pytest.mark.parametrize("columns", [SCALARS | NESTED, SCALARS | NESTED | MAPS], ids=["", "maps"])
@pytest.mark.parametrize(
    "options", [{}, {"timestamp_format": "ISO-8601", "ignore_null_fields": True}]
)
def test_every_type_comes_back_from_json(tmp_path, columns, options):
    schema, table = sample(columns)
    pf.from_arrow(table).write_json(tmp_path, **options)
    assert_same(pf.read_json(tmp_path, schema=schema).to_arrow(), table)

    lines = only_file(tmp_path).read_bytes().splitlines()
    rows = [json.loads(line, parse_constant=pytest.fail, parse_float=str) for line in lines]
    assert [row["text"] for row in rows[:9]] == HOSTILE_TEXT
    assert rows[1]["money"] == "-0.0000000001"
    assert base64.b64decode(rows[1]["bytes"]) == b"\x00\xff\x80"
    assert rows[0]["instant"] == "1969-12-31{}23:59:59.12Z".format("T" if options else " ")
    assert rows[9] == ({"id": 9} if options else dict.fromkeys(schema) | {"id": 9})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"csv.header": True, "csv.field-delimiter": ";", "csv.null-literal": "NULL"},
        {"csv.write-bigdecimal-in-scientific-notation": False},
    ],
)
def test_every_scalar_comes_back_from_csv(tmp_path, options):
    schema, table = sample(SCALARS)
    write_csv(pf.from_arrow(table), tmp_path, options)
    assert_same(read_csv(tmp_path, schema, options).to_arrow(), table)

    with only_file(tmp_path).open(newline="") as file:
        names = None if "csv.header" in options else list(schema)
        delimiter = options.get("csv.field-delimiter", ",")
        rows = list(csv.DictReader(file, names, delimiter=delimiter, strict=True))
    assert [row["text"] for row in rows[:9]] == HOSTILE_TEXT
    assert rows[1]["money"] == ("-0.0000000001" if len(options) == 1 else "-1E-10")


def test_csv_text_is_quoted_and_on_request_kept_from_spreadsheets(tmp_path):
    frame = pf.from_dict({"n": [-1, 2, 3], "=t": ["=1+1", "007", None]})
    write_csv(frame, tmp_path / "a")
    assert only_file(tmp_path / "a").read_text() == '-1,"=1+1"\n2,"007"\n3,\n'
    write_csv(frame, tmp_path / "b", {"csv.escape-formulas": True, "csv.header": True})
    assert only_file(tmp_path / "b").read_text() == '"n","\'=t"\n-1,"\'=1+1"\n2,"007"\n3,\n'


@pytest.mark.parametrize("text", ["a,b", "a\nb", ""])
def test_text_that_needs_quotes_is_not_written_without(tmp_path, text):
    with raises(pf.DataError, "quot"):
        write_csv(pf.from_dict({"t": [text]}), tmp_path, {"csv.disable-quote-character": True})
    assert entries(tmp_path) == {}


@pytest.mark.parametrize("codec", ["uncompressed", "GZIP", "BROTLI", "ZSTD", "LZ4", "LZ4_RAW"])
def test_each_codec_is_written(tmp_path, codec):
    frame_of(10).write_parquet(tmp_path, compression=codec)
    query = "SELECT DISTINCT compression FROM parquet_metadata(?)"
    assert duckdb.execute(query, [str(only_file(tmp_path))]).fetchall() == [(codec.upper(),)]
    assert stored_ids(tmp_path) == list(range(10))


def test_sizes_end_row_groups_and_files(tmp_path):
    frame_of(20_000).write_parquet(
        tmp_path, block_size=20_000, rolling_policy_file_size="50kb", enable_dictionary=False
    )
    files = [pq.read_metadata(path) for path in sorted(tmp_path.iterdir())]
    assert len(files) > 2
    assert files[0].num_row_groups > 2
    assert not files[0].row_group(0).column(1).has_dictionary_page
    assert stored_ids(tmp_path) == list(range(20_000))


@pytest.mark.parametrize(
    ("options", "stored", "hour"),
    [
        ({}, "us", 12),
        ({"timestamp_time_unit": "millis"}, "ms", 12),
        ({"write_int64_timestamp": False}, "ns", 4),
        ({"write_int64_timestamp": False, "utc_timezone": True}, "ns", 12),
    ],
)
def test_timestamps_are_stored_as_asked(tmp_path, options, stored, hour):
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    noon = datetime(2026, 1, 1, 12)
    pf.from_arrow(pa.table({"at": [noon]})).write_parquet(tmp_path, **options)
    column = pq.read_table(tmp_path)["at"]
    assert (column.type.unit, column[0].as_py().hour) == (stored, hour)
    utc = options.get("utc_timezone")
    again = pf.read_parquet(tmp_path, schema={"at": T.timestamp()}, utc_timezone=utc)
    assert rows_of(again) == [(noon,)]


def test_any_text_can_name_a_partition(tmp_path):
    values = [*HOSTILE_TEXT, "../../up", "a=b/c", "%2F", "__DEFAULT_PARTITION__", None]
    table = pa.table({"id": range(len(values)), "_key": values})
    pf.from_arrow(table).write_parquet(tmp_path / "t", partition_by="_key")
    assert [len(path.relative_to(tmp_path).parts) for path in tmp_path.rglob("part-*")] == [3] * 14
    assert_same(pf.read_parquet(tmp_path / "t", schema="infer").to_arrow(), table)

    query = "SELECT _key FROM read_parquet(?, hive_types = {'_key': TEXT}) ORDER BY id"
    by_duckdb = [key for (key,) in duckdb.execute(query, [f"{tmp_path}/t/*/*"]).fetchall()]
    # DuckDB takes the word NULL for NULL.
    assert by_duckdb[4:-1] == values[4:-1]


def test_many_partitions_need_few_open_files(tmp_path):
    table = pa.table({"id": range(300), "k": [n % 100 for n in range(300)], "odd": [True] * 300})
    pf.from_arrow(table).write_json(
        tmp_path, partition_by=["odd", "k"], partition_commit_policy_kind="success-file"
    )
    assert (tmp_path / "odd=true" / "k=99" / "_SUCCESS").exists()
    schema = {"id": T.int64(), "k": T.int64(), "odd": T.bool()}
    assert_same(pf.read_json(tmp_path, schema=schema).to_arrow(), table)


def test_append_adds_and_overwrite_replaces(tmp_path):
    frame_of(2).write_parquet(tmp_path)
    job = frame_of(2, 2).write_parquet(tmp_path)
    assert (job.metrics()["sink.rows_written"], stored_ids(tmp_path)) == (2, [0, 1, 2, 3])
    itself = pf.read_parquet(tmp_path, schema=ID_AND_NAME)
    itself.filter(pf.col("id") > 1).write_parquet(tmp_path, mode="overwrite")
    assert stored_ids(tmp_path) == [2, 3]
    frame_of(0).write_parquet(tmp_path, mode="overwrite")
    assert entries(tmp_path) == {}


def test_overwrite_leaves_the_partitions_that_it_has_no_rows_for(tmp_path):
    pf.from_dict({"id": [1, 2], "k": ["a", "b"]}).write_parquet(tmp_path, partition_by="k")
    pf.from_dict({"id": [3], "k": ["b"]}).write_parquet(
        tmp_path, partition_by="k", mode="overwrite"
    )
    assert stored_ids(tmp_path) == [1, 3]


@pytest.mark.parametrize("other", ["thesis.docx", "photos/a.parquet"])
def test_overwrite_refuses_a_folder_with_other_things(tmp_path, other):
    (tmp_path / other).parent.mkdir(exist_ok=True)
    (tmp_path / other).write_text("precious")
    before = entries(tmp_path)
    with raises(pf.SetupError, other.split("/")[0]):
        frame_of(1).write_parquet(tmp_path, mode="overwrite")
    assert entries(tmp_path) == before


@pytest.mark.parametrize("mode", ["append", "overwrite"])
def test_a_write_whose_input_fails_changes_nothing(tmp_path, mode):
    frame_of(3).write_parquet(tmp_path / "out")
    before = entries(tmp_path / "out")
    (tmp_path / "in").write_text("1,some name\n" * 500_000 + "bad,row\n")
    with raises(pf.DataError, "'bad'"):
        read_csv(tmp_path / "in").write_parquet(
            tmp_path / "out", mode=mode, rolling_policy_file_size="1mb"
        )
    assert entries(tmp_path / "out") == before


def test_a_commit_that_fails_halfway_is_undone(tmp_path):
    frame = pf.from_dict({"id": [1, 2], "k": ["a", "b"]})
    frame.write_parquet(tmp_path, partition_by="k")
    (tmp_path / "k=b" / "_SUCCESS").mkdir()
    (tmp_path / "k=a" / "_SUCCESS").touch()
    before = entries(tmp_path)
    with raises(pf.Error, "_SUCCESS"):
        frame.write_parquet(
            tmp_path,
            partition_by="k",
            mode="overwrite",
            partition_commit_policy_kind="success-file",
        )
    assert entries(tmp_path) == before


def test_an_endless_write_publishes_on_a_timer(tmp_path):
    counting = {"fields.id.kind": "sequence", "fields.id.start": 0, "fields.id.end": 2**63 - 1}
    endless = pf.read_generic("datagen", schema={"id": T.int64()}, options=counting)
    with endless.write_parquet(tmp_path, rolling_policy_check_interval="50ms"):
        wait_until(lambda: len(list(tmp_path.glob("part-*"))) > 2)
    ids = ids_of(pf.read_parquet(tmp_path, schema="infer"))
    assert ids == list(range(len(ids)))
    assert not list(tmp_path.glob(".*"))
    with raises(ValueError, "overwrite", "endless"):
        endless.write_parquet(tmp_path, mode="overwrite")


def test_a_bounded_aggregate_writes_only_its_final_rows(tmp_path):
    counts = pf.from_dict({"k": [1, 2, 1]}).group_by("k").agg(n=pf.col("k").count)
    counts.write_parquet(tmp_path)
    assert sorted(tuple(row.values()) for row in pq.read_table(tmp_path).to_pylist()) == [
        (1, 2),
        (2, 1),
    ]


def test_endless_updates_are_refused(db, tmp_path):
    with raises(ValueError, "updates", "Follow items", "ALL_AS_APPEND_ONLY"):
        db.read().write_json(tmp_path / "out")
    inserts = db.read(binlog_change_log_mode="ALL_AS_APPEND_ONLY")
    for frame, step in (
        (db.read().group_by("qty").agg(pf.col("id").max), "Group by qty"),
        (inserts.join(db.scan().select("id"), on="id", how="left"), "Left join on id"),
        (inserts.union_all(inserts.drop_duplicates("id", keep="last")), "Keep one row"),
    ):
        with raises(ValueError, "updates", step) as caught:
            frame.filter("qty > 0").write_json(tmp_path / "out")
        assert "ALL_AS_APPEND_ONLY" not in str(caught.value)
    assert entries(tmp_path) == {}


def test_explain_shows_what_is_skipped(tmp_path):
    for options, skipped in [({}, 0), ({"auto_compaction": True, "sink_parallelism": 2}, 2)]:
        writes = pf.create_statement_set()
        frame_of(1).write_parquet(tmp_path, statement_set=writes, **options)
        frame_of(1).write_json(tmp_path, statement_set=writes, **options)
        assert writes.explain().count("skipped: ") == 2 * skipped
    assert entries(tmp_path) == {}


@pytest.mark.parametrize(
    ("options", "error", "fact"),
    [
        ({"mode": "replace"}, ValueError, "append, overwrite"),
        ({"compression": "LZO"}, ValueError, "ZSTD"),
        ({"partition_by": ["at", "name"]}, ValueError, "at least one column"),
        ({"partition_by": "name"}, pf.DataError, "too long"),
        ({"timestamp_time_unit": "millis"}, pf.DataError, "'at'"),
        ({"partition_commit_policy_kind": "metastore"}, pf.UnsupportedError, "success-file"),
        (
            {"partition_commit_policy_kind": "success-file", "partition_commit_delay": "1h"},
            pf.UnsupportedError,
            "delay",
        ),
        ({"partition_commit_success_file_name": "_/../x"}, ValueError, "success file"),
    ],
)
def test_what_cannot_be_done_is_refused(tmp_path, options, error, fact):
    table = pa.table({"at": [datetime(2026, 1, 1, 0, 0, 0, 1, UTC)], "name": ["x" * 300]})
    with raises(error, fact):
        pf.from_arrow(table).write_parquet(tmp_path, **options)
    assert entries(tmp_path) == {}


def test_csv_refuses_nested_columns(tmp_path):
    with raises(TypeError, "'tags'", "Parquet"):
        write_csv(pf.from_arrow(pa.table({"tags": [["a"]]})), tmp_path)
