"""Making and keeping tables: from Python, from a shell and over HTTP."""

import json
import os
import subprocess
import sys
from datetime import date

import pyarrow as pa
import pytest
import requests
from every_type import ROWS, TYPES
from odps import ODPS
from odps.errors import ODPSError
from odps_clients import PyOdps
from pyarrow import feather, parquet
from raw_tunnel import code

from tailrace import SetupError
from tailrace.sandbox import Sandbox
from tailrace.sandbox.maxcompute import MaxComputeSandbox, control

COMMAND = [sys.executable, "-m", "tailrace"]
EXTREMES = pa.table(
    {"text": [b"\xff"], "at": [{"sec": 253402300799, "nano": 999_999_999}]},
    pa.schema({"text": pa.binary(), "at": pa.struct({"sec": pa.int64(), "nano": pa.int32()})}),
)


def test_types_follow_from_arrow(odps):
    odps.create_table("kinds", ROWS.slice(1))
    found = PyOdps(odps).table("kinds").table_schema.columns
    expected = TYPES | dict.fromkeys(("short", "fixed", "document"), "string")
    assert {column.name: column.type.name.replace("`", "") for column in found} == expected
    assert odps.read("kinds") == ROWS.slice(1)


def test_plain_values_are_cast_to_the_declared_types(odps):
    rows = {"day": ["2026-04-28"], "n": ["7"], "pairs": [{"a": 1}]}
    odps.create_table("x", rows, types={"day": "DATE", "n": "int", "pairs": "map<string, int>"})
    assert odps.read("x").to_pylist() == [{"day": date(2026, 4, 28), "n": 7, "pairs": [("a", 1)]}]


def test_writes_append_overwrite_and_upsert(odps):
    odps.create_table("p", {"id": [1, 2], "ds": [1, 2]}, partitioned_by="ds")
    odps.write("p", {"id": [3]}, partition="ds=1")
    odps.write("p", {"id": [4], "ds": [2]}, overwrite=True)
    odps.add_partition("p", "ds=3")
    assert odps.read("p").to_pydict() == {"id": [1, 3, 4], "ds": [1, 1, 2]}
    assert odps.partitions("p") == ["ds=1", "ds=2", "ds=3"]
    odps.create_table("d", {"id": [1, 2], "v": ["a", "b"]}, primary_key="id")
    odps.write("d", {"id": [1], "v": ["A"]})
    assert odps.read("d").to_pydict() == {"id": [1, 2], "v": ["A", "b"]}
    assert PyOdps(odps).table("d").primary_key == ["id"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("t", {"data": {"a": [1]}}, "exists already"),
        ("a b", {"data": {"a": [1]}}, "is named like"),
        ("x", {}, "needs a data column"),
        ("x", {"types": {"a": "array<"}}, "not a MaxCompute type"),
        ("x", {"types": {"a": "decimal(40,2)"}}, "not a MaxCompute type"),
        ("x", {"data": {"a": [None]}}, "has no type for Arrow's null"),
        ("x", {"data": {"a": [300]}, "types": {"a": "tinyint"}}, "column a cannot be stored"),
        ("x", {"data": {"a": [1, None]}, "primary_key": "a"}, "column a cannot be null"),
        ("x", {"data": {"a": [1]}, "primary_key": "b"}, "b is not a data column"),
        ("x", {"data": {"a": [1], "ds": ["a/b"]}, "partitioned_by": "ds"}, "invalid partition"),
        ("x", {"data": __file__}, "neither a Parquet nor an Arrow file"),
    ],
)
def test_a_bad_table_is_explained_and_not_made(odps, name, options, message):
    with pytest.raises(ValueError, match=message):
        odps.create_table(name, **options)
    assert odps.tables() == ["t"]


def test_a_data_folder_keeps_every_value_and_the_key(tmp_path):
    with MaxComputeSandbox(data=tmp_path) as first:
        first.create_table("sales.kinds", types=TYPES, partitioned_by="ds", primary_key="id")
        first.add_partition("sales.kinds", "ds=1")
        PyOdps(first).write("sales.kinds", ROWS, "ds=1", mode="upsert")
        first.create_table("x", EXTREMES, types={"text": "string", "at": "timestamp"})
        key, rows = first.login()["access_key"], first.read("sales.kinds")
        with pytest.raises(SetupError, match="another sandbox is running"):
            MaxComputeSandbox(data=tmp_path).__enter__()
    with MaxComputeSandbox(data=tmp_path) as second:
        assert (second.login()["access_key"], second.read("sales.kinds")) == (key, rows)
        assert second.read("x", timestamp_unit=None) == EXTREMES
        second.reset()
    assert [path.name for path in tmp_path.iterdir()] == ["maxcompute.json"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("maxcompute.json", '{"format": 999}', "has sandbox format 999"),
        ("maxcompute.json", '{"format": 1}', "is damaged"),
        ("mine.arrow", "mine", "is not empty"),
    ],
)
def test_a_foreign_folder_is_left_alone(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(SetupError, match=message):
        MaxComputeSandbox(data=tmp_path).__enter__()
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


def test_tls_needs_the_sandboxs_certificate(monkeypatch):
    with Sandbox(tls=True) as sandbox:
        sandbox.odps.create_table("t", {"id": [1]})
        with pytest.raises(requests.exceptions.SSLError):
            requests.get(sandbox.odps.endpoint)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(sandbox.root_certificate))
        assert PyOdps(sandbox.odps).read("t").num_rows == 1
        sandbox.reset()
        assert sandbox.odps.tables() == []


def test_a_reset_leaves_nothing_of_a_test(odps, raw):
    read = raw.download()
    odps.faults.fail("*", "AccessDenied", times=None)
    odps.switches.download_sessions = 0
    odps.reset()
    assert (odps.tables(), odps.requests) == ([], [])
    odps.create_table("t", {"id": [1]})
    assert code(read()) == "NoSuchDownload"
    assert raw.download()().ok


def test_pyodps_creates_and_truncates_a_table_by_sql(odps):
    login = odps.login()
    client = ODPS(login["access_id"], login["access_key"], login["project"], login["endpoint"])
    columns = "id bigint not null, m map<string,decimal(9,2)>"
    table = client.create_table(
        "made", (columns, "ds string"), transactional=True, primary_key="id"
    )
    assert [column.name for column in table.table_schema.columns] == ["id", "m", "ds"]
    assert table.primary_key == ["id"]
    with pytest.raises(ODPSError, match="exists already"):
        client.create_table("made", "id bigint")
    client.get_table("t").truncate()
    assert odps.read("t").num_rows == 0


def test_hologres_alone_does_not_import_pyodps():
    program = "import sys, tailrace.cli.sandbox; sys.exit('odps' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_commands_fill_and_read_a_running_sandbox(tmp_path):
    parquet.write_table(pa.table({"id": [1], "ds": ["1"]}), tmp_path / "first.parquet")
    feather.write_feather(pa.table({"id": [2]}), tmp_path / "more.arrow")
    with subprocess.Popen([*COMMAND, "sandbox", "--json"], stdout=subprocess.PIPE) as sandbox:
        try:
            line = sandbox.stdout.readline()
            assert list(json.loads(line)["odps"]) == [
                "endpoint",
                "project",
                "access_id",
                "access_key",
            ]
            results = [
                subprocess.run(
                    [*COMMAND, "odps", *words.split()],
                    cwd=tmp_path,
                    env=os.environ | {"TAILRACE_SANDBOX_ODPS": line},
                    capture_output=True,
                    check=False,
                ).stderr
                for words in (
                    "create orders first.parquet --partitioned-by ds --type id int",
                    "write orders more.arrow --partition ds=2",
                    "read orders copy.parquet",
                    "read nothing copy.parquet",
                )
            ]
        finally:
            sandbox.terminate()
    assert results == [b"", b"", b"", b"Error: the sandbox has no table nothing\n"]
    expected = pa.table({"id": pa.array([1, 2], pa.int32()), "ds": ["1", "2"]})
    assert parquet.read_table(tmp_path / "copy.parquet") == expected


def test_another_process_can_steer_it_with_the_key(odps, raw):
    def post(call, key=odps.login()["access_key"], **arguments):  # noqa: B008
        headers = {"Authorization": f"Bearer {key}"}
        return requests.post(f"{odps.endpoint}/sandbox/{call}", json=arguments, headers=headers)

    assert post("reset", key="wrong").status_code == 401
    assert post("login").status_code == post("switches", nothing=1).status_code == 400
    assert post("create_table", name="x", data={"id": [1]}).ok
    assert post("switches", page_size=2).json()["page_size"] == odps.switches.page_size == 2
    read = raw.download("x")
    assert post("faults.damage", operation="download.read", damage={"truncated": 3}).ok
    assert read().content == read().content[:-3]
    assert [request["faulted"] for request in post("requests").json()] == [False, True, False]
    assert post("reset").ok
    assert odps.tables() == []
    with pytest.raises(ValueError, match=r"endpoint is on 127\.0\.0\.1"):
        control.call(
            odps.login() | {"endpoint": odps.endpoint.replace("127.0.0.1", "localhost")}, ""
        )
