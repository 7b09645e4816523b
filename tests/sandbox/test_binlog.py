"""The binlog: its order, its positions, its options, and what DDL does to it."""

import base64
import struct
from datetime import UTC, datetime

import psycopg
import pytest
from psycopg import errors
from raw_client import Stream, read_change

LOGGED = "WITH (binlog_level = 'replica', shard_count = 1)"


def cursor(sql, call):
    return sql.execute(f"SELECT hg_binlog_lsn FROM hg_get_binlog_cursor{call}").fetchone()[0]


def filters(*conditions):
    """Encodes (operator, column, bigint) conditions as `filter_pb_str`."""
    message = b""
    for operator, column, number in conditions:
        operand = struct.pack("<8xq", number)
        entry = bytes([8, operator, 18, len(column), *column.encode(), 26, len(operand), *operand])
        message += bytes([10, len(entry), *entry])
    return base64.b64encode(message).decode()


def test_changes_arrive_in_order_with_gaps_and_then_batches_are_empty(sql, stream):
    sql.execute("INSERT INTO t VALUES (1, 10), (2, NULL), (3, 30)")
    sql.execute("UPDATE t SET v = 11 WHERE id = 1")
    sql.execute("DELETE FROM t WHERE id = 3")
    shard = stream()
    changes = shard.changes(6)
    assert [(change.event, *change.values) for change in changes] == [
        *[(5, 1, 10), (5, 2, None), (5, 3, 30)],
        *[(3, 1, 10), (7, 1, 11), (2, 3, 30)],
    ]
    lsns = [change.lsn for change in changes]
    assert lsns == sorted(set(lsns))
    assert lsns[-1] - lsns[0] > len(lsns)
    assert shard.batch().rows == []


def test_a_slow_transaction_is_numbered_when_it_commits(sql, connect, stream):
    shard, slow = stream(), connect()
    with slow.transaction():
        slow.execute("INSERT INTO t VALUES (1, 10)")
        sql.execute("INSERT INTO t VALUES (2, 20)")
        (first,) = shard.changes(1)
    (second,) = shard.changes(1)
    assert (first.values, second.values) == ((2, 20), (1, 10))
    assert first.lsn < second.lsn
    assert first.time_us < second.time_us


def test_commit_order_holds_when_nobody_is_reading(sql, connect, stream):
    slow = connect()
    with slow.transaction():
        slow.execute("INSERT INTO t VALUES (1, 10)")
        sql.execute("INSERT INTO t VALUES (2, 20)")
    assert stream().events(2) == [(5, 2, 20), (5, 1, 10)]


def test_rolled_back_and_unlogged_writes_leave_no_record(sql, stream):
    with sql.transaction(force_rollback=True):
        sql.execute("INSERT INTO t VALUES (1, 10)")
    sql.execute("SET hg_experimental_generate_binlog = off")
    sql.execute("INSERT INTO t VALUES (2, 20)")
    sql.execute("RESET hg_experimental_generate_binlog")
    sql.execute("INSERT INTO t VALUES (3, 30)")
    assert stream().events(1) == [(5, 3, 30)]


def test_start_lsn_is_exclusive_and_wins_over_start_time(sql, stream):
    sql.execute("INSERT INTO t VALUES (1, 10)")
    first = cursor(sql, "('t', 'LATEST', 0)")
    between = datetime.now(UTC).isoformat(" ")
    sql.execute("INSERT INTO t VALUES (2, 20)")
    assert stream(start_lsn=first).events(1) == [(5, 2, 20)]
    assert stream(start_time=between).events(1) == [(5, 2, 20)]
    assert stream(start_time=between, start_lsn=0).events(2) == [(5, 1, 10), (5, 2, 20)]


def test_cursor_functions(sql, stream):
    assert cursor(sql, "('t', 'LATEST', 0)") == cursor(sql, "('t', 'OLDEST', 0)") == 0
    sql.execute("INSERT INTO t VALUES (1, 10), (2, 20), (3, 30)")
    assert (latest := cursor(sql, "('t', 'LATEST', 0)"))
    lsns = [change.lsn for change in stream().changes(3)]
    assert (cursor(sql, "('t', 'OLDEST', 0)"), latest) == (lsns[0], lsns[2])
    assert cursor(sql, f"_by_lsn('t', {lsns[0] + 1}, 0)") == lsns[1]
    assert cursor(sql, "_by_timestamp('t', '2000-01-01', 0)") == lsns[0]

    coming = cursor(sql, "_by_timestamp('t', now(), 0)")
    sql.execute("INSERT INTO t VALUES (4, 40)")
    assert cursor(sql, "('t', 'LATEST', 0)") == coming
    with pytest.raises(psycopg.Error, match="Get binlog cursor in future time"):
        cursor(sql, "_by_timestamp('t', now() + '1 hour', 0)")


def test_naming_a_binlog_column_reads_the_log(sql):
    sql.execute("INSERT INTO t VALUES (1, 10); DELETE FROM t")
    found = sql.execute("SELECT hg_binlog_event_type, hg_shard_id, * FROM t ORDER BY hg_binlog_lsn")
    assert found.fetchall() == [(5, 0, 1, 10), (2, 0, 1, 10)]


def test_batch_size_projection_and_compression(sql, stream):
    sql.execute(f"""CREATE TABLE w (a bigint, "it's ""b"" " bigint, c bigint) {LOGGED}""")
    sql.execute("INSERT INTO w SELECT n, -n, 2 * n FROM generate_series(1, 3) n")
    names = '''"c","it's ""b"" ","c"'''
    shard = stream("w", batch_size=2, projection_column_names=names, enable_compression="true")
    batches = [[read_change(row, 2).values for row in shard.batch().rows] for _ in range(2)]
    assert batches == [[(-1, 2), (-2, 4)], [(-3, 6)]]


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [
        ([(1, "v", 20)], [3]),
        ([(2, "v", 20), (6, "id", 3)], [2]),
        ([(3, "v", 20)], [1]),
        ([(4, "v", 20)], [1, 2]),
        ([(5, "hg_binlog_event_type", 5), (7, "v", 0)], [4]),
        ([(8, "v", 0)], [1, 2, 3]),
    ],
)
def test_a_filtered_row_stays_as_a_marked_entry(sql, stream, conditions, kept):
    sql.execute("INSERT INTO t VALUES (1, -10), (2, 20), (3, 30), (4, NULL)")
    rows = stream(filter_pb_str=filters(*conditions)).rows(4)
    assert [read_change(row, 2).values[0] for row in rows if not row[0] & 0x80] == kept


@pytest.mark.parametrize(
    ("last_without", "options"),
    [
        ("2.0", {}),
        ("3.1", {"projection_column_names": '"id"'}),
        ("3.1", {"enable_compression": "true"}),
        ("3.2", {"filter_pb_str": filters((8, "v", 0))}),
        ("3.2", {"consumer_group": "mine"}),
        ("3.0", {"logical_partition_values": '"1"'}),
    ],
)
def test_an_older_engine_refuses_newer_options(sandbox, stream, last_without, options):
    sandbox.switches.engine_version = last_without
    with pytest.raises(errors.InvalidParameterValue, match="lacks"):
        stream(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "missing"}, "does not exist"),
        ({"table": "t; DROP TABLE t"}, "invalid name syntax"),
        ({"table": "plain"}, "binlog is not enabled"),
        ({"table": "parent"}, "read its partitions"),
        ({"shard": 1}, "no shard 1"),
        ({"batch_size": 0}, "batch_size"),
        ({"start_lsn": "0/0"}, "start_lsn"),
        ({"start_time": "noon"}, "invalid input syntax"),
        ({"colour": "red"}, '"colour" is unknown'),
        ({"projection_column_names": "id"}, "double-quoted"),
        ({"projection_column_names": '"x"'}, 'column "x" does not exist'),
        ({"filter_pb_str": "CgE="}, "not a valid list"),
        ({"filter_pb_str": filters((5, "v", 1)), "projection_column_names": '"id"'}, "not among"),
    ],
)
def test_a_bad_request_is_refused(sql, stream, options, message):
    sql.execute("CREATE TABLE plain (id int)")
    sql.execute(f"CREATE TABLE parent (id int) PARTITION BY LIST (id) {LOGGED}")
    with pytest.raises(psycopg.Error, match=message):
        stream(**options)


def test_reading_needs_select_and_nothing_more(sandbox, sql, cleanup):
    uri = f"{sandbox.uri()}?user=reader&password={sandbox.create_user('reader')}"
    with pytest.raises(errors.InsufficientPrivilege):
        Stream(uri, "t")
    sql.execute("INSERT INTO t VALUES (1, 10); GRANT SELECT ON t TO reader")
    assert cleanup(Stream(uri, "t")).events(1) == [(5, 1, 10)]
    reader = cleanup(psycopg.connect(uri))
    assert cursor(reader, "('t', 'LATEST', 0)") == 1
    assert reader.execute("SELECT hg_shard_id FROM t").fetchall() == [(0,)]


def test_upserts_can_appear_as_a_delete_and_an_insert(sandbox, sql, stream):
    sandbox.switches.upsert_events = "delete_insert"
    for value in (10, 11):
        sql.execute(
            "INSERT INTO t VALUES (1, %s) ON CONFLICT (id) DO UPDATE SET v = %s", [value] * 2
        )
    sql.execute("UPDATE t SET v = 12")
    assert [event for event, _, _ in stream().events(5)] == [5, 2, 5, 3, 7]


def test_no_record_is_older_than_a_heartbeat_before_it(sandbox, connect, stream):
    sandbox.switches.heartbeats = True
    shard, slow = stream(), connect()
    with slow.transaction():
        slow.execute("INSERT INTO t VALUES (1, 10)")
        seen = shard.changes(2)
    while seen[-1].event == 27:
        seen += shard.changes(1)
    assert seen[0].event == 27
    assert [change.time_us for change in seen] == sorted(change.time_us for change in seen)


def test_an_idle_stream_can_be_silenced(sandbox, stream):
    sandbox.switches.idle_interval = None
    with pytest.raises(TimeoutError):
        stream().payload(timeout=0.6)


def test_old_records_come_in_the_current_schema(sql, stream):
    sql.execute("INSERT INTO t VALUES (1, 10)")
    before = stream().batch().schema_version
    sql.execute("ALTER TABLE t ADD COLUMN w bigint; INSERT INTO t VALUES (2, 20, 200)")
    assert stream().batch().schema_version == before + 1
    assert stream().events(2, width=3) == [(5, 1, 10, None), (5, 2, 20, 200)]
    sql.execute("ALTER TABLE t DROP COLUMN v")
    assert stream().events(2) == [(5, 1, None), (5, 2, 200)]


@pytest.mark.parametrize(
    "statement",
    [
        "TRUNCATE t",
        "DROP TABLE t",
        "ALTER TABLE t SET (shard_count = 2)",
        "ALTER TABLE t ALTER v TYPE int",
        "CALL set_table_property('t', 'binlog.level', 'none')",
    ],
)
def test_an_open_stream_fails_once_its_log_is_gone(sql, stream, statement):
    shard = stream()
    sql.execute(statement)
    with pytest.raises(psycopg.Error, match="Table not found, table id"):
        shard.rows(1)


def test_an_orphaned_stream_can_idle_instead(sandbox, sql, stream):
    sandbox.switches.orphaned_streams = "idle"
    sql.execute("INSERT INTO t VALUES (1, 10)")
    orphan = stream()
    orphan.rows(1)
    sql.execute("TRUNCATE t; INSERT INTO t VALUES (2, 20), (3, 30)")
    assert stream().events(2) == [(5, 2, 20), (5, 3, 30)]
    assert [orphan.batch().rows for _ in range(3)] == [[], [], []]


def test_an_open_truncate_does_not_stall_other_streams(sql, connect, stream):
    sql.execute(f"CREATE TABLE other (id bigint, v bigint) {LOGGED}")
    sql.execute("INSERT INTO other VALUES (1, 10)")
    with (locker := connect()).transaction():
        locker.execute("TRUNCATE other")
        sql.execute("INSERT INTO t VALUES (2, 20)")
        assert stream().events(1) == [(5, 2, 20)]


def test_expired_records_are_skipped_in_silence(sandbox, sql, stream):
    sql.execute("INSERT INTO t VALUES (1, 10), (2, 20)")
    between = datetime.now(UTC)
    sql.execute("INSERT INTO t VALUES (3, 30)")
    sandbox.expire_binlog("t", before=between)
    assert stream(start_lsn=1).events(1) == [(5, 3, 30)]
    assert cursor(sql, "('t', 'OLDEST', 0)") == cursor(sql, "('t', 'LATEST', 0)") > 1
    sandbox.expire_binlog("t")
    assert cursor(sql, "('t', 'OLDEST', 0)") == 0


def test_records_older_than_the_ttl_go_when_a_reader_comes(sandbox):
    oldest = "SELECT hg_binlog_lsn FROM hg_get_binlog_cursor('t', 'OLDEST', 0)"
    sandbox.execute("INSERT INTO t VALUES (1, 10)")
    assert sandbox.execute(oldest) == [("1",)]
    sandbox.execute("ALTER TABLE t SET (binlog_ttl = 0)")
    assert sandbox.execute(oldest) == [("0",)]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_each_shards_log_folds_to_its_scan(sql, key):
    sql.execute(f"CREATE TABLE f (id bigint {key}, v bigint) WITH (binlog_level = 'replica')")
    sql.execute("INSERT INTO f SELECT n, n FROM generate_series(1, 200) n")
    sql.execute("UPDATE f SET v = -v WHERE id % 2 = 0; DELETE FROM f WHERE id % 3 = 0")
    sql.execute("ALTER TABLE f ADD COLUMN w int; UPDATE f SET id = id + 1000 WHERE id % 5 = 0")
    folded = sql.execute("""
        SELECT hg_shard_id, id, v FROM f GROUP BY 1, 2, 3
        HAVING sum(CASE WHEN hg_binlog_event_type IN (5, 7) THEN 1 ELSE -1 END) <> 0""")
    scanned = set(sql.execute("SELECT hg_shard_id, id, v FROM f"))
    assert set(folded) == scanned
    assert {shard for shard, _, _ in scanned} == {0, 1, 2, 3}


def test_hundreds_of_streams_share_one_backend(sql, stream):
    sql.execute("""
        CREATE TABLE many (id bigint PRIMARY KEY, v bigint)
        WITH (binlog_level = 'replica', shard_count = 300)""")
    shards = [stream("many", shard=shard) for shard in range(300)]
    sql.execute("INSERT INTO many SELECT n, 0 FROM generate_series(1, 3000) n")
    expected = sql.execute("SELECT hg_shard_id, array_agg(id ORDER BY id) FROM many GROUP BY 1")
    for shard, ids in expected:
        assert [row_id for _, row_id, _ in shards[shard].events(len(ids))] == ids
    backends = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
    assert sql.execute(backends).fetchone() == (2,)
