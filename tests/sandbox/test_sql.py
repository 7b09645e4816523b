"""Hologres's DDL, settings, shards and exports, and what it refuses."""

import os
import subprocess
from datetime import UTC, datetime

import psycopg
import pyarrow as pa
import pytest
from psycopg import errors
from raw_client import arrow_payloads, arrow_table, copy_data, decompress, results


def properties(sql, table):
    query = "SELECT property_key, property_value FROM hologres.hg_table_properties"
    return dict(sql.execute(f"{query} WHERE table_name = %s", [table]))


def value(sql, query):
    return sql.execute(query).fetchone()[0]


def test_psql_describes_a_table(sandbox):
    sandbox.execute("CREATE TABLE shown (id int PRIMARY KEY, note text)")
    environment = os.environ | sandbox.environment()
    assert b"note" in subprocess.check_output(["psql", "-Xc", r"\d shown"], env=environment)


def test_psql_takes_hologres_ddl(sandbox, sql):
    script = """
        CREATE EXTENSION hg_binlog;
        CALL hg_create_table_group('ten', 10);
        CREATE TABLE "A's" ("K" int, b text DEFAULT 'with (x = 1); ctid', PRIMARY KEY ("K", b))
            WITH (distribution_key = "K", orientation = 'row,column', table_group = 'ten');
        ALTER TABLE "A's" SET (binlog_level = 'replica', binlog_ttl = 60);
        BEGIN;
        CREATE TABLE old_style (id int);
        CALL set_table_property('old_style', 'distribution_key', 'ID');
        COMMIT;"""
    said = subprocess.check_output(
        ["psql", "-X", "-v", "ON_ERROR_STOP=1"],
        input=script,
        env=os.environ | sandbox.environment(),
        text=True,
    )
    assert said.splitlines()[:4] == ["CREATE EXTENSION", "CALL", "CREATE TABLE", "ALTER TABLE"]
    expected = {
        "distribution_key": "K",
        "orientation": "row,column",
        "table_group": "ten",
        "binlog.level": "replica",
        "binlog.ttl": "60",
    }
    assert properties(sql, "A's").items() >= expected.items()
    assert properties(sql, "old_style")["distribution_key"] == "id"


def test_prepared_ddl_and_if_not_exists(sql):
    for level in ("none", "replica"):
        statement = f"CREATE TABLE IF NOT EXISTS n (id int) WITH (binlog_level = '{level}')"
        assert sql.execute(statement, prepare=True).statusmessage == "CREATE TABLE"
    assert properties(sql, "n")["binlog.level"] == "none"


def test_truncate_renews_the_id_and_a_new_column_the_version(sql):
    first = properties(sql, "t")
    sql.execute("ALTER TABLE t ADD COLUMN w int")
    second = properties(sql, "t")
    sql.execute("TRUNCATE t")
    assert second == first | {"schema_version": "2"}
    assert properties(sql, "t")["table_id"] != first["table_id"]
    sql.execute("DROP TABLE t")
    assert properties(sql, "t") == {}


def test_partitions_take_after_their_parent(sql):
    sql.execute("""
        CREATE TABLE p (id int, ds text, PRIMARY KEY (id, ds)) PARTITION BY LIST (ds)
            WITH (binlog_level = 'replica', distribution_key = 'id', shard_count = 7);
        CREATE TABLE p_a PARTITION OF p FOR VALUES IN ('a');
        CREATE TABLE p_b (ds text NOT NULL, id int NOT NULL);
        ALTER TABLE p ATTACH PARTITION p_b FOR VALUES IN ('b');
        INSERT INTO p SELECT n, ds FROM generate_series(1, 20) n, unnest('{a,b}'::text[]) ds""")
    assert properties(sql, "p_a")["binlog.level"] == "replica"
    query = "SELECT hg_shard_id, id, ds FROM {}"
    children = sql.execute(f"{query.format('p_a')} UNION ALL {query.format('p_b')}")
    assert set(children) == set(sql.execute(query.format("p")))


def test_dynamic_partitions_are_created_ahead(sql):
    sql.execute("""
        CREATE TABLE p (ds text) PARTITION BY LIST (ds) WITH (
            auto_partitioning_enable = 'true', auto_partitioning_time_unit = 'day',
            auto_partitioning_time_zone = 'UTC', auto_partitioning_num_precreate = 2,
            auto_partitioning_time_format = 'YYYY-MM-DD')""")
    config = "SELECT time_unit, time_zone, num_precreate FROM hologres.hg_partitioning_config"
    assert sql.execute(config).fetchall() == [("DAY", "UTC", 2)]
    sql.execute("CALL sandbox.precreate_partitions('p', '2001-02-28 23:00+00')")
    children = value(sql, "SELECT array_agg(inhrelid::regclass::text ORDER BY 1) FROM pg_inherits")
    assert len(children) == 4
    assert {'"p_2001-02-28"', '"p_2001-03-01"'} < set(children)


def test_logical_partitions(sql):
    sql.execute("""
        CREATE TABLE p ("Ds" text NOT NULL, n int NOT NULL) LOGICAL PARTITION BY LIST ("Ds", n);
        INSERT INTO p VALUES ('a', 1), ('a', 1), ('b', 2)""")
    found = properties(sql, "p")
    assert found["is_logical_partitioned_table"] == "true"
    assert found["logical_partition_columns"] == '"Ds",n'
    listed = sql.execute("SELECT * FROM hologres.hg_list_logical_partition('public.p')")
    assert listed.fetchall() == [("Ds=a/n=1",), ("Ds=b/n=2",)]


def test_the_shard_column_is_hidden_but_works_wherever_a_column_does(sql):
    sql.execute("CREATE TABLE s (k text PRIMARY KEY); INSERT INTO s VALUES ('1'), ('42'), ('abc')")
    assert sql.execute("SELECT *, hg_shard_id FROM s").fetchall() == [
        ("1", 2),
        ("42", 0),
        ("abc", 3),
    ]
    assert value(sql, 'SELECT k FROM "public"."s" AS x WHERE hg_shard_id IN (3)') == "abc"
    assert value(sql, "SELECT max(hg_shard_id) FROM (SELECT hg_shard_id FROM s) q") == 3
    assert value(sql, "SELECT 'hg_shard_id' /* ctid */ FROM s") == "hg_shard_id"
    assert sql.execute("DELETE FROM s WHERE hg_shard_id >= 2").rowcount == 2


@pytest.mark.parametrize(
    ("kind", "literal", "hashed"),
    [
        ("timestamp", "1970-01-01 00:00:01.000002", b"1000002"),
        ("time", "00:00:01.000002", b"1000002"),
        ("numeric(12,2)", "1234.5", (123450).to_bytes(16, "little")),
        ("numeric(38,0)", "-" + "9" * 38, (1 - 10**38).to_bytes(16, "little", signed=True)),
    ],
)
def test_newer_key_types_hash_as_they_are_stored(sql, kind, literal, hashed):
    for table, column, key in (("typed", kind, literal), ("raw", "bytea", hashed)):
        sql.execute(f"CREATE TABLE {table} (k {column} PRIMARY KEY) WITH (shard_count = 1000)")
        sql.execute(f"INSERT INTO {table} VALUES (%s)", [key])
    assert value(sql, "SELECT hg_shard_id FROM typed") == value(sql, "SELECT hg_shard_id FROM raw")


def test_a_target_shard_list_narrows_an_export(sql):
    sql.execute("CREATE TABLE s (k int PRIMARY KEY); INSERT INTO s VALUES (1), (42)")
    sql.execute("SET hg_experimental_target_shard_list = '2,3'")
    assert arrow_table(sql, "SELECT * FROM s").to_pylist() == [{"k": 1}]
    sql.execute("RESET hg_experimental_target_shard_list")
    assert arrow_table(sql, "SELECT * FROM s").num_rows == 2


def test_instants_are_kept_to_the_millisecond(sql):
    sql.execute("CREATE TABLE i (at timestamptz, j json)")
    sql.execute("INSERT INTO i VALUES ('2024-01-01 00:00:00.123999+00', '[1,  2]')")
    stored = sql.execute("SELECT at, j::text FROM i").fetchone()
    assert stored == (datetime(2024, 1, 1, 0, 0, 0, 123000, UTC), "[1,  2]")


def test_versions_and_settings(sandbox, connect):
    sandbox.switches.engine_version = "3.0.24"
    sql = connect(options="-c hg_computing_resource=serverless")
    assert sql.info.server_version == 110003
    assert value(sql, "SHOW server_version") == "11.3"
    assert value(sql, "SELECT current_setting('server_version_num')") == "110003"
    assert value(sql, "SELECT version()").startswith("PostgreSQL 11.3 ")
    assert value(sql, "SELECT hg_version()").startswith("Hologres 3.0.24 ")
    assert value(sql, "SHOW hg_computing_resource") == "serverless"
    sql.execute("SET hg_computing_resource TO 'local'")
    assert value(sql, "SELECT current_setting('hg_computing_resource')") == "local"


@pytest.mark.parametrize(("framing", "marked"), [("legacy", False), ("current", True)])
def test_arrow_framing_batches_and_compression(sandbox, sql, framing, marked):
    sandbox.switches.arrow_framing = framing
    sandbox.switches.arrow_batch_rows = 2
    query = "SELECT generate_series(1, 5) AS n"
    payloads = arrow_payloads(sql, query)
    assert [pa.ipc.open_stream(payload).read_all().num_rows for payload in payloads] == [2, 2, 1]
    assert payloads[0].startswith(b"\xff\xff\xff\xff") == marked
    assert list(map(decompress, arrow_payloads(sql, query, "arrow_lz4"))) == payloads


def test_an_export_can_be_prepared_or_follow_another_statement(sql):
    export = b"COPY (SELECT 7 AS n) TO STDOUT (FORMAT arrow)"
    raw = sql.pgconn
    for send in (
        lambda: raw.exec_params(export, None),
        lambda: raw.exec_(b"SET statement_timeout = '1h'; " + export),
    ):
        assert send().status == psycopg.pq.ExecStatus.COPY_OUT
        assert copy_data(raw).startswith(b"PGCOPY")
        assert copy_data(raw) == b"\xff\xff"
        assert copy_data(raw) is None
        assert [result.command_status for result in results(raw)] == [b"COPY 1"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT gen_random_uuid() AS u", 'column "u" has a type that Arrow export lacks'),
        ("SELECT 'infinity'::date", "no infinite dates"),
        ("SELECT 1 / (n - 3) FROM generate_series(1, 5) n", "division by zero"),
        ("SELECT * FROM missing", "does not exist"),
    ],
)
def test_a_failed_export_leaves_the_connection_usable(sql, query, message):
    with pytest.raises(psycopg.Error, match=message):
        arrow_payloads(sql, query)
    assert arrow_table(sql, "SELECT 1 AS n").num_rows == 1


def test_jsonb_is_readable_in_arrow_only_as_text(sql):
    (row,) = arrow_table(sql, "SELECT j, j::text AS t FROM (SELECT jsonb '[1]') q (j)").to_pylist()
    assert row["t"] == "[1]"
    assert b"[1]" not in row["j"]


@pytest.mark.parametrize(
    ("engine", "statement", "sqlstate"),
    [
        ("4.0", "SELECT ctid FROM t", "42703"),
        ("4.0", "SELECT pg_catalog.pg_export_snapshot()", "42883"),
        ("4.0", "BEGIN ISOLATION LEVEL REPEATABLE READ", "0A000"),
        ("4.0", "SET default_transaction_isolation = 'serializable'", "0A000"),
        ("4.0", "DECLARE c CURSOR WITH HOLD FOR SELECT 1", "0A000"),
        ("4.0", "COPY t TO STDOUT", "0A000"),
        ("4.0", "CREATE TABLE child () INHERITS (t)", "0A000"),
        ("4.0", "COPY t FROM STDIN (FORMAT binary)", "0A000"),
        ("4.0", "SET hg_computing_resources = 'local'", "42704"),
        ("4.0", "SET idle_session_timeout = 0", "42704"),
        ("4.0", "CREATE TABLE n (a numeric)", "0A000"),
        ("4.0", "CREATE TABLE n (hg_shard_id int)", "42701"),
        ("4.0", "CREATE TABLE n (a int) PARTITION BY RANGE (a)", "0A000"),
        ("4.0", "CREATE TABLE n (a int) WITH (fillfactor = 50)", "22023"),
        ("4.0", "CREATE TABLE n (a int) WITH (binlog_level = 'all')", "22023"),
        ("4.0", "CREATE TABLE n (a int) WITH (binlog_level)", "42601"),
        ("4.0", "CREATE TABLE n (a int) WITH (table_group = 'missing')", "42704"),
        ("4.0", "CREATE TABLE n (a int) WITH (distribution_key = 'b')", "42703"),
        ("4.0", "CREATE TABLE n (a int PRIMARY KEY, b int) WITH (distribution_key = 'b')", "42P16"),
        ("3.0.23", "COPY (SELECT 1) TO STDOUT (FORMAT arrow)", "22023"),
        ("3.0", "CREATE TABLE n (a int) LOGICAL PARTITION BY LIST (a)", "42601"),
        ("3.0", "SELECT attgenerated FROM pg_attribute", "42703"),
        ("3.0", "SHOW fixed_frontend_port", "42704"),
        ("2.1", "SELECT time_format FROM hologres.hg_partitioning_config", "42703"),
    ],
)
@pytest.mark.parametrize("prepare", [False, True], ids=["simple", "prepared"])
def test_refusals(sandbox, connect, engine, statement, sqlstate, prepare):
    sandbox.switches.engine_version = engine
    sql = connect()
    with pytest.raises(errors.lookup(sqlstate)):
        sql.execute(statement, prepare=prepare)
    assert value(sql, "SELECT 1") == 1


def test_a_refusal_aborts_the_transaction_and_the_pipeline(sql):
    def write_and_then_fail():
        with sql.pipeline():
            sql.execute("INSERT INTO t VALUES (%s, 10)", [1])
            sql.execute("SELECT ctid FROM t")
            sql.execute("INSERT INTO t VALUES (%s, 20)", [2])

    with pytest.raises(errors.UndefinedColumn):
        write_and_then_fail()
    assert arrow_table(sql, "SELECT count(*) AS n FROM t").to_pylist() == [{"n": 0}]


def test_translation_stays_in_step_after_a_prepared_copy_in(sql):
    raw = sql.pgconn
    raw.exec_params(b"COPY t FROM STDIN (FORMAT csv)", None)
    raw.put_copy_data(b"1,10\n")
    raw.put_copy_end()
    assert [result.command_status for result in results(raw)] == [b"COPY 1"]
    assert arrow_table(sql, "SELECT v FROM t").to_pylist() == [{"v": 10}]
