"""Logging in to Hologres, the kinds of connection, and which failures are retried."""

import logging
import traceback

import pytest
from checks import NO_SECOND_TRY, ids_of, raises, rows_of, wait_until
from warehouse import FOLLOW, SCAN, Warehouse, scan_and_stream

import tailrace as pf
from tailrace import DataType
from tailrace.sandbox import Sandbox

DIRECT = {"connection.direct.enabled": True}
ITEMS = {"id": DataType.int32(), "qty": DataType.int32()}


def sent_at_login(holo, parameter):
    return {login.parameters.get(parameter) for login in holo.logins()}


@pytest.mark.parametrize("separator", "@/")
def test_a_compute_group_is_named_at_every_login(holo, separator):
    holo.switches.compute_groups = ("readers",)
    schema = ITEMS | {"db_name": DataType.string()}
    stream = holo.follow_live(db_name=f"sandbox{separator}readers", schema=schema)
    assert {change[-1] for change in stream.seen} == {"sandbox"}
    assert sent_at_login(holo, "database") == {"sandbox@readers"}


@pytest.mark.parametrize("separator", "@/")
def test_an_unknown_compute_group_fails_at_once(holo, separator):
    holo.refuses(pf.NotFoundError, "nobody", db_name=f"sandbox{separator}nobody", **NO_SECOND_TRY)


def test_on_postgres_a_slash_is_part_of_the_database_name(db):
    db.execute(f'CREATE DATABASE "{db.name}/x"')
    try:
        assert ids_of(db.scan("pg_catalog.pg_am", db_name=f"{db.name}/x").select(id=pf.col("oid")))
    finally:
        db.execute(f'DROP DATABASE "{db.name}/x" WITH (FORCE)')


@pytest.mark.parametrize(
    ("engine", "asked", "fixed"),
    [
        ("2.1.26", None, False),
        ("2.1.27", None, True),
        ("2.1.26", True, True),
        ("4.0", False, False),
    ],
)
def test_only_the_binlog_is_read_on_fixed_connections(holo, engine, asked, fixed):
    holo.switches.engine_version = engine
    holo.follow_live(connection_fixed=asked)
    kinds = {(login.replication, login.fixed) for login in holo.logins()}
    assert kinds == {(True, fixed), (False, False)}


@pytest.mark.parametrize(("columns", "fixed"), [(None, False), (["id", "qty"], True)])
def test_a_bitmap_that_is_read_needs_a_regular_connection(holo, columns, fixed):
    holo.execute("ALTER TABLE items ADD visitors roaringbitmap")
    holo.follow_live(columns=columns)
    assert {login.fixed for login in holo.binlog_logins()} == {fixed}


@pytest.mark.parametrize(
    ("engine", "fixed", "route"),
    [("4.0", True, "fixed_frontend"), ("4.0", False, "frontend"), ("3.0", True, "gateway")],
)
def test_direct_connections_carry_the_rows_and_name_no_compute_group(holo, engine, fixed, route):
    holo.switches.engine_version = engine
    holo.follow_live(db_name="sandbox@init_warehouse", connection_fixed=fixed, extra_options=DIRECT)
    assert {scan.connection.route for scan in holo.sent(SCAN)} == {"frontend"}
    assert {login.route for login in holo.binlog_logins()} == {route}


def test_the_gateway_is_used_if_the_front_end_cannot_be_reached(holo, caplog):
    holo.switches.direct_connections = False
    holo.follow_live(extra_options=DIRECT, retry_count=0)
    assert holo.sent("inet_server_addr")
    assert {login.route for login in holo.logins()} == {"gateway"}
    wait_until(lambda: "gateway" in caplog.text)


def signed(region):
    return {"connection.akv4.enabled": True, "connection.akv4.region": region}


def test_akv4_signs_every_login(holo, sandbox):
    holo.follow_live(extra_options=signed(sandbox.region))
    assert sent_at_login(holo, "user") == {f"akv4${sandbox.user}"}


def test_akv4_needs_the_right_region(holo):
    holo.refuses(pf.AuthenticationError, extra_options=signed("cn-elsewhere"), **NO_SECOND_TRY)
    unsaid = {"connection.akv4.enabled": True}
    holo.refuses(pf.SetupError, "connection.akv4.region", extra_options=unsaid)


def test_a_basic_user_is_not_signed_and_needs_only_select(holo, sandbox):
    login = {"username": "BASIC$reader", "password": sandbox.create_user("BASIC$reader")}
    options = {"extra_options": signed(sandbox.region), **login, **NO_SECOND_TRY}
    holo.refuses(pf.PermissionDeniedError, "items", **options)
    holo.execute('GRANT SELECT ON items TO "BASIC$reader"')
    holo.follow_live(**options)
    assert sent_at_login(holo, "user") == {"BASIC$reader"}


@pytest.mark.parametrize("way", ["plain", "secret", "signed", "direct"])
def test_an_sts_token_goes_with_every_login(holo, sandbox, monkeypatch, way):
    username, password, token = sandbox.temporary_login()
    monkeypatch.setenv("TAILRACE_SECRET_TOKEN", token)
    options = {"connection.sts.token": "${secret_values.token}" if way == "secret" else token}
    options |= {"signed": signed(sandbox.region), "direct": DIRECT}.get(way, {})
    holo.follow_live(username=username, password=password, extra_options=options)
    assert all(f"sts_token={token}" in sent.split() for sent in sent_at_login(holo, "options"))


@pytest.mark.parametrize("refusal", ["wrong token", "quoted in a retried error", "postgres"])
def test_an_sts_token_shows_nowhere(request, refusal, caplog, capfd):
    caplog.set_level(logging.DEBUG, logger="tailrace")
    token = "made/up+token=="
    database = request.getfixturevalue("db" if refusal == "postgres" else "holo")
    options = {"schema": ITEMS, "retry_count": 1}
    if refusal == "quoted in a retried error":
        username, password, token = database.server.temporary_login()
        database.faults.fail_logins("28P01", f"Invalid expire_time in {token}", times=None)
        options |= {"username": username, "password": password}
    frame = database.read(extra_options={"connection.sts.token": token}, **options)
    frame.explain()
    with raises(pf.Error) as caught:
        frame.take(1)
    shown = [repr(frame), caplog.text, *capfd.readouterr()]
    assert token not in "".join(shown + traceback.format_exception(caught.value))


@scan_and_stream
def test_serverless_applies_to_its_own_scans_and_to_no_other_user_of_the_pool(holo, binlog):
    def scanned_on(**options):
        before = len(holo.sent(SCAN))
        assert holo.read(binlog=binlog, **options).take(1) == [{"id": 1, "qty": 10}]
        return {scan.connection for scan in holo.sent(SCAN)[before:]}

    first, second = scanned_on(serverless_computing=True), scanned_on()
    serverless = {each.connection for each in holo.sent("hg_computing_resource.*serverless")}
    assert first == serverless
    assert second
    assert second.isdisjoint(serverless)


def test_a_given_version_is_believed_and_not_asked_for(holo):
    holo.follow_live(extra_options={"hologres.server.version": "2.1"})
    assert not holo.sent(r"hg_version\(\)|arrow|projection_column_names|enable_compression")
    assert not any(login.fixed for login in holo.logins())


def test_an_unreadable_version_is_refused(holo):
    holo.refuses(ValueError, "newest", extra_options={"hologres.server.version": "newest"})


def test_read_postgres_recognises_hologres_too(holo):
    assert rows_of(pf.read_postgres(holo.uri, table_name="items", binlog=False)) == [(1, 10)]
    assert holo.sent("arrow_lz4")


@pytest.fixture(scope="module")
def tls_sandbox():
    with Sandbox(tls=True) as sandbox:
        yield sandbox


@pytest.mark.parametrize("direct", [False, True], ids=["gateway", "direct"])
@pytest.mark.parametrize("mode", ["disable", "require", "verify-full"])
def test_the_tls_mode_holds_for_binlog_connections_too(tls_sandbox, mode, direct):
    tls_sandbox.reset()
    with Warehouse(tls_sandbox) as holo:
        holo.create_items()
        holo.follow_live(
            connection_ssl_mode=mode,
            connection_ssl_root_cert_location=str(tls_sandbox.root_certificate),
            extra_options={"connection.direct.enabled": direct},
        )
        assert {login.tls for login in holo.logins()} == {mode != "disable"}
        assert {login.route != "gateway" for login in holo.binlog_logins()} == {direct}


PASSING = [
    ("08006", "connection failure"),
    ("XX000", "ERPC_ERROR_CONNECTION_CLOSED"),
    ("XX000", "kConnectError"),
    ("XX000", "it is not allowed in readonly mode"),
    ("53000", "insufficient resources"),
    ("XX000", "Resource busy"),
    ("XX000", "the workers or shards are unhealthy"),
    ("XX000", "replay not finished yet"),
    ("XX000", "schema version mismatches the version of the table"),
]


@pytest.mark.parametrize(("sqlstate", "message"), PASSING)
def test_a_failure_that_may_pass_is_retried_at_every_stage(holo, sqlstate, message):
    stages = [r"hg_version\(\)", "hg_get_binlog_cursor", SCAN, FOLLOW]
    faults = [holo.faults.fail_statements(stage, sqlstate, message) for stage in stages]
    holo.assert_exact(holo.follow())
    assert all(fault.hits for fault in faults)


@pytest.mark.parametrize("replication", [False, True], ids=["regular", "binlog"])
@pytest.mark.parametrize(
    ("sqlstate", "message"),
    [("53300", "sorry, too many clients already"), ("28P01", "Invalid expire_time")],
)
def test_a_login_that_may_pass_is_retried(holo, sqlstate, message, replication):
    fault = holo.faults.fail_logins(
        sqlstate, message, where=lambda login: login.replication == replication, times=2
    )
    holo.assert_exact(holo.follow())
    assert fault.hits == 2


@pytest.mark.parametrize("stage", [SCAN, FOLLOW])
@pytest.mark.parametrize(
    ("sqlstate", "message", "error", "attempts"),
    [
        ("42501", "permission denied", pf.PermissionDeniedError, 1),
        ("XX000", "Could not generate fixed plan", pf.UnsupportedError, 1),
        ("XX000", "something unheard of", pf.Error, 1),
        ("XX000", "Resource busy", pf.ConnectionFailedError, 3),
    ],
)
def test_a_lasting_failure_ends_the_job(holo, stage, sqlstate, message, error, attempts):
    fault = holo.faults.fail_statements(stage, sqlstate, message, times=None)
    holo.open(holo.read(retry_count=2)).fails(error, message)
    assert fault.hits == attempts


def test_running_out_of_wal_senders_fails_at_once_and_fixed_connections_need_none(holo):
    holo.create_spread()
    holo.switches.max_wal_senders = 2
    stream = holo.open(holo.read("spread", connection_fixed=False, **NO_SECOND_TRY))
    stream.fails(pf.SetupError, "wal senders")
    holo.assert_exact(holo.follow("spread"), "spread")


@scan_and_stream
@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"password": "made-up"}, pf.AuthenticationError),
        ({"db_name": "nowhere"}, pf.NotFoundError),
        ({"table": "nothing"}, pf.NotFoundError),
        ({"schema": {"absent": DataType.int32()}}, pf.SchemaError),
    ],
    ids=["password", "database", "table", "column"],
)
def test_a_wrong_name_or_password_fails_at_once(holo, options, error, binlog):
    holo.refuses(error, binlog=binlog, **{"schema": ITEMS} | options | NO_SECOND_TRY)


def test_closing_a_stream_closes_its_binlog_connections(holo):
    holo.create_spread()
    holo.follow_live("spread").close()
    wait_until(lambda: not any(login.open for login in holo.binlog_logins()))
