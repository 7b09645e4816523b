"""Logins, compute groups, fixed and direct connections, cancel requests and TLS."""

import socket
from datetime import UTC, datetime

import psycopg
import pytest
from checks import wait_until
from psycopg import OperationalError, errors

from tailrace.sandbox import Sandbox
from tailrace.sandbox.hologres.accounts import akv4_password


def refused(message):
    return pytest.raises(OperationalError, match=message)


@pytest.mark.parametrize("login", [{"password": "wrong"}, {"user": "postgres"}])
@pytest.mark.parametrize("replication", ["false", "database"])
def test_only_a_known_account_gets_in(connect, login, replication):
    with refused("password authentication failed"):
        connect(replication=replication, **login)


def test_akv4_signs_with_the_day_and_the_region(sandbox, connect):
    known = akv4_password("secret", datetime(2026, 1, 1, tzinfo=UTC), "cn-hangzhou")
    assert known == "1Ikw9TY5hj7KdnqwbH3aNOCYsWlexzhADcRWQW6nXQc="
    user, today = f"akv4${sandbox.user}", datetime.now(UTC)
    connect(user=user, password=akv4_password(sandbox.password, today, sandbox.region))
    for wrong in (sandbox.password, akv4_password(sandbox.password, today, "elsewhere")):
        with refused("password authentication failed"):
            connect(user=user, password=wrong)


def test_a_basic_account_does_not_sign(sandbox, connect):
    password = sandbox.create_user("BASIC$ann")
    sql = connect(user="BASIC$ann", password=password)
    assert sql.execute("SELECT current_user").fetchone() == ("BASIC$ann",)
    signed = akv4_password(password, datetime.now(UTC), sandbox.region)
    with refused("password authentication failed"):
        connect(user="akv4$BASIC$ann", password=signed)


def test_temporary_credentials_need_their_token_and_can_be_revoked(sandbox, connect):
    user, password, token = sandbox.temporary_login()
    connect(user=user, password=password, options=f"type=fixed sts_token={token}")
    with refused("password authentication failed"):
        connect(user=user, password=password)
    sandbox.revoke(user)
    with refused("password authentication failed"):
        connect(user=user, password=password, options=f"sts_token={token}")


def test_compute_groups(sandbox, connect):
    sandbox.switches.compute_groups = ("reads",)
    sql = connect(dbname="sandbox@reads")
    assert sql.execute("SELECT current_database()").fetchone() == ("sandbox",)
    for name in ("sandbox@writes", "sandbox/reads"):
        with refused("does not exist"):
            connect(dbname=name)


def test_a_new_database_is_a_hologres_database(sandbox, sql):
    sql.execute("CREATE DATABASE other")
    sandbox.execute("CREATE TABLE o (id int) WITH (binlog_level = 'replica')", "other")
    assert sandbox.execute("SELECT hg_binlog_lsn FROM o", "other") == []
    sql.execute("DROP DATABASE other")


def test_direct_connections(sandbox, sql, connect):
    host, port = sql.execute("SELECT host(inet_server_addr()), inet_server_port()").fetchone()
    (fixed_port,) = sql.execute("SHOW fixed_frontend_port").fetchone()
    connect(host=host, port=port)
    connect(host=host, port=fixed_port)
    routes = [(seen.route, seen.fixed) for seen in sandbox.connections]
    assert routes == [("gateway", False), ("frontend", False), ("fixed_frontend", True)]
    with refused("does not exist"):
        connect(port=port, dbname="sandbox@init_warehouse")
    sandbox.switches.direct_connections = False
    with pytest.raises(OperationalError):
        connect(port=port)


def test_a_fixed_connection_works_by_key_and_reports_no_time_zone(connect):
    fixed = connect(options="type=fixed ")
    assert fixed.info.parameter_status("TimeZone") is None
    fixed.execute("INSERT INTO t VALUES (%s, 10)", [1])
    assert fixed.execute("SELECT v FROM t WHERE id = %s", [1]).fetchall() == [(10,)]
    assert fixed.execute("select hg_fixed_conn_id()").fetchone()


@pytest.mark.parametrize(
    ("statement", "prepare", "message"),
    [
        ("select 2", False, "FixedFe does not support simple query of <SELECT> type"),
        ("BEGIN", False, "FixedFe does not support"),
        ("CREATE TABLE n (id int)", True, "FixedFe does not support"),
        ("SELECT * FROM t", True, "Could not generate fixed plan"),
        ("SELECT * FROM t WHERE hg_shard_id = 0", True, "Could not generate fixed plan"),
        ("SELECT 1 FROM pg_class WHERE oid = 1", True, "Could not generate fixed plan"),
    ],
)
def test_a_fixed_connection_refuses_the_rest(connect, statement, prepare, message):
    with pytest.raises(errors.FeatureNotSupported, match=message):
        connect(options="type=fixed").execute(statement, prepare=prepare)


def test_fixed_connections_do_not_count_as_wal_senders(sandbox, connect):
    sandbox.switches.max_wal_senders = 1
    connect(replication="database")
    connect(replication="database", options="type=fixed")
    with refused("too many wal senders already"):
        connect(replication="database")


def test_a_binlog_connection_runs_no_sql(connect):
    with pytest.raises(errors.FeatureNotSupported):
        connect(replication="database").execute("SELECT 1")


def test_a_running_statement_can_be_cancelled(sandbox, sql, background):
    sleeping = background(sql.execute, "SELECT pg_sleep(100)")
    asleep = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    wait_until(lambda: sandbox.execute(asleep))
    sql.cancel_safe()
    assert isinstance(sleeping.exception(20), errors.QueryCanceled)


def test_a_stream_can_be_cancelled(stream):
    shard = stream()
    shard.connection.cancel_safe()
    with pytest.raises(errors.QueryCanceled):
        shard.rows(1)


@pytest.mark.parametrize(
    "packet", [b"GET / HTTP/1.1\r\n\r\n", b"\0\0\0\x08\0\x02\0\0", b"\0\0\0\x0c\0\x03\0\0user"]
)
def test_a_malformed_greeting_gets_an_error(sandbox, packet):
    with socket.create_connection((sandbox.host, sandbox.port)) as peer:
        peer.sendall(packet)
        assert b"FATAL" in peer.recv(1000)


def test_tls_is_offered_only_on_request(connect):
    with refused("does not support SSL"):
        connect(sslmode="require")
    with Sandbox(tls=True) as secure:
        verified = {"sslmode": "verify-full", "sslrootcert": str(secure.root_certificate)}
        with psycopg.connect(secure.uri(), **verified) as sql:
            assert sql.execute("SELECT 1").fetchone() == (1,)
        psycopg.connect(secure.uri(), sslmode="disable").close()
        assert [seen.tls for seen in secure.connections] == [True, False]
