"""Locations, statuses, help and completion; `schema` and `run`."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from checks import raises, rows_of, wait_until
from click.testing import CliRunner
from command import TAILRACE, location
from psycopg import pq

import tailrace as pf
from tailrace.cli import locations, main
from tailrace.sandbox.postgres import free_port


def test_a_postgres_location_divides_its_options_between_libpq_and_the_reader():
    text = (
        "postgres://ada@a:1,b:2/my%2Fdb/s.t?sslmode=require&fetch_size=9&slot.name=a+b&columns=x,y"
    )
    parsed = locations.parse(text, "source")
    assert parsed.options == {
        "uri": "postgresql://ada@a:1,b:2/my%2Fdb?sslmode=require",
        "tablename": "s.t",
        "source.scan.fetch-size": "9",
        "slot.name": "a+b",
    }
    assert parsed.columns == ["x", "y"]


def test_the_vendors_variables_log_in_unless_the_location_names_a_user(monkeypatch):
    with raises(pf.AuthenticationError, locations.ACCESS_KEY):
        locations.parse("odps://localhost/p/t", "source")
    monkeypatch.setenv(locations.ACCESS_ID, "id")
    monkeypatch.setenv(locations.ACCESS_KEY, "made-up-key")
    assert locations.parse("odps://localhost/p/s.t?partition=ds=1", "target").options == {
        "endpoint": "https://localhost/api",
        "project": "p",
        "schemaName": "s",
        "tableName": "t",
        "partition": "ds=1",
        "accessId": "id",
        "accessKey": "made-up-key",
    }
    keyed = locations.parse("hologres://localhost:80/db@group/t", "source")
    assert (keyed.options["dbname"], keyed.options["password"]) == ("db@group", "made-up-key")
    assert "made-up-key" not in repr(keyed)
    assert "password" not in locations.parse("hologres://ada@localhost/db/t", "source").options


@pytest.mark.parametrize(
    "options", ["partition=ds=1&partition=ds=2", "use_arrow=true&useArrow=false"]
)
def test_an_option_that_is_given_twice_is_refused(options):
    with raises(ValueError, "twice"):
        locations.parse(f"odps://localhost/p/t?accessId=id&{options}", "source")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("postgresql://a/db/t?colums=x", "columns"),
        ("postgresql://a/db/t?fetchsize=9", "fetch_size"),
        ("hologres://ada@a/db/t?primary-key=x", "primary_key"),
        ("in.csv?column=x", "columns"),
    ],
)
def test_a_mistyped_option_is_named(text, meant):
    with raises(ValueError, f"Did you mean '{meant}'"):
        locations.parse(text, "source")


@pytest.mark.parametrize("role", ["source", "target"])
def test_no_parameter_of_libpq_is_taken_for_a_mistake(role):
    for parameter in pq.Conninfo.get_defaults():
        parsed = locations.parse(f"postgresql://a/db/t?{parameter.keyword.decode()}=x", role)
        assert "=x" in parsed.options["uri"] or "x" in parsed.options.values()


def test_a_compressed_file_is_no_target():
    with raises(ValueError, "read, but not written", "out.csv"):
        locations.parse("out.csv.gz", "target")


def test_a_path_that_is_quoted_for_its_options_may_start_at_home(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    assert locations.parse("~/lake/?format=csv", "target").options["path"] == "/home/ada/lake/"


@pytest.mark.parametrize("password", ["a/hush", "a@hush", "a?hush", "12/hush", "hush/a?b=c"])
def test_a_password_that_breaks_its_location_is_not_shown(password):
    with pytest.raises(ValueError, match="location") as caught:
        locations.parse(f"postgresql://ada:{password}@localhost/db/t", "source")
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    "text", ["postgresql:/ada:hush@localhost/d/t", "ada:hush@localhost/d/t", "user=a password=hush"]
)
def test_a_mistyped_location_is_not_quoted_as_a_path(text):
    with pytest.raises(ValueError, match="starts with postgresql://") as caught:
        locations.parse(text, "source")
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("stray", "shown"),
    [
        ("postgresql://a:hush@localhost/d/t", "(postgresql://...)"),
        ("postgresql://localhost/d/t?password=a)'hush", "(postgresql://...)"),
        ("ada:hush@localhost/d/t", "(ada:...)"),
        ("host=localhost password=hush", "(host=localhost password=...)"),
    ],
)
def test_a_stray_argument_does_not_show_its_password(stray, shown):
    result = CliRunner().invoke(main, ["schema", "a.parquet", stray])
    assert result.exit_code == 2
    assert shown in result.output
    assert "hush" not in result.output


def test_each_kind_of_failure_has_its_status(cli, db):
    closed = location(db, "items", endpoint=f"127.0.0.1:{free_port()}")
    assert "/TABLE" in cli.fails(2, "schema", location(db))
    assert db.login["password"] not in cli.fails(3, "schema", closed)
    assert "hush" not in cli.fails(4, "schema", location(db, "items", password="hush"))
    assert "no file or folder" in cli.fails(5, "schema", "absent")
    failure = json.loads(cli.fails(5, "schema", location(db, "absent"), "--json"))
    assert failure["error"] == "NotFoundError"
    assert "absent" in failure["message"]


@pytest.mark.parametrize("command", main.list_commands(None))
def test_help_has_an_example(command):
    assert f"  tailrace {command} " in CliRunner().invoke(main, [command, "--help"]).output


def test_it_says_its_version_also_in_a_clone(cli):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert cli("--version").stdout == f"tailrace {project['version']}\n"


def test_the_sandbox_prints_what_the_odps_commands_need(cli):
    assert "Parquet" in cli("odps", "create", "--help").stdout
    assert "TAILRACE_SANDBOX_ODPS" in cli.fails(2, "odps", "create", "t", "--type", "id", "int")
    sandbox = cli.in_terminal("sandbox")
    sandbox.expect("psql ")
    exports = re.findall(r"export [^\r]*", sandbox.output)
    create = shlex.join([*TAILRACE, "odps", "create", "t", "--type", "id", "int"])
    subprocess.run(["bash", "-c", "\n".join([*exports, create])], check=True)
    sandbox.type("\x03")
    assert sandbox.status() == 0


def test_bash_completes_commands_and_choices():
    script = """
        eval "$(tailrace completion bash 2>/dev/null)"
        try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMPREPLY=()
                _tailrace_completion tailrace; echo "${COMPREPLY[@]}"; }
        try tailrace sy; try tailrace sync --existing d"""
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    output = subprocess.check_output(["bash", "-c", script], env=os.environ | path, text=True)
    assert output.split() == ["sync", "delete"]


def test_importing_tailrace_imports_nothing_of_the_command_line():
    program = "import sys, tailrace; sys.exit(bool({'click', 'tailrace.cli'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", program], check=True)


def pasted(output):
    return eval(f"dict(\n{output})", {"pf": pf})


def test_a_printed_schema_reads_the_table(cli, either):
    either.create_table(
        "odd", """"a""b" bigint PRIMARY KEY, tags text[], "价" numeric(9,2)""", (1, ["x"], 2)
    )
    output = cli("schema", location(either, "odd")).stdout
    assert '"价": pf.DataType.decimal(9, 2),  # numeric(9,2)\n' in output
    arguments = pasted(output)
    assert arguments["primary_key"] == ['a"b']
    assert arguments["schema"] == either.scan("odd").schema.to_dict()
    assert rows_of(either.scan("odd", **arguments)) == either.contents("odd")


def test_the_schema_of_maxcompute_and_of_parquet(cli, odps, project):
    types = {"id": "bigint", "deep": "map<string,struct<a:int,b:array<date>>>"}
    odps.create_table("n", types=types, partitioned_by="ds", primary_key="id")
    assert pasted(cli("schema", f"{project}/n").stdout) == {
        "schema": odps.scan("n").schema.to_dict()
    }
    described = cli.json("schema", f"{project}/n")
    assert described["columns"][0] == {
        "name": "id",
        "type": "int64().not_null()",
        "stored_type": "bigint",
    }
    assert (described["primary_key"], described["partition_columns"]) == (["id", "ds"], ["ds"])
    pf.from_dict({"x": [1.5]}).write_parquet("folder")
    assert pasted(cli("schema", "folder").stdout) == {"schema": {"x": pf.DataType.float64()}}


def test_run_gives_a_program_tailrace_for_pyflink_and_its_children_nothing(cli):
    Path("jobs").mkdir()
    Path("jobs/beside.py").write_text("FACTOR = 2")
    Path("jobs/job.py").write_text("""
import importlib.util, subprocess, sys
import pyflink.dataframe as pf
from pyflink.common import Row
from pyflink.dataframe import col
from pyflink.table.expressions import call_sql
from pyflink.table.udf import ScalarFunction
from beside import FACTOR

[row] = pf.from_dict({"x": [4]}).select(y=col("x") * FACTOR + call_sql("x")).collect()
child = subprocess.run([sys.executable, "-c", "import pyflink.dataframe"], capture_output=True)
print(__name__, sys.argv[1:], row.y, isinstance(row, Row), child.returncode,
      pf.config.get("pipeline.name"))
sys.exit(9)
""")
    result = cli("run", "--set", "pipeline.name=n", "jobs/job.py", "--set", "-h", status=9)
    assert result.stdout == "__main__ ['--set', '-h'] 12 True 1 n\n"


def test_run_shows_a_failure_as_python_does(cli):
    Path("job.py").write_text("import pyflink.datastream")
    trace = cli("run", "job.py", status=1).stderr
    assert trace.startswith('Traceback (most recent call last):\n  File "job.py", line 1')
    assert "nothing in place of pyflink.datastream" in trace
    Path("job.py").write_text("from pyflink.table import EnvironmentSettings")
    trace = cli("run", "job.py", status=1).stderr
    assert "nothing in place of pyflink.table.EnvironmentSettings" in trace


def test_run_waits_for_an_endless_write_that_calls_the_programs_function(cli, db):
    db.execute("CREATE TABLE result (id int PRIMARY KEY, qty bigint)")
    Path("job.py").write_text(f"""
import sys
import pyflink.dataframe as pf

FACTOR = 2

@pf.udf
def scaled(qty: int) -> int:
    return qty * FACTOR

items = pf.read_hologres(table_name="items", schema="infer", **{db.login})
items.with_column("qty", scaled(pf.col("qty"))).write_hologres(table_name="result", **{db.login})
print("written", file=sys.stderr)
""")
    cli.start("run", "job.py", until="written")
    db.execute("INSERT INTO items VALUES (2, 4)")
    wait_until(lambda: db.contents() == [(1, 20), (2, 8)])
