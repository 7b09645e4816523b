"""The DataStream examples, built against the installed library and run against the sandbox."""

import signal
import subprocess

import pytest

from tailrace.sandbox import Sandbox

from .outside import build_examples, lines_until, run, started

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def programs(prefix, tmp_path_factory):
    return build_examples(
        prefix, tmp_path_factory.mktemp("examples"), "source", "dimension", "sink"
    )


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def login(sandbox, monkeypatch):
    sandbox.execute("""
        DROP TABLE IF EXISTS users, numbers;
        CREATE TABLE users (id bigint PRIMARY KEY, name text) WITH (binlog_level = 'replica');
        CREATE TABLE numbers (id int PRIMARY KEY, number bigint) WITH (orientation = 'row');
        INSERT INTO users VALUES (1, 'Ada');
        INSERT INTO numbers VALUES (1, 10), (3, 30), (4, 40)""")
    login = sandbox.login()
    monkeypatch.setenv("TAILRACE_SECRET_HOLOGRES_PASSWORD", login["password"])
    return login["endpoint"], login["db_name"], login["username"]


def test_the_source_prints_rows_and_then_changes(programs, sandbox, login):
    with started(programs / "source", *login) as example:
        assert lines_until(example, "+I[1, 'Ada']") == []
        sandbox.execute("UPDATE users SET name = NULL")
        sandbox.execute("DELETE FROM users")
        assert lines_until(example, "-D[1, NULL]") == ["-U[1, 'Ada']", "+U[1, NULL]"]
        example.send_signal(signal.SIGINT)
        assert example.wait() == 0


def test_the_dimension_is_looked_up(programs, login):
    printed = run(programs / "dimension", *login)
    assert printed.splitlines() == ["+I[1, 10]", "+I[2, NULL]", "+I[3, 30]"]


def test_the_sink_upserts(programs, sandbox, login):
    run(programs / "sink", *login)
    rows = sandbox.execute("SELECT id, number FROM numbers ORDER BY id")
    assert rows == [("1", "1"), ("2", "4"), ("3", "9"), ("4", "40")]


def test_a_failure_is_reported(programs, sandbox, login):
    sandbox.execute("DROP TABLE users")
    result = subprocess.run([programs / "source", *login], capture_output=True, check=False)
    assert result.returncode == 1
    assert b"users" in result.stderr
