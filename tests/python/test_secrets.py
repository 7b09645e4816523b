"""Where secrets come from, and where they must not show."""

import logging
import traceback

import pytest
from checks import NO_SECOND_TRY, raises, rows_of

import tailrace as pf
from tailrace.sandbox.postgres import free_port

SECRET = "made-up-hunter2"
REFERENCE = "${secret_values.db_key}"
OFFLINE = {"table_name": "items", "schema": {"id": pf.DataType.int32()}, "retry_sleep_step_ms": 1}


def test_a_secret_comes_from_its_variable_before_its_file(db, monkeypatch, tmp_path):
    (tmp_path / "db_key").write_text("wrong")
    (tmp_path / "db").write_text(db.name + "\n")
    monkeypatch.setenv("TAILRACE_SECRETS_DIR", str(tmp_path))
    monkeypatch.setenv("TAILRACE_SECRET_DB_KEY", db.server.password)
    assert db.follow(password=REFERENCE, db_name="${secret_values.db}").seen == [("+I", 1, 10)]


def test_a_secret_inside_a_uri_needs_no_escaping(db, monkeypatch):
    role = db.create_role("SUPERUSER", password="p@ss/w:rd %41?&'\\")
    monkeypatch.setenv("TAILRACE_SECRET_DB_KEY", role["password"])
    uri = f"postgresql://{role['username']}:{REFERENCE}@{db.login['endpoint']}/{db.name}"
    assert rows_of(pf.read_postgres(uri, table_name="items", binlog=False)) == [(1, 10)]


def test_a_rotated_secret_is_used_by_the_next_connection(db, monkeypatch):
    username = db.create_role("SUPERUSER", password="first")["username"]
    monkeypatch.setenv("TAILRACE_SECRET_DB_KEY", "first")
    frame = db.scan(username=username, password=REFERENCE)
    db.execute(f"ALTER ROLE {username} PASSWORD 'second'")
    monkeypatch.setenv("TAILRACE_SECRET_DB_KEY", "second")
    db.terminate(*db.sessions())
    assert rows_of(frame) == [(1, 10)]


def test_a_missing_secret_fails_at_once_and_names_its_variable(db):
    db.refuses(
        pf.AuthenticationError, "TAILRACE_SECRET_DB_KEY", password=REFERENCE, **NO_SECOND_TRY
    )


def through_hologres(port, **options):
    login = {"db_name": "shop", "username": "reader", "password": "other"}
    return pf.read_hologres(f"127.0.0.1:{port}", **OFFLINE | login | options)


def through_uri(template):
    return lambda port: pf.read_postgres(template.format(SECRET, port), **OFFLINE)


CARRIERS = {
    "password": lambda port: through_hologres(port, password=SECRET),
    "extra_options": lambda port: through_hologres(port, extra_options={"password": SECRET}),
    "secret password": lambda port: through_hologres(port, password=REFERENCE),
    "secret username": lambda port: through_hologres(port, username=REFERENCE),
    "uri": through_uri("postgresql://reader:{}@127.0.0.1:{}/shop"),
    "uri parameter": through_uri("postgresql:///shop?password={}&host=127.0.0.1&port={}"),
    "connection string": through_uri("password='{}' host=127.0.0.1 port={} user=reader"),
    "key passphrase": through_uri("sslpassword={} password=other host=127.0.0.1 port={}"),
}


@pytest.mark.parametrize("listening", [False, True], ids=["closed port", "refused login"])
@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_secret_shows_nowhere(server, carrier, listening, monkeypatch, caplog, capfd):
    monkeypatch.setenv("TAILRACE_SECRET_DB_KEY", SECRET)
    caplog.set_level(logging.DEBUG, logger="tailrace")
    frame = CARRIERS[carrier](server.port if listening else free_port())
    frame.explain()
    with raises(pf.AuthenticationError if listening else pf.ConnectionFailedError) as caught:
        frame.take(1)
    shown = [repr(frame), str(frame), caplog.text, *capfd.readouterr()]
    assert SECRET not in "".join(shown + traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://reader:{}%zz@127.0.0.1:{}/shop",
        "postgresql://reader:{}@[::1:{}/shop",
        "postgres+driver://reader:{}@127.0.0.1:{}/shop",
        "password=two {} host=127.0.0.1 port={}",
    ],
)
def test_a_malformed_uri_is_not_quoted_back(template):
    with raises((ValueError, pf.Error)) as caught:
        through_uri(template)(free_port()).take(1)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_misspelt_option_does_not_show_its_value():
    with raises(ValueError, "password") as caught:
        through_hologres(free_port(), extra_options={"pasword": SECRET})
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("password", ["a@made-up", "a/made-up", "a@b/made-up"])
def test_an_unescaped_password_in_a_uri_is_refused_unquoted(password):
    with pytest.raises(ValueError, match="percent-encode") as refusal:
        pf.read_postgres(f"postgresql://me:{password}@127.0.0.1:{free_port()}/db", table_name="t")
    assert "made-up" not in str(refusal.value)
