"""Names, keys, privileges and role settings, as scans and streams meet them."""

import time

import pytest
from checks import NO_SECOND_TRY, ids_of, raises, rows_of
from database import BULK_IDS

import tailrace as pf
from tailrace import DataType, col

LONG = "n" * 62


@pytest.mark.parametrize(
    ("table", "neighbour"),
    [
        ('"My-T"', '"my-t"'),
        ("a_b", "axb"),
        ('"a.b"', "b"),
        ('"it\'s ""a"" \\ table"', "other"),
        ('"select"', '"SELECT"'),
        ('"Odd.Schema"."数据"', '"数据"'),
        (f"{LONG}1", f"{LONG}2"),
    ],
)
def test_awkward_names_find_exactly_their_own_table(db, table, neighbour):
    db.execute('CREATE SCHEMA "Odd.Schema"')
    names = [table, neighbour]
    for name in names:
        db.execute(f"""
            CREATE TABLE {name} ("Order" int PRIMARY KEY, "a""b" text);
            ALTER TABLE {name} REPLICA IDENTITY FULL""")
        db.execute(f"INSERT INTO {name} VALUES (1, %s)", [name])
    streams = [db.follow(name) for name in names]
    for name in names:
        db.execute(f"INSERT INTO {name} VALUES (2, %s)", [name])
    for name, stream in zip(names, streams, strict=True):
        stream.take(1)
        assert stream.seen == [("+I", 1, name), ("+I", 2, name)]
        frame = db.scan(name, filter_push_down=True).filter(col("Order") > 1, col('a"b') == name)
        assert frame.take(5) == [{"Order": 2, 'a"b': name}]


def test_an_unquoted_name_matches_as_typed_or_in_lower_case_but_not_both(db):
    db.execute('CREATE TABLE "Mixed" AS SELECT 2 AS id')
    assert ids_of(db.scan("PUBLIC.Items")) == [1]
    assert ids_of(db.scan("Mixed")) == [2]
    db.refuses(pf.NotFoundError, "Items", table='"Items"')
    db.execute("CREATE TABLE mixed AS SELECT 3 AS id")
    db.refuses(pf.Error, "Mixed", table="Mixed", binlog=False)
    assert ids_of(db.scan('"Mixed"')) == [2]


def test_a_name_longer_than_the_server_allows_does_not_match_its_prefix(db):
    db.execute(f"CREATE TABLE {LONG}1 (id int)")
    db.refuses(pf.NotFoundError, table=f"{LONG}12", binlog=False)


def test_a_bare_name_is_in_public_for_hologres_and_on_the_search_path_for_postgres(db):
    db.execute(f"""
        CREATE SCHEMA shop; CREATE TABLE shop.items AS SELECT 2 AS id;
        ALTER DATABASE {db.name} SET search_path = shop, public""")
    assert ids_of(db.scan("items")) == [1]
    assert ids_of(pf.read_postgres(db.uri, table_name="items", binlog=False)) == [2]


def test_a_search_path_that_shadows_the_catalogue_and_its_operators_changes_nothing(db):
    db.execute(f"""
        CREATE SCHEMA shadow;
        CREATE TABLE shadow.pg_class (); CREATE TABLE shadow.pg_attribute ();
        CREATE TABLE shadow.pg_replication_slots (); CREATE TYPE shadow.text AS ENUM ();
        CREATE FUNCTION shadow.never(int, int) RETURNS bool RETURN false;
        CREATE OPERATOR shadow.= (LEFTARG = int, RIGHTARG = int, FUNCTION = shadow.never);
        ALTER DATABASE {db.name} SET search_path = shadow, pg_catalog""")
    assert ids_of(db.scan(filter_push_down=True).filter(qty=10)) == [1]
    assert db.follow().seen == [("+I", 1, 10)]


def test_column_names_match_exactly(db):
    db.refuses(pf.SchemaError, "items", "QTY", schema={"QTY": DataType.int32()})


def test_dropped_columns_do_not_shift_the_others(db):
    db.execute("ALTER TABLE items ADD note text DEFAULT 'old', DROP qty")
    assert rows_of(db.scan()) == [(1, "old")]
    stream = db.follow()
    db.execute("UPDATE items SET note = 'new'")
    assert stream.take(2) == [("-U", 1, "old"), ("+U", 1, "new")]


@pytest.mark.parametrize(
    ("index", "key", "accepted"),
    [
        ("UNIQUE INDEX ON items (qty)", "qty", True),
        ("UNIQUE INDEX ON items (qty) INCLUDE (id)", "qty", True),
        ("INDEX ON items (qty)", ["qty", "id"], True),
        ("INDEX ON items (qty)", "qty", False),
        ("UNIQUE INDEX ON items (qty) WHERE qty > 0", "qty", False),
        ("UNIQUE INDEX ON items (qty, id)", "qty", False),
        ("UNIQUE INDEX ON items (qty, (id + 1))", "qty", False),
    ],
)
def test_a_declared_key_must_cover_a_unique_index(db, index, key, accepted):
    db.execute(f"ALTER TABLE items ALTER qty SET NOT NULL; CREATE {index}")
    if accepted:
        assert ids_of(db.scan(primary_key=key)) == [1]
    else:
        db.refuses(pf.SchemaError, "items", "qty", primary_key=key, binlog=False)


def test_a_scan_needs_select_on_the_columns_that_it_uses_and_no_more(db):
    role = db.create_role()
    db.refuses(pf.PermissionDeniedError, "items", binlog=False, **role, **NO_SECOND_TRY)
    db.create_bulk()
    db.execute(f"GRANT SELECT (id, qty) ON bulk TO {role['username']}")
    assert ids_of(db.scan("bulk", **role).select("id")) == BULK_IDS
    db.refuses(pf.PermissionDeniedError, "bulk", table="bulk", binlog=False, **role)


def test_row_level_security_filters_a_scan_and_refuses_a_stream(db):
    role = db.create_role("REPLICATION IN ROLE pg_read_all_data")
    db.execute("""
        INSERT INTO items VALUES (2, 20); CREATE PUBLICATION feed FOR TABLE items;
        ALTER TABLE items ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON items USING (id = 2)""")
    assert ids_of(db.scan(**role)) == [2]
    options = {"extra_options": {"publication.name": "feed"}, **role}
    db.refuses(pf.SetupError, "items", "security", **options)
    db.execute(f"ALTER ROLE {role['username']} BYPASSRLS")
    assert len(db.follow(**options).seen) == 2


@pytest.mark.parametrize(
    ("loss", "facts"),
    [
        ("ALTER ROLE {role} NOREPLICATION", ["ALTER ROLE", "{role}", "REPLICATION"]),
        ("REVOKE CREATE ON DATABASE {db} FROM {role}", ["publication.name"]),
        ("ALTER TABLE items OWNER TO postgres", ["CREATE PUBLICATION", "publication.name"]),
    ],
    ids=["replication", "create", "ownership"],
)
def test_a_stream_says_how_to_mend_a_missing_privilege(db, loss, facts):
    role = db.create_role("REPLICATION IN ROLE pg_read_all_data")
    name = role["username"]
    db.execute(f"ALTER TABLE items OWNER TO {name}; GRANT CREATE ON DATABASE {db.name} TO {name}")
    db.follow(**role).close()
    db.execute(loss.format(role=name, db=db.name))
    facts = [fact.format(role=name) for fact in facts]
    db.refuses((pf.PermissionDeniedError, pf.SetupError), *facts, **role, **NO_SECOND_TRY)


def test_a_stream_does_not_reveal_a_table_that_its_role_may_not_select(db):
    db.execute("CREATE PUBLICATION feed FOR TABLE items")
    db.refuses(
        pf.PermissionDeniedError,
        "items",
        binlog_startup_mode="LATEST_OFFSET",
        extra_options={"publication.name": "feed"},
        **db.create_role("REPLICATION"),
    )


@pytest.mark.parametrize(
    "setting",
    [
        "default_transaction_read_only = on",
        "default_transaction_isolation = 'serializable'",
        "default_transaction_deferrable = on",
        "standard_conforming_strings = off",
        "quote_all_identifiers = on",
        "search_path = ''",
        "client_min_messages = 'debug5'",
        "row_security = off",
        "enable_tidscan = off",
    ],
)
def test_a_roles_session_defaults_disturb_neither_scans_nor_streams(db, setting, capfd):
    role = db.create_role("SUPERUSER")
    db.execute(f"ALTER ROLE {role['username']} SET {setting}")
    db.execute(r"ALTER TABLE items ADD note text DEFAULT 'back\slash'")
    frame = db.scan(filter_push_down=True, **role)
    assert ids_of(frame.filter(note="back\\slash")) == [1]
    stream = db.follow(**role)
    db.execute("DELETE FROM items")
    assert stream.take(1) == [("-D", 1, 10, "back\\slash")]
    stream.close()
    assert db.publications() == []
    assert capfd.readouterr().err == ""


def test_a_slow_consumer_outlasts_every_time_out(db):
    """Both reads are far larger than any queue, so the server has to wait for them."""
    role = db.create_role("SUPERUSER")
    for limit in ["statement", "idle_in_transaction_session", "idle_session", "wal_sender"]:
        db.execute(f"ALTER ROLE {role['username']} SET {limit}_timeout = '500ms'")
    db.execute("ALTER TABLE items ADD doc text")
    options = {"scan_timeout_seconds": 1, "binlog_request_timeout_ms": 1000, **role}
    stream = db.follow_live(**options)
    holders = db.wait_for_both_slots()
    db.execute("""
        INSERT INTO items SELECT n, n, repeat('x', 100000) FROM generate_series(2, 2000) n""")
    scan = db.open(db.scan(retry_count=0, **options))
    for read in (stream, scan):
        read.take(1)
    time.sleep(2)
    for read, keys in [(stream, range(2, 2001)), (scan, range(1, 2001))]:
        read.take(len(keys) - 1)
        assert sorted(change[1] for change in read.seen) == list(keys)
    assert db.slot_holders() == holders


def test_an_index_is_not_a_table(db):
    with raises(pf.Error, "items_pkey"):
        db.scan("items_pkey").collect()
