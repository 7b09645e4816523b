"""COPY FROM STDIN: stream mode, bulk loads, and their formats."""

import struct

import psycopg
import pytest
from checks import wait_until
from golden_rows import CASES, LSN, golden_rows
from psycopg import errors, pq
from raw_client import results

HEADER, TRAILER = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff\xff"
UPSERT_SETTINGS = [
    "SET hg_experimental_copy_enable_on_conflict = on",
    "SET hg_experimental_affect_row_multiple_times_keep_last = on",
]


def load(connection, target, options, *pieces):
    cursor = connection.cursor()
    with cursor.copy(f"COPY {target} FROM STDIN WITH ({options})") as copy:
        for piece in pieces:
            copy.write(piece)
    return cursor.rowcount


def rows(sql, table="t"):
    return sql.execute(f"SELECT * FROM {table} ORDER BY 1").fetchall()


def binary(*pairs):
    return b"".join(struct.pack("!hiqiq", 2, 8, key, 8, value) for key, value in pairs)


def binary_row(count, row):
    return HEADER + struct.pack("!hi", count, len(row)) + row + TRAILER


@pytest.mark.parametrize("options", ["", "type=fixed"])
@pytest.mark.parametrize(
    ("action", "expected"), [("update", [(1, 11), (2, 21)]), ("'IGNORE'", [(1, 10), (2, 20)])]
)
def test_a_stream_settles_conflicts(sql, connect, options, action, expected):
    sql.execute("INSERT INTO t VALUES (1, 10)")
    data = HEADER + binary((2, 20), (1, 11), (2, 21)) + TRAILER
    mode = f"STREAM_MODE 'true', FORMAT 'binary', ON_CONFLICT {action}"
    assert load(connect(options=options), "t", mode, data) == 3
    assert rows(sql) == expected


def test_unlisted_columns_keep_their_values(sql):
    sql.execute("CREATE TABLE w (k int PRIMARY KEY, a text DEFAULT 'new', b text)")
    sql.execute("INSERT INTO w VALUES (1, 'old', 'old')")
    load(sql, "w (b, k)", "stream_mode true, on_conflict update", "x\t1\ny\t2")
    assert rows(sql, "w") == [(1, "old", "x"), (2, "new", "y")]


@pytest.mark.parametrize(
    ("form", "first", "second"),
    [
        ("binary", HEADER + struct.pack("!hiii", 2, 4, 1, 3) + b'a\n"', b"\0\2\0\0\0\4\0\0\0\2"),
        ("text", b'1\ta\\\n"\n', b"2\tb\\\n"),
        ("csv", b'1,"a\n"""\n', b'2,"b\n'),
        (r"csv, ESCAPE '\', NULL '\N'", b'1,"a\n\\""\n', b'2,"b\\"\n'),
    ],
    ids=["binary", "text", "csv", "escaped csv"],
)
def test_whole_rows_show_as_they_arrive_and_outlast_an_abort(sql, connect, form, first, second):
    sql.execute("CREATE TABLE w (k int, v text)")
    raw = connect().pgconn
    raw.send_query_params(f"COPY w FROM STDIN (stream_mode true, format {form})".encode(), [])
    assert results(raw)[0].status == pq.ExecStatus.COPY_IN
    for byte in first + second:
        raw.put_copy_data(bytes([byte]))
        raw.flush()
    wait_until(lambda: rows(sql, "w"))
    raw.put_copy_end(b"enough")
    assert b"COPY from stdin failed: enough" in results(raw)[0].error_message
    assert rows(sql, "w") == [(1, 'a\n"')]
    assert raw.exec_(b"SELECT 1").ntuples == 1


@pytest.mark.parametrize(
    ("options", "data", "sqlstate"),
    [
        ("format csv", b"1,10\n2,20\n3,x\n4,40\n", "22P02"),
        ("format csv", b"1,10\n2,20\n1,11\n4,40\n", "23505"),
        ("format binary", HEADER + binary((1, 10), (2, 20)) + b"\0\3", "22P04"),
        ("format binary", HEADER + binary((1, 10), (2, 20), (3, 30))[:-1], "22P04"),
    ],
)
def test_a_stream_keeps_the_rows_before_a_bad_one(sql, options, data, sqlstate):
    raw = sql.pgconn
    raw.send_query_params(f"COPY t FROM STDIN (stream_mode true, {options})".encode(), [])
    results(raw)
    raw.put_copy_data(data)
    raw.put_copy_end()
    assert results(raw)[0].error_field(pq.DiagnosticField.SQLSTATE).decode() == sqlstate
    assert rows(sql) == [(1, 10), (2, 20)]


@pytest.mark.parametrize("name", CASES)
def test_the_vendors_binary_rows_are_decoded(sandbox, connect, name):
    sandbox.switches.engine_version = "4.1"
    sql, golden = connect(), next(row for row in golden_rows() if row.name == name)
    # The vendor's client refuses jsonb here. The binlog's three fields serve as columns.
    types = ["int8"] * 3 + [kind.replace("jsonb", "json") for kind in golden.types]
    sql.execute(f"CREATE TABLE g ({', '.join(f'c{i} {kind}' for i, kind in enumerate(types))})")
    load(sql, "g", "stream_mode true, format binaryrow", binary_row(len(types), golden.row))

    holes = ", ".join(["%s"] * len(golden.values))
    sql.execute(f"INSERT INTO g SELECT c0, c1, c2, {holes} FROM g WHERE c0 = {LSN}", golden.values)
    copied, inserted = sql.execute("SELECT g::text FROM g")
    assert copied == inserted


def test_binary_rows_must_be_whole_and_of_the_current_schema(sandbox, connect):
    sandbox.switches.engine_version = "4.1"
    sql, row = connect(), struct.pack("<8xqq", 1, 10)
    options = "stream_mode true, format binaryrow, schema_version 1"
    with pytest.raises(errors.BadCopyFileFormat, match="invalid binaryrow"):
        load(sql, "t", options, binary_row(2, row[:-1]))
    assert load(sql, "t", options, binary_row(2, row)) == 1
    sql.execute("ALTER TABLE t ADD COLUMN j jsonb")
    with pytest.raises(psycopg.Error, match="mismatches the version of the table"):
        load(sql, "t (id, v)", options, binary_row(2, row))
    with pytest.raises(errors.FeatureNotSupported, match='jsonb column "j"'):
        load(sql, "t", "stream_mode true, format binaryrow")


def test_a_bulk_load_is_atomic_and_takes_no_duplicate(sql):
    with pytest.raises(errors.UniqueViolation):
        load(sql, "t", "format csv, stream_mode false", "1,10\n", "2,20\n", "1,11\n")
    assert rows(sql) == []


def test_a_bulk_upsert_needs_both_settings_and_is_atomic(sql):
    options = "format csv, on_conflict update"
    for setting in UPSERT_SETTINGS:
        with pytest.raises(errors.FeatureNotSupported, match=setting.split()[1]):
            load(sql, "t", options, "1,10\n")
        sql.execute(setting)
    assert load(sql, "t", options, "1,10\n", "1,11\n") == 2
    with pytest.raises(errors.NotNullViolation):
        load(sql, "t", options, "1,12\n", ",0\n")
    assert rows(sql) == [(1, 11)]


@pytest.mark.parametrize("options", ["format csv", "format csv, on_conflict update"])
@pytest.mark.parametrize(("shards", "locks"), [("", 1), ("0", 0)])
def test_a_bulk_load_locks_the_table_unless_it_names_shards(sql, connect, options, shards, locks):
    loader = connect()
    for setting in (*UPSERT_SETTINGS, f"SET hg_experimental_target_shard_list = '{shards}'"):
        loader.execute(setting)
    held = "SELECT FROM pg_locks WHERE relation = 't'::regclass AND mode LIKE 'ShareRow%'"
    with loader.cursor().copy(f"COPY t FROM STDIN ({options})") as copy:
        copy.write("1,10\n")
        assert (len(sql.execute(held).fetchall()), rows(sql)) == (locks, [])
    assert (sql.execute(held).fetchall(), rows(sql)) == ([], [(1, 10)])


def test_loading_takes_only_the_insert_privilege(sandbox, sql, connect):
    writer = connect(user="writer", password=sandbox.create_user("writer"))
    sql.execute("GRANT INSERT ON t TO writer")
    load(writer, "t", "format csv", "1,10\n")
    load(writer, "t", "format csv, stream_mode true", "2,20\n")
    assert rows(sql) == [(1, 10), (2, 20)]


@pytest.mark.parametrize(
    ("before", "since", "login", "target", "options"),
    [
        ("1.3.16", "1.3.17", "", "t", "stream_mode true"),
        ("2.2.25", "2.2.26", "", "t", "on_conflict update"),
        ("3.0", "3.1", "", "t (id)", "on_conflict update"),
        ("3.0", "3.1", "", "p", "stream_mode true"),
        ("3.0", "3.1", "type=fixed", "t", "stream_mode true"),
        ("4.0", "4.1", "", "t", "stream_mode true, schema_version 1"),
    ],
)
def test_what_came_with_a_release(sandbox, connect, before, since, login, target, options):
    sandbox.execute("CREATE TABLE p (k int) PARTITION BY LIST (k)")

    def attempt(engine):
        sandbox.switches.engine_version = engine
        connection = connect(options=login)
        connection.execute(";".join(UPSERT_SETTINGS))
        return load(connection, target, options)

    with pytest.raises(errors.FeatureNotSupported, match=f"came with {since}"):
        attempt(before)
    assert attempt(since) == 0


@pytest.mark.parametrize(
    ("login", "target", "options", "message"),
    [
        ("type=fixed", "t", "format csv", "FixedFe does not support COPY without stream_mode"),
        ("", "p", "format csv", "copy into its partitions"),
        ("", "p", "stream_mode true, on_conflict update", "needs a primary key"),
        ("", "t", "stream_mode true, on_conflict replace", "update or ignore"),
        ("", "t", "stream_mode true, format binaryrow", "came with 4.1"),
        ("", "t", "stream_mode true, format arrow", "not recognized"),
        ("", "t", "stream_mode true, colour blue", "not recognized"),
        ("", "t (id, w)", "stream_mode true", 'column "w"'),
        ("", "missing", "stream_mode true", "does not exist"),
    ],
)
def test_refused_loads_leave_the_connection_usable(sql, connect, login, target, options, message):
    sql.execute("CREATE TABLE p (k int) PARTITION BY LIST (k)")
    connection = connect(options=login)
    with pytest.raises(psycopg.Error, match=message):
        load(connection, target, options, "1\t1\n")
    assert connection.execute("SELECT 1").fetchall() == [(1,)]
