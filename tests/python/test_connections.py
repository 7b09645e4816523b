"""Logging in, pools, retries, time-outs and the metadata cache."""

import logging
import time
from itertools import pairwise

import psycopg
import pytest
from checks import DEADLINE, NO_SECOND_TRY, ids_of, raises, rows_of, wait_until
from database import BULK_IDS

import tailrace as pf

ITEMS = {"id": pf.DataType.int32(), "qty": pf.DataType.int32()}
scan_and_stream = pytest.mark.parametrize("binlog", [False, True], ids=["scan", "stream"])


def test_scram_accepts_a_password_with_awkward_characters(db):
    role = db.create_role("SUPERUSER", password="sp ace'\"\\=@/ pässwörd")
    stored = db.value("SELECT rolpassword FROM pg_authid WHERE rolname = %s", [role["username"]])
    assert stored.startswith("SCRAM-SHA-256")
    assert db.follow(**role).seen == [("+I", 1, 10)]


def test_read_postgres_takes_a_uri_or_a_connection_string(db):
    for uri in (db.uri, psycopg.conninfo.make_conninfo(db.uri, connect_timeout=DEADLINE)):
        assert pf.read_postgres(uri, table_name="items").take(1) == [{"id": 1, "qty": 10}]


def test_read_postgres_finds_the_server_in_the_variables_and_the_password_file(db, tmp_path):
    passwords = tmp_path / "pgpass"
    passwords.touch(mode=0o600)
    passwords.write_text(f"*:*:*:*:{db.server.password}\n")
    script = "print(pf.read_postgres('', table_name='items').take(1))"
    output = db.run_python(script, PGPASSWORD="", PGPASSFILE=str(passwords))
    assert output.strip() == "[{'id': 1, 'qty': 10}]"


@scan_and_stream
@pytest.mark.parametrize(
    ("options", "error", "fact"),
    [
        ({"password": "wrong"}, pf.AuthenticationError, "password"),
        ({"username": "nobody"}, pf.AuthenticationError, "nobody"),
        ({"db_name": "nowhere"}, pf.NotFoundError, "nowhere"),
        ({"table": "nothing"}, pf.NotFoundError, "nothing"),
        ({"table": "nowhere.items"}, pf.NotFoundError, "nowhere"),
    ],
)
def test_a_wrong_login_database_or_table_fails_at_once(db, binlog, options, error, fact):
    db.refuses(error, fact, schema=ITEMS, binlog=binlog, **options, **NO_SECOND_TRY)


def test_a_role_that_may_not_connect_fails_at_once(db):
    db.execute(f"REVOKE CONNECT ON DATABASE {db.name} FROM PUBLIC")
    db.refuses(pf.PermissionDeniedError, db.name, **db.create_role(), **NO_SECOND_TRY)


def test_a_pooled_connection_does_not_let_a_wrong_password_in(db):
    assert rows_of(db.scan()) == [(1, 10)]
    db.refuses(pf.AuthenticationError, binlog=False, password="wrong")


def test_frames_share_connections_only_under_the_same_pool_name(db):
    db.scan(connection_pool_name="first").collect()
    first = db.sessions()
    assert first
    db.scan(connection_pool_name="first").collect()
    assert db.sessions() == first
    db.scan(connection_pool_name="second").collect()
    assert db.sessions() > first


def test_a_pool_keeps_no_more_than_its_size_and_no_open_transaction(db):
    db.create_bulk()
    assert ids_of(db.scan("bulk", connection_pool_size=2)) == BULK_IDS
    wait_until(lambda: 1 <= len(db.sessions()) <= 2 and not db.sessions("state <> 'idle'"))


def test_a_full_pool_never_makes_a_scan_wait(db, background):
    db.execute("CREATE VIEW gated AS SELECT id, pg_advisory_xact_lock(1)::text FROM items")
    db.execute("SELECT pg_advisory_lock(1)")
    blocked = background(db.scan("gated", connection_pool_size=1).collect)
    wait_until(lambda: db.sessions("wait_event = 'advisory'"))
    assert rows_of(db.scan(connection_pool_size=1)) == [(1, 10)]
    db.execute("SELECT pg_advisory_unlock(1)")
    assert len(blocked.result(DEADLINE)) == 1


def test_an_idle_connection_is_closed(db):
    frame = db.scan(connection_max_idle_ms=100)
    frame.collect()
    wait_until(lambda: not db.sessions())
    assert rows_of(frame) == [(1, 10)]


def test_a_busy_connection_is_replaced_at_its_maximum_life(db):
    db.execute("CREATE VIEW backend AS SELECT pg_backend_pid() AS id")
    frame = db.scan("backend", extra_options={"connection.max-alive-ms": 300})
    (first,) = ids_of(frame)
    wait_until(lambda: ids_of(frame) and first not in db.sessions())


def test_a_pooled_connection_that_died_is_replaced_without_a_retry(db):
    frame = db.scan(**NO_SECOND_TRY)
    frame.collect()
    db.terminate(*db.sessions())
    assert rows_of(frame) == [(1, 10)]


@scan_and_stream
def test_retries_back_off_linearly_and_are_logged(db, proxy, binlog, caplog):
    caplog.set_level(logging.INFO, logger="tailrace")
    proxy.refusals = 100
    options = {"retry_count": 3, "retry_sleep_step_ms": 50, "connection_ssl_mode": "disable"}
    frame = db.read(endpoint=proxy.endpoint, schema=ITEMS, binlog=binlog, **options)
    with raises(pf.ConnectionFailedError, *proxy.endpoint.split(":")):
        frame.take(1)
    pauses = [later - earlier for earlier, later in pairwise(proxy.arrivals)]
    assert len(pauses) == 3
    assert all(pause >= 0.045 * attempt for attempt, pause in enumerate(pauses, 1))
    wait_until(lambda: len(caplog.records) >= 3)


@scan_and_stream
def test_a_read_succeeds_once_the_server_is_back(db, proxy, binlog):
    proxy.refusals = 3
    frame = db.read(endpoint=proxy.endpoint, schema=ITEMS, binlog=binlog)
    assert frame.take(1) == [{"id": 1, "qty": 10}]


def test_a_role_at_its_connection_limit_is_retried(db, background, caplog):
    caplog.set_level(logging.INFO, logger="tailrace")
    role = db.create_role("CONNECTION LIMIT 0 IN ROLE pg_read_all_data")
    rows = background(rows_of, db.scan(schema=ITEMS, retry_count=100, **role))
    wait_until(lambda: "too many connections" in caplog.text)
    db.execute(f"ALTER ROLE {role['username']} CONNECTION LIMIT 10")
    assert rows.result(DEADLINE) == [(1, 10)]


def test_a_scan_makes_do_with_the_connections_that_its_role_is_allowed(db):
    db.create_bulk()
    role = db.create_role("CONNECTION LIMIT 2 IN ROLE pg_read_all_data")
    assert ids_of(db.scan("bulk", retry_count=0, **role)) == BULK_IDS


def test_a_server_that_never_answers_the_login_times_out(db, proxy):
    proxy.freeze()
    options = {"schema": ITEMS, "scan_timeout_seconds": 1, "retry_count": 0}
    with raises((pf.TimedOutError, pf.ConnectionFailedError)):
        db.scan(endpoint=proxy.endpoint, **options).collect()


def test_a_scan_times_out_when_the_server_falls_silent(db, proxy):
    db.create_bulk()
    frame = db.scan("bulk", endpoint=proxy.endpoint, scan_timeout_seconds=1, retry_count=0)
    proxy.freeze_after(1_000_000)
    with raises(pf.TimedOutError):
        frame.to_arrow()


def test_a_scan_that_times_out_behind_a_lock_is_cancelled_on_the_server(db):
    frame = db.scan(scan_timeout_seconds=1, retry_count=0)
    db.connect().execute("BEGIN; LOCK items")
    with raises(pf.TimedOutError):
        frame.collect()
    wait_until(lambda: not db.sessions("wait_event_type = 'Lock'"))


def test_a_stream_times_out_when_the_server_falls_silent_but_not_when_the_table_does(db, proxy):
    stream = db.follow(endpoint=proxy.endpoint, binlog_request_timeout_ms=1000, retry_count=0)
    time.sleep(2)
    db.execute("INSERT INTO items VALUES (2, 20)")
    assert stream.take(1) == [("+I", 2, 20)]
    proxy.freeze()
    stream.fails(pf.TimedOutError)


@pytest.mark.parametrize("ttl", [0, 600_000])
def test_ddl_takes_effect_at_once_whatever_is_cached(db, ttl):
    for ddl, rows in [
        ("SELECT", [(1, 10)]),
        ("ALTER TABLE items ADD note text DEFAULT 'new'", [(1, 10, "new")]),
        ("ALTER TABLE items ALTER qty TYPE real", [(1, 10.0, "new")]),
        ("ALTER TABLE items DROP qty", [(1, "new")]),
        ("DROP TABLE items; CREATE TABLE items AS SELECT true AS id", [(True,)]),
    ]:
        db.execute(ddl)
        assert repr(rows_of(db.scan(meta_cache_ttl_ms=ttl))) == repr(rows)


def test_an_old_frame_notices_that_its_column_changed_to_a_type_of_the_same_width(db):
    frame = db.scan()
    frame.collect()
    db.execute("ALTER TABLE items ALTER qty TYPE date USING '2024-01-01'")
    with raises(pf.SchemaError, "items", "qty"):
        frame.collect()


def test_scans_pass_through_pgbouncer_and_leave_no_state_in_its_sessions(db, pgbouncer):
    def session_state():
        with psycopg.connect(db.uri, port=pgbouncer.split(":")[1], autocommit=True) as pooled:
            sql = """
                SELECT name, setting FROM pg_settings WHERE name <> 'application_name'
                UNION SELECT name, statement FROM pg_prepared_statements"""
            return {row for _ in range(8) for row in pooled.execute(sql, prepare=False)}

    db.create_bulk()
    before = session_state()
    frame = db.scan("bulk", endpoint=pgbouncer, filter_push_down=True)
    for _ in range(2):
        assert ids_of(frame) == BULK_IDS
        assert ids_of(frame.filter(pf.col("id") < 3)) == [1, 2]
    assert session_state() == before


def test_a_stream_through_pgbouncer_says_to_connect_directly(db, pgbouncer):
    db.refuses(pf.SetupError, "direct", endpoint=pgbouncer, **NO_SECOND_TRY)


def test_a_forked_child_reads_on_its_own_connections_and_spares_its_parents(db):
    db.execute("CREATE VIEW backend AS SELECT pg_backend_pid() AS id")
    db.run_python("""
        import os, sys

        backend = pf.read_postgres("", table_name="backend", binlog=False, retry_count=0)
        stream = pf.read_postgres("", table_name="items", retry_count=0).iter_rows()
        next(stream)
        parents = backend.take(1)
        if (child := os.fork()) == 0:
            assert backend.take(1) != parents
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0

        import psycopg
        with psycopg.connect(autocommit=True) as oracle:
            alive = "SELECT FROM pg_stat_activity WHERE pid = %(id)s"
            assert oracle.execute(alive, parents[0]).rowcount == 1
            oracle.execute("INSERT INTO items VALUES (2, 20)")
        assert next(stream) == {"id": 2, "qty": 20}
        assert backend.take(1)""")
