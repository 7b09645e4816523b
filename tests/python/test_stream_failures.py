"""What stops a stream, at start-up or later, and what does not."""

import pytest
from checks import NO_SECOND_TRY, bag, fold, ids_of, wait_until
from database import UPSERT

import tailrace as pf

PARTITIONED = """
    CREATE TABLE parent (id int PRIMARY KEY, qty int) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF parent FOR VALUES FROM (0) TO (100);
    CREATE TABLE high (gone text, qty int, id int NOT NULL); ALTER TABLE high DROP gone;
    ALTER TABLE parent ATTACH PARTITION high FOR VALUES FROM (100) TO (200);
    ALTER TABLE parent REPLICA IDENTITY FULL;
    ALTER TABLE low REPLICA IDENTITY FULL; ALTER TABLE high REPLICA IDENTITY FULL;
    INSERT INTO parent VALUES (1, 10), (101, 20);"""
INHERITED = """
    CREATE TABLE parent (id int PRIMARY KEY, qty int); ALTER TABLE parent REPLICA IDENTITY FULL;
    CREATE TABLE high (more text, qty int, id int PRIMARY KEY);
    ALTER TABLE high INHERIT parent, REPLICA IDENTITY FULL;
    INSERT INTO parent VALUES (1, 10); INSERT INTO high VALUES ('x', 20, 101);"""
NEW_PARTITION = "CREATE TABLE fresh PARTITION OF parent FOR VALUES FROM (200) TO (300);"


@pytest.mark.parametrize(
    ("setup", "facts"),
    [
        ("CREATE VIEW source AS TABLE items", ["binlog=False"]),
        ("CREATE MATERIALIZED VIEW source AS TABLE items", ["binlog=False"]),
        (
            "CREATE UNLOGGED TABLE source (id int); ALTER TABLE source REPLICA IDENTITY FULL",
            ["LOGGED"],
        ),
        (
            """CREATE FOREIGN DATA WRAPPER stub; CREATE SERVER stub FOREIGN DATA WRAPPER stub;
            CREATE FOREIGN TABLE source (id int) SERVER stub""",
            ["foreign"],
        ),
        ("CREATE TABLE source (id int PRIMARY KEY)", ["REPLICA IDENTITY FULL", "UPSERT"]),
        ("CREATE TABLE source (id int)", ["ALTER TABLE", "REPLICA IDENTITY FULL"]),
        (
            """CREATE TABLE source (id int, twice int GENERATED ALWAYS AS (id * 2) STORED);
            ALTER TABLE source REPLICA IDENTITY FULL""",
            ["twice", "generated"],
        ),
    ],
    ids=["view", "materialized", "unlogged", "foreign", "identity", "no key", "generated"],
)
def test_a_relation_that_cannot_be_streamed_is_refused(db, setup, facts):
    db.execute(setup)
    db.refuses(pf.SetupError, "source", *facts, table="source", **NO_SECOND_TRY)


@pytest.mark.parametrize(
    ("change", "fact"),
    [("REPLICA IDENTITY DEFAULT", "REPLICA IDENTITY FULL"), ("SET UNLOGGED", "LOGGED")],
)
def test_every_partition_is_checked(db, change, fact):
    db.execute(f"{PARTITIONED} ALTER TABLE high {change}")
    db.refuses(pf.SetupError, "high", fact, table="parent")


@pytest.mark.parametrize("identity", ["NOTHING", "USING INDEX by_qty"])
def test_upsert_is_refused_when_the_identity_lacks_the_key(db, identity):
    db.execute(f"""
        CREATE UNIQUE INDEX by_qty ON items (qty);
        ALTER TABLE items ALTER qty SET NOT NULL, REPLICA IDENTITY {identity}""")
    db.refuses(pf.SetupError, "items", "REPLICA IDENTITY", primary_key="id", **UPSERT)
    db.execute("UPDATE items SET qty = 0")


def test_a_generated_column_can_be_scanned_or_left_out_of_a_stream(db):
    db.execute("""
        ALTER TABLE items ADD twice int GENERATED ALWAYS AS (qty * 2) STORED, ADD note text""")
    assert db.scan().take(1)[0]["twice"] == 20
    stream = db.open(db.read().select("id", "note"))
    stream.take(1)
    db.execute("INSERT INTO items (id, qty, note) VALUES (2, 20, 'new')")
    assert stream.take(1) == [("+I", 2, "new")]


def test_a_stream_never_breaks_the_applications_writes(db):
    db.execute("CREATE TABLE nokey (qty int); INSERT INTO nokey VALUES (0)")
    db.follow()
    db.execute("CREATE TABLE child () INHERITS (items); INSERT INTO child VALUES (2, 20)")
    db.execute("UPDATE nokey SET qty = 1; UPDATE items SET qty = 1; DELETE FROM items")


def test_a_server_without_logical_logging_can_be_scanned_but_not_streamed(own_server):
    db = own_server(wal_level="replica")
    assert ids_of(db.scan()) == [1]
    db.refuses(pf.SetupError, "wal_level", "logical", **NO_SECOND_TRY)


def test_a_standby_can_be_scanned_but_not_streamed(own_server):
    db = own_server()
    db.server.stop()
    db.server.write_file("data/standby.signal", "")
    db.server.start()
    db.reconnect()
    assert ids_of(db.scan()) == [1]
    db.refuses(pf.SetupError, "standby", **NO_SECOND_TRY)


def test_a_stream_refuses_to_count_as_a_synchronous_standby(own_server):
    db = own_server(synchronous_standby_names="*", synchronous_commit="local")
    db.refuses(pf.SetupError, "synchronous_standby_names", **NO_SECOND_TRY)


@pytest.mark.parametrize("free", [0, 1])
def test_too_few_free_slots_are_reported(db, free):
    db.execute(f"""
        SELECT pg_create_physical_replication_slot('taken_' || n, temporary => true)
        FROM generate_series({free + 1}, current_setting('max_replication_slots')::int) n""")
    db.refuses(pf.SetupError, "max_replication_slots", **NO_SECOND_TRY)


@pytest.mark.parametrize(
    "ddl",
    [
        "ALTER TABLE items ADD note text DEFAULT 'new'",
        "ALTER TABLE items ADD span interval DEFAULT '1 day'",
        "ALTER TABLE items ADD acl aclitem DEFAULT 'postgres=r/postgres'",
        "ALTER TABLE items DROP unread",
        "ALTER TABLE items RENAME unread TO ignored",
        "ALTER TABLE items ALTER qty SET DEFAULT 5, ALTER qty SET STATISTICS 50",
        "ALTER TABLE items ALTER qty SET NOT NULL",
        "CREATE INDEX ON items (qty)",
        "GRANT SELECT (qty) ON items TO PUBLIC",
        "VACUUM FULL ANALYZE items",
        "CLUSTER items USING items_pkey",
        "CREATE PUBLICATION unrelated FOR TABLE items",
    ],
)
def test_ddl_that_changes_nothing_read_does_not_stop_a_stream(db, ddl):
    db.execute("ALTER TABLE items ADD unread int")
    stream = db.follow(columns=["id", "qty"])
    db.execute(ddl)
    db.execute("UPDATE items SET qty = 11")
    assert stream.take(2) == [("-U", 1, 10), ("+U", 1, 11)]


@pytest.mark.parametrize("written", [False, True], ids=["idle", "written"])
@pytest.mark.parametrize(
    ("ddl", "fact"),
    [
        ("ALTER TABLE items DROP qty", "qty"),
        ("ALTER TABLE items DROP qty, ADD qty int", "qty"),
        ("ALTER TABLE items RENAME qty TO amount", "qty"),
        ("ALTER TABLE items ALTER qty TYPE real", "qty"),
        ("ALTER TABLE items ALTER qty TYPE int USING qty + 1", "qty"),
        ("ALTER TABLE items RENAME TO old; CREATE TABLE items (LIKE old)", "items"),
        ("DROP TABLE items; CREATE TABLE items (id int, qty int)", "items"),
    ],
)
def test_a_change_to_what_is_read_stops_a_stream_before_any_wrong_row(db, ddl, fact, written):
    stream = db.follow()
    db.execute(ddl + ("; INSERT INTO items VALUES (2)" if written else ""))
    assert stream.fails(pf.SchemaError, "items", fact) == []
    wait_until(lambda: not db.slots())


@pytest.mark.parametrize("ddl", ["DROP TABLE items", "ALTER TABLE items RENAME TO other"])
def test_a_table_that_vanishes_stops_a_stream(db, ddl):
    stream = db.follow()
    db.execute(ddl)
    stream.fails(pf.SchemaError, "items")


def test_a_renamed_enum_label_stops_a_stream(db):
    db.execute("CREATE TYPE mood AS ENUM ('sad'); ALTER TABLE items ADD feel mood DEFAULT 'sad'")
    stream = db.follow()
    db.execute("ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'; DELETE FROM items")
    assert stream.fails(pf.SchemaError, "feel") == []


def test_truncate_stops_a_stream_after_the_changes_before_it(db):
    stream = db.follow()
    db.execute("INSERT INTO items VALUES (2, 20)")
    db.execute("TRUNCATE items; INSERT INTO items VALUES (9, 9)")
    assert stream.fails(pf.ContinuityError, "items", "TRUNCATE") == [("+I", 2, 20)]
    wait_until(lambda: not db.slots())


@pytest.mark.parametrize("write", ["UPDATE items SET qty = 11", "DELETE FROM items"])
def test_a_change_without_its_old_values_stops_a_stream(db, write):
    stream = db.follow()
    db.execute(f"""
        ALTER TABLE items REPLICA IDENTITY DEFAULT; {write};
        ALTER TABLE items REPLICA IDENTITY FULL""")
    assert stream.fails(pf.SetupError, "items", "REPLICA IDENTITY FULL") == []


@pytest.mark.parametrize(
    "ddl",
    [
        "ALTER PUBLICATION {0} SET (publish = 'insert')",
        "ALTER PUBLICATION {0} DROP TABLE items",
        "ALTER PUBLICATION {0} DROP TABLE items; {1}; ALTER PUBLICATION {0} ADD TABLE items",
        "DROP PUBLICATION {0}; {1}",
    ],
)
def test_an_altered_publication_stops_a_stream(db, ddl):
    stream = db.follow()
    (name,) = db.publications()
    db.execute(ddl.format(name, "DELETE FROM items"))
    stream.fails(pf.ContinuityError, "publication")


def test_a_publication_that_hides_the_truncation_of_partitions_is_refused(db):
    db.execute(f"""{PARTITIONED}
        CREATE PUBLICATION feed FOR TABLE parent WITH (publish_via_partition_root)""")
    options = {"table": "parent", "extra_options": {"publication.name": "feed"}}
    db.refuses(pf.SetupError, "feed", "publish_via_partition_root", **options)


@pytest.mark.parametrize("options", [{}, {"publication.name": "feed"}], ids=["own", "existing"])
def test_changes_of_every_partition_arrive_as_the_parents(db, options):
    db.execute(PARTITIONED + "CREATE PUBLICATION feed FOR TABLE parent")
    stream = db.follow("parent", extra_options=options)
    db.execute(f"{NEW_PARTITION} ALTER TABLE fresh REPLICA IDENTITY FULL")
    db.execute("""
        INSERT INTO fresh VALUES (201, 30); UPDATE parent SET qty = qty + 1;
        UPDATE parent SET id = 102 WHERE id = 1; INSERT INTO parent VALUES (9, 9)""")
    stream.through(9)
    assert fold(stream.seen) == bag(db.rows("TABLE parent"))


def test_changes_of_inheritance_children_arrive_as_the_parents(db):
    db.execute(INHERITED)
    stream = db.follow("parent")
    db.execute("UPDATE parent SET qty = qty + 1; INSERT INTO parent VALUES (9, 9)")
    stream.through(9)
    assert fold(stream.seen) == bag(db.rows("TABLE parent"))


@pytest.mark.parametrize("write", ["UPDATE fresh SET qty = 0", "DELETE FROM fresh"])
def test_a_new_partition_without_a_full_identity_serves_upserts_only(db, write):
    db.execute(PARTITIONED)
    retractions, upserts = db.follow("parent"), db.follow("parent", **UPSERT)
    db.execute(f"{NEW_PARTITION} INSERT INTO parent VALUES (201, 30)")
    db.execute(write)
    assert retractions.fails(pf.SetupError, "REPLICA IDENTITY FULL") in ([], [("+I", 201, 30)])
    upserts.take(2)
    assert fold(upserts.seen, "UPSERT") == bag(db.rows("TABLE parent"))


@pytest.mark.parametrize(
    ("setup", "ddl"),
    [
        (PARTITIONED, "TRUNCATE high"),
        (PARTITIONED, "DROP TABLE high"),
        (PARTITIONED, "ALTER TABLE parent DETACH PARTITION high"),
        (
            PARTITIONED,
            """ALTER TABLE parent DETACH PARTITION high; DELETE FROM high;
            ALTER TABLE parent ATTACH PARTITION high FOR VALUES FROM (100) TO (200)""",
        ),
        (
            PARTITIONED + "CREATE TABLE fresh (LIKE low); INSERT INTO fresh VALUES (201, 30)",
            """ALTER TABLE fresh REPLICA IDENTITY FULL;
            ALTER TABLE parent ATTACH PARTITION fresh FOR VALUES FROM (200) TO (300)""",
        ),
        (
            PARTITIONED,
            """CREATE TABLE fresh (LIKE low); INSERT INTO fresh VALUES (201, 30);
            ALTER TABLE fresh REPLICA IDENTITY FULL;
            ALTER TABLE parent ATTACH PARTITION fresh FOR VALUES FROM (200) TO (300)""",
        ),
        (INHERITED, "ALTER TABLE high NO INHERIT parent"),
        (INHERITED, "CREATE TABLE fresh () INHERITS (parent); INSERT INTO fresh VALUES (201, 30)"),
    ],
    ids=[
        "truncated",
        "dropped",
        "detached",
        "emptied while detached",
        "attached with rows",
        "loaded and attached at once",
        "disinherited",
        "new child",
    ],
)
def test_rows_that_come_or_go_without_a_change_stop_a_stream(db, setup, ddl):
    db.execute(setup)
    stream = db.follow("parent")
    db.execute(ddl)
    stream.fails(pf.ContinuityError)


def test_a_new_partition_of_a_keyless_table_stops_the_stream_and_stays_writable(db):
    db.execute(PARTITIONED + "ALTER TABLE parent DROP CONSTRAINT parent_pkey")
    stream = db.follow("parent")
    db.execute(f"{NEW_PARTITION} INSERT INTO parent VALUES (201, 30); UPDATE parent SET qty = 0")
    stream.fails(pf.ContinuityError, "parent")


def test_a_table_that_becomes_unlogged_stops_a_stream(db):
    db.execute(PARTITIONED)
    stream = db.follow("parent")
    db.execute("ALTER TABLE high SET UNLOGGED; DELETE FROM high")
    stream.fails(pf.Error, "high")
