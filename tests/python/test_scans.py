"""Bulk scans: every row once, under one snapshot, from any kind of relation."""

from contextlib import suppress

import pytest
from checks import DEADLINE, ids_of, raises, rows_of, wait_until
from database import BULK_IDS

import tailrace as pf
from tailrace import col

PARTITIONED = """
    CREATE TABLE source (id int, qty int, pad text) PARTITION BY RANGE (id);
    CREATE TABLE low (pad text, gone int, qty int, id int); ALTER TABLE low DROP gone;
    ALTER TABLE source ATTACH PARTITION low FOR VALUES FROM (0) TO (40000);
    CREATE TABLE high PARTITION OF source DEFAULT PARTITION BY HASH (id);
    CREATE TABLE high_0 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE high_1 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO source TABLE bulk"""
RELATIONS = {
    "view": "CREATE VIEW source AS TABLE bulk",
    "materialized view": "CREATE MATERIALIZED VIEW source AS TABLE bulk",
    "unlogged table": "CREATE UNLOGGED TABLE source AS TABLE bulk",
    "partitioned table": PARTITIONED,
    "inheritance parent": """
        CREATE TABLE source AS SELECT * FROM bulk WHERE id <= 30000;
        CREATE TABLE left_child () INHERITS (source); CREATE TABLE right_child () INHERITS (source);
        CREATE TABLE grandchild (more int) INHERITS (left_child, right_child);
        INSERT INTO grandchild SELECT * FROM bulk WHERE id > 30000""",
}


@pytest.fixture
def db(db):
    db.create_bulk()
    return db


@pytest.fixture
def halfway(proxy, background):
    """Starts reading a frame's ids through the proxy, and holds it after the first megabyte."""

    def start(frame):
        proxy.freeze_after(1_000_000)
        ids = background(ids_of, frame)
        wait_until(lambda: proxy.frozen)
        return ids

    return start


@pytest.mark.parametrize("parallelism", ["1", "4"])
def test_a_scan_sees_one_moment_while_a_writer_moves_rows(db, proxy, halfway, parallelism):
    pf.config.set("parallelism.default", parallelism)
    ids = halfway(db.scan("bulk", endpoint=proxy.endpoint))
    db.execute("""
        UPDATE bulk SET id = -id WHERE id % 7 = 0; DELETE FROM bulk WHERE id % 11 = 0;
        INSERT INTO bulk VALUES (0)""")
    db.execute("VACUUM bulk")
    proxy.thaw()
    assert ids.result(DEADLINE) == BULK_IDS


@pytest.mark.parametrize(("parallelism", "most"), [("1", 2), ("3", 4)])
def test_a_large_table_is_read_on_as_many_connections_as_configured(db, parallelism, most):
    pf.config.set("parallelism.default", parallelism)
    assert ids_of(db.scan("bulk")) == BULK_IDS
    assert most - 1 <= len(db.sessions()) <= most


def test_rows_beyond_the_planners_estimate_are_read(db):
    db.execute("ANALYZE bulk")
    db.execute("INSERT INTO bulk SELECT -id, qty, pad FROM bulk")
    assert ids_of(db.scan("bulk")) == db.column("SELECT id FROM bulk ORDER BY id")


@pytest.mark.parametrize("relation", RELATIONS)
def test_every_kind_of_relation_gives_each_row_once(db, relation):
    """The role has no privilege on partitions, children or underlying tables."""
    role = db.create_role()
    db.execute(f"{RELATIONS[relation]}; GRANT SELECT ON source TO {role['username']}")
    expected = db.rows("SELECT id, qty FROM bulk ORDER BY id")
    for login in ({}, role):
        assert rows_of(db.scan("source", **login).select("id", "qty")) == expected


def test_foreign_tables_are_read_alone_and_as_partitions_with_their_key_on_trust(db):
    db.execute(f"""
        CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
        {PARTITIONED};
        CREATE FOREIGN TABLE remote PARTITION OF source FOR VALUES FROM (-9) TO (0) SERVER files
            OPTIONS (filename '{db.server.write_file("remote.csv", "-1,5,x")}', format 'csv')""")
    assert rows_of(db.scan("remote", primary_key="id")) == [(-1, 5, "x")]
    assert ids_of(db.scan("source")) == [-1, *BULK_IDS]


def test_a_parents_row_security_policy_covers_its_partitions(db):
    db.execute(f"""{PARTITIONED};
        ALTER TABLE source ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON source USING (id = 7)""")
    assert ids_of(db.scan("source", **db.create_role("IN ROLE pg_read_all_data"))) == [7]


def test_an_error_in_a_views_query_ends_the_scan_with_the_servers_words(db):
    db.execute("CREATE VIEW source AS SELECT 1 / (50000 - id) AS id FROM bulk")
    with raises(pf.Error, "division by zero"):
        db.scan("source", retry_sleep_step_ms=600_000).to_arrow()


def test_only_the_columns_that_are_used_leave_the_server(db, proxy):
    frame = db.scan("bulk", endpoint=proxy.endpoint).filter(col("qty").is_null).select("id")
    assert ids_of(frame) == BULK_IDS[99::100]
    assert db.value("SELECT pad FROM bulk WHERE id = 100").encode() not in proxy.replies


@pytest.mark.parametrize("pushed", [False, True])
def test_push_down_keeps_unwanted_rows_on_the_server(db, proxy, pushed, capsys):
    frame = db.scan("bulk", endpoint=proxy.endpoint, filter_push_down=pushed)
    frame = frame.filter(col("id") > 59997)
    assert ids_of(frame) == BULK_IDS[-3:]
    unwanted = db.value("SELECT pad FROM bulk WHERE id = 1").encode()
    assert (unwanted not in proxy.replies) == pushed
    frame.explain(show_physical_execution_plan=True)
    assert ("WHERE" in capsys.readouterr().out) >= pushed


def test_read_postgres_pushes_filters_and_limits_down_by_default(db, proxy):
    uri = db.uri.replace(db.login["endpoint"], proxy.endpoint)
    frame = pf.read_postgres(uri, table_name="bulk", binlog=False)
    assert len(frame.filter(col("id") > 100).limit(5).collect()) == 5
    assert len(proxy.replies) < 100_000


@pytest.mark.parametrize("pushed", [False, True])
def test_a_limit_applies_after_the_filters_before_it_and_before_those_after_it(db, pushed):
    frame = db.scan("bulk", filter_push_down=pushed).select("id")
    for count in (0, 1, 45_000, 100_000):
        ids = ids_of(frame.limit(count))
        assert len(ids) == len(set(ids)) == min(count, len(BULK_IDS))
    assert ids_of(frame.filter(col("id") > 59_997).limit(3)) == BULK_IDS[-3:]
    assert len(ids_of(frame.limit(7).head(9))) == 7
    db.execute("CREATE VIEW sorted AS SELECT id FROM bulk ORDER BY id")
    assert ids_of(db.scan("sorted", filter_push_down=pushed).limit(3).filter(col("id") > 2)) == [3]


@pytest.mark.parametrize("parallelism", ["1", "4"])
def test_a_lost_connection_resumes_at_the_exact_row(db, proxy, parallelism):
    pf.config.set("parallelism.default", parallelism)
    frame = db.scan("bulk", endpoint=proxy.endpoint)
    for size in (50_000, 5_000_000, 14_000_000):
        proxy.cut_after(size)
    assert ids_of(frame) == BULK_IDS
    assert not proxy.faults_pending


def test_a_lost_connection_fails_a_query_that_cannot_be_resumed(db, proxy):
    db.execute("CREATE VIEW shuffled AS SELECT * FROM bulk ORDER BY random()")
    scan = db.open(db.scan("shuffled", endpoint=proxy.endpoint))
    proxy.cut_after(15_000_000)
    scan.fails((pf.ConnectionFailedError, pf.ContinuityError), "shuffled")


def test_losing_every_connection_never_mixes_two_snapshots(db, proxy, halfway):
    ids = halfway(db.scan("bulk", endpoint=proxy.endpoint))
    db.terminate(*db.sessions())
    db.execute("UPDATE bulk SET id = -id WHERE id % 7 = 0")
    proxy.cut()
    proxy.thaw()
    with suppress(pf.ConnectionFailedError, pf.ContinuityError):
        assert ids.result(DEADLINE) in (BULK_IDS, db.column("SELECT id FROM bulk ORDER BY id"))


@pytest.mark.parametrize(
    "ddl",
    [
        "TRUNCATE source",
        "TRUNCATE high_1",
        "VACUUM FULL source",
        "ALTER TABLE source ALTER qty TYPE bigint",
        "ALTER TABLE source DETACH PARTITION high",
        "ALTER TABLE source RENAME TO old; CREATE TABLE source (LIKE old)",
    ],
)
def test_ddl_during_a_scan_gives_the_old_rows_or_an_error(db, proxy, halfway, background, ddl):
    pf.config.set("parallelism.default", "1")
    db.execute(PARTITIONED)
    ids = halfway(db.scan("source", endpoint=proxy.endpoint))
    change = background(db.connect().execute, ddl)
    wait_until(lambda: change.done() or db.rows("SELECT FROM pg_locks WHERE NOT granted"))
    proxy.thaw()
    with suppress(pf.SchemaError, pf.ContinuityError):
        assert ids.result(DEADLINE) == BULK_IDS
    change.result(DEADLINE)


def test_a_scan_that_waited_behind_a_reload_never_sees_an_empty_table(db, background):
    frame = db.scan("bulk")
    loader = db.connect()
    loader.execute("BEGIN; TRUNCATE bulk; INSERT INTO bulk VALUES (7)")
    ids = background(ids_of, frame)
    wait_until(lambda: db.sessions("wait_event_type = 'Lock'"))
    loader.execute("COMMIT")
    with suppress(pf.SchemaError, pf.ContinuityError):
        assert ids.result(DEADLINE) == [7]


def test_a_batch_size_other_than_the_default_is_a_cap(db):
    frame = db.scan("bulk", fetch_size=700)
    with frame.iter_batches(batch_size=10_000, batch_format="arrow") as batches:
        sizes = [batch.num_rows for batch in batches]
    assert max(sizes) <= 700
    assert sum(sizes) == len(BULK_IDS)
