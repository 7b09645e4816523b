"""Starting and stopping: the command, the data folder and the pytest fixture."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
import pytest
from checks import wait_until
from raw_client import Stream

from tailrace import SetupError
from tailrace.sandbox import Sandbox
from tailrace.sandbox.postgres import free_port

COMMAND = [sys.executable, "-m", "tailrace", "sandbox"]


@pytest.fixture
def folder():
    """Unlike pytest's own folders, one that PostgreSQL's account can use."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o1777)
        yield Path(name)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=repr)
def test_the_command_serves_until_a_signal_and_leaves_nothing(folder, stop):
    port = free_port()
    command = [*COMMAND, "--json", "--engine-version=2.1", f"--port={port}"]
    environment = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        try:
            login = json.loads(process.stdout.readline())["hologres"]
            assert login.keys() == {"endpoint", "db_name", "username", "password"}
            assert login["endpoint"] == f"127.0.0.1:{port}"
            uri = "postgresql://{username}:{password}@{endpoint}/{db_name}".format(**login)
            with psycopg.connect(uri) as sql:
                assert "Hologres 2.1." in sql.execute("SELECT hg_version()").fetchone()[0]
            assert any(folder.iterdir())
        finally:
            process.send_signal(stop)
        assert process.stdout.read() == b""
    if stop == signal.SIGKILL:
        wait_until(lambda: not any(folder.iterdir()))
    else:
        assert (process.returncode, list(folder.iterdir())) == (0, [])


def test_the_command_explains_bad_arguments(sandbox):
    for argument, message in (
        ("--engine-version=new", "looks like 3.1"),
        (f"--port={sandbox.port}", "cannot listen on"),
    ):
        result = subprocess.run([*COMMAND, argument], capture_output=True, text=True, check=False)
        assert result.returncode != 0
        assert message in result.stderr
        assert "Traceback" not in result.stderr


def test_the_server_underneath_has_no_port(sandbox):
    assert sandbox.execute("SHOW listen_addresses") == [("",)]


def test_a_data_folder_keeps_tables_logs_and_the_password(folder):
    with Sandbox(data=folder / "kept") as first:
        first.execute("""
            CREATE TABLE t (id bigint, v bigint) WITH (binlog_level = 'replica', shard_count = 1);
            INSERT INTO t VALUES (1, 10)""")
        with pytest.raises(SetupError, match="another sandbox is running"):
            Sandbox(data=folder / "kept").__enter__()
    with Sandbox(data=folder / "kept") as second:
        assert second.password == first.password
        second.execute("INSERT INTO t VALUES (2, 20)")
        shard = Stream(second.uri(), "t")
        assert shard.events(2) == [(5, 1, 10), (5, 2, 20)]
        shard.close()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("sandbox.json", '{"format": 999}', "has sandbox format 999"),
        ("sandbox.json", "{", "is damaged"),
        ("thesis.txt", "mine", "is not empty"),
    ],
)
def test_a_foreign_folder_is_left_alone(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(SetupError, match=message):
        Sandbox(data=folder).__enter__()
    assert [path.read_text() for path in folder.iterdir()] == [content]


def test_a_stopped_sandbox_says_so():
    with pytest.raises(RuntimeError, match="not running"):
        Sandbox().execute("SELECT 1")


def test_the_fixture_gives_each_test_a_clean_sandbox(tmp_path):
    (tmp_path / "test_user.py").write_text("""
import pytest

@pytest.mark.parametrize("turn", [1, 2])
def test_it(tailrace_sandbox, turn):
    assert not tailrace_sandbox.switches.heartbeats
    tailrace_sandbox.switches.heartbeats = True
    tailrace_sandbox.execute("CREATE TABLE t (id int)")
""")
    plugins = ["--disable-plugin-autoload", "-p", "tailrace.sandbox.pytest_plugin"]
    subprocess.run([sys.executable, "-m", "pytest", *plugins], cwd=tmp_path, check=True)
