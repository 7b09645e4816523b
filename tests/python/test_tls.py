"""Every TLS mode, against a server with real certificates."""

import subprocess

import psycopg
import pytest
from checks import NO_SECOND_TRY, bag, fold, rows_of
from database import fresh_database

import tailrace as pf
from tailrace.sandbox.postgres import PostgresServer


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")

    def issue(name, subject, extra=""):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
            f"-keyout {name}.key -out {name}.crt -subj /CN={subject} {extra}"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)

    signed = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
    issue("ca", "authority")
    issue("stranger", "stranger")
    issue("server", "127.0.0.1", f"{signed} -addext subjectAltName=IP:127.0.0.1")
    issue("client", "certified", signed)
    return folder


@pytest.fixture(scope="module")
def tls_server(certificates):
    files = {"ssl_cert_file": "server.crt", "ssl_key_file": "server.key", "ssl_ca_file": "ca.crt"}
    settings = {key: f"../{name}" for key, name in files.items()}
    server = PostgresServer({"ssl": "on", **settings})
    for name in files.values():
        server.write_file(name, (certificates / name).read_text())
    with server:
        server.stop()
        server.write_file(
            "data/pg_hba.conf",
            "hostssl all certified 127.0.0.1/32 cert\nhost all postgres 127.0.0.1/32 scram-sha-256",
        )
        server.start()
        yield server


@pytest.fixture
def tls_db(tls_server):
    with fresh_database(tls_server) as database:
        database.create_items()
        yield database


def tls(mode, authority):
    return {"connection_ssl_mode": mode, "connection_ssl_root_cert_location": str(authority)}


@pytest.mark.parametrize("mode", [None, "disable", "prefer", "require", "verify-ca", "verify-full"])
def test_the_mode_covers_scans_and_streams(tls_db, certificates, mode):
    options = {"connection_ssl_mode": mode} if mode else {}
    if mode in ("verify-ca", "verify-full"):
        options = tls(mode, certificates / "ca.crt")
    assert rows_of(tls_db.scan(**options)) == [(1, 10)]
    stream = tls_db.follow(**options)
    tls_db.execute("INSERT INTO items VALUES (2, 20)")
    assert stream.take(1) == [("+I", 2, 20)]
    assert tls_db.sessions("backend_type = 'walsender'")
    assert not tls_db.sessions("ssl" if mode == "disable" else "NOT ssl")


def test_large_data_arrives_whole_under_tls(tls_db):
    tls_db.create_bulk()
    stream = tls_db.follow("bulk", connection_ssl_mode="require")
    tls_db.execute("""
        UPDATE bulk SET qty = 0 WHERE id % 10 = 0;
        INSERT INTO bulk VALUES (0, 0, repeat('0123456789', 500000))""")
    stream.through(0)
    table = tls_db.rows("SELECT * FROM bulk ORDER BY id")
    assert fold(stream.seen) == bag(table)
    assert rows_of(tls_db.scan("bulk", connection_ssl_mode="require")) == table


@pytest.mark.parametrize("mode", ["verify-ca", "verify-full"])
@pytest.mark.parametrize("authority", ["stranger.crt", "missing.crt"])
def test_an_unverified_server_is_refused_at_once(tls_db, certificates, mode, authority):
    tls_db.scan(**tls(mode, certificates / "ca.crt")).collect()
    options = tls(mode, certificates / authority)
    tls_db.refuses(pf.AuthenticationError, "certificate", **options, **NO_SECOND_TRY)


def test_only_verify_full_checks_the_host_name(tls_db, certificates):
    alias = {"endpoint": f"localhost:{tls_db.server.port}", **NO_SECOND_TRY}
    authority = certificates / "ca.crt"
    assert rows_of(tls_db.scan(**alias, **tls("verify-ca", authority))) == [(1, 10)]
    tls_db.refuses(pf.AuthenticationError, "localhost", **alias, **tls("verify-full", authority))


def test_require_never_falls_back_to_plain_text(db):
    db.scan().collect()
    db.refuses(pf.Error, "SSL", connection_ssl_mode="require", **NO_SECOND_TRY)


def test_read_postgres_obeys_libpqs_tls_keywords(tls_db, certificates):
    tls_db.execute("CREATE ROLE certified LOGIN SUPERUSER")
    uri = psycopg.conninfo.make_conninfo(
        tls_db.uri,
        user="certified",
        sslmode="verify-full",
        sslrootcert=str(certificates / "ca.crt"),
        sslcert=str(certificates / "client.crt"),
        sslkey=str(certificates / "client.key"),
    )
    assert pf.read_postgres(uri, table_name="items").take(1) == [{"id": 1, "qty": 10}]
    plain = pf.read_postgres(tls_db.uri + "?sslmode=disable", table_name="items")
    assert tls_db.open(plain).take(1) == [("+I", 1, 10)]
    assert not tls_db.sessions("ssl AND usename = 'postgres'")


def test_the_root_certificate_system_is_what_the_machine_trusts(tls_db, certificates, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "stranger.crt"))
    tls_db.refuses(pf.AuthenticationError, "verify failed", **tls("verify-full", "system"))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates / "ca.crt"))
    assert rows_of(tls_db.scan(**tls("verify-full", "system"))) == [(1, 10)]
    tls_db.refuses(ValueError, "verify-full", **tls("verify-ca", "system"))
