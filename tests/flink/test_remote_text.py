"""What a cluster would be sent, what is refused before that, and odd answers. None runs here."""

import json
import re
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyarrow as pa
import pytest
from checks import raises

import tailrace as pf
from tailrace import DataType, col
from tailrace.expressions import call_sql, current_timestamp
from tailrace.sandbox._tls import self_signed
from tailrace.sandbox.postgres import free_port

SCHEMA = {"id": DataType.int32(), "k": DataType.int32(), "x": DataType.float64()}
NAMES = {"k": DataType.int32(), "name": DataType.string()}
LOGIN = {"endpoint": "127.0.0.1:1", "db_name": "d", "username": "u"}
REFERENCE = "${secret_values.password}"
ODPS = {"endpoint": "http://127.0.0.1:1/api", "project": "p", "table_name": "t", "access_id": "i"}
LATEST = {"binlog_startup_mode": "LATEST_OFFSET"}


@pytest.fixture(autouse=True)
def absent_cluster(monkeypatch):
    monkeypatch.setattr(pf.config, "_values", {})
    pf.config.set("execution.target", "remote").set("table.local-time-zone", "UTC")
    pf.config.set("rest.address", "127.0.0.1").set("rest.port", free_port())


def read(**options):
    defaults = {"table_name": "facts", "schema": SCHEMA, "primary_key": "id", "password": REFERENCE}
    return pf.read_hologres(**LOGIN | defaults | options)


def scan(**options):
    return read(binlog=False, **options)


def looked_up(facts, primary_key="k", how="left"):
    names = scan(table_name="names", schema=NAMES, primary_key=primary_key)
    return facts.join_asof(names, on=pf.proctime(), by="k", how=how)


def write(frame, **options):
    defaults = {"table_name": "result", "primary_key": "id", "password": REFERENCE}
    return frame.write_hologres(**LOGIN | defaults | options)


def text_of_write(frame, **options):
    writes = pf.create_statement_set()
    write(frame, statement_set=writes, **options)
    return writes.to_flink_sql()


def settings_in(text):
    return dict(re.findall(r"^SET '(.*)' = '(.*)';$", text, re.MULTILINE))


def test_the_text_has_each_effective_option():
    text = pf.read_postgres("host=h", table_name="facts", schema=SCHEMA).to_flink_sql()
    for line in [
        "`x` DOUBLE",
        "'uri' = 'host=h'",
        "'source.binlog.change-log-mode' = 'ALL'",
        "'retry-count' = '10'",
        "'async' = 'true'",
    ]:
        assert line in text
    assert "connection.ssl.mode" not in text  # Its default would override the URI's own.
    assert "connection.pool.size" not in text  # Its default would limit the cluster's readers.


WITH_SECRETS = {
    "password": lambda: scan(password="hunter2"),
    "connection.sts.token": lambda: scan(extra_options={"connection.sts.token": "hunter2"}),
    "uri": lambda: pf.read_postgres("postgresql://u:hunter2@h/d", table_name="t", schema=SCHEMA),
    "accessKey": lambda: pf.read_odps(**ODPS, access_key="hunter2", schema=SCHEMA),
    "securityToken": lambda: pf.read_odps(
        **ODPS, access_key=REFERENCE, security_token="hunter2", schema=SCHEMA
    ),
}


@pytest.mark.parametrize("key", WITH_SECRETS)
def test_a_secret_is_hidden_and_not_submitted(key):
    frame = WITH_SECRETS[key]()
    assert f"'{key}' = '******'" in frame.to_flink_sql()
    with raises(ValueError, key, "${secret_values.NAME}") as caught:
        write(frame)
    assert "hunter2" not in frame.to_flink_sql() + str(caught.value)


def test_a_secret_setting_is_treated_alike():
    pf.config.set("state.backend.some-password", "hunter2")
    assert "hunter2" not in scan().to_flink_sql()
    with raises(ValueError, "state.backend.some-password"):
        write(scan())


def test_a_reference_is_sent_as_it_is(monkeypatch):
    monkeypatch.setenv("TAILRACE_SECRET_PASSWORD", "hunter2")
    uri = f"postgresql://u:{REFERENCE}@h/d"
    frame = scan().union_all(pf.read_postgres(uri, table_name="t", schema=SCHEMA, binlog=False))
    assert frame.to_flink_sql().count(REFERENCE) == 2
    with raises(pf.ConnectionFailedError, "127.0.0.1"):
        write(frame)


def test_only_an_endless_job_streams_and_takes_checkpoints_if_it_has_a_folder():
    assert not any("checkpointing" in key for key in settings_in(read().to_flink_sql()))
    pf.config.set("execution.checkpointing.dir", "s3://bucket/jobs")
    endless, bounded = (settings_in(frame.to_flink_sql()) for frame in (read(), scan()))
    assert endless["execution.runtime-mode"] == "STREAMING"
    assert endless["execution.checkpointing.interval"] == "1 s"
    assert bounded["execution.runtime-mode"] == "BATCH"
    assert "execution.checkpointing.interval" not in bounded


def test_flinks_settings_are_passed_on():
    given = {
        "execution.checkpointing.dir": "s3://bucket/jobs",
        "execution.checkpointing.timeout": "5 min",
        "restart-strategy.type": "fixed-delay",
        "state.backend.type": "rocksdb",
        "tailrace.on-truncate": "ignore",
    }
    for key, value in given.items():
        pf.config.set(key, value)
    settings = settings_in(read().to_flink_sql())
    assert given.items() <= settings.items()
    assert not {"execution.target", "rest.address"} & settings.keys()
    assert pf.range(3).to_arrow().num_rows == 3  # What is not a write runs here, without them.


@pytest.mark.parametrize(
    ("zone", "name"), [("UTC+8", "GMT+08:00"), ("-0330", "GMT-03:30"), ("default", "Asia/Tokyo")]
)
def test_the_zone_has_a_name_that_java_knows(zone, name, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    pf.config.set("table.local-time-zone", zone)
    assert settings_in(scan().to_flink_sql())["table.local-time-zone"] == name


@pytest.mark.parametrize(
    ("target", "key", "value", "fact"),
    [
        ("local", "state.backend.type", "rocksdb", "first set execution.target"),
        ("remote", "rest.adress", "h", "Did you mean 'rest.address'"),
        ("remote", "rest.address", "http://h:8081/", "alone"),
        ("remote", "rest.address", "h:8081", "rest.port"),
        ("remote", "rest.port", 70_000, "65535"),
        ("remote", "taskmanager.memory.process.size", "1g", "Unknown"),
        ("remote", "execution.target", "yarn-session", "local, remote"),
    ],
)
def test_a_wrong_setting_is_refused(target, key, value, fact):
    pf.config.set("execution.target", target)
    with raises(ValueError, fact):
        pf.config.set(key, value)


def test_a_write_needs_the_clusters_address(monkeypatch):
    monkeypatch.setattr(pf.config, "_values", {"execution.target": "remote"})
    with raises(ValueError, "rest.address"):
        write(scan())


def test_only_a_plan_that_needs_it_remembers_its_lookups():
    assert "TAILRACE_" not in text_of_write(looked_up(read()))
    assert "TAILRACE_" not in text_of_write(looked_up(scan(), how="inner"))
    assert "TAILRACE_LAST_VALUE" in text_of_write(looked_up(read(), how="inner"))
    assert "TAILRACE_LAST_VALUE" in text_of_write(looked_up(read()).filter("name <> 'x'"))
    assert "TAILRACE_LAST_VALUE" in text_of_write(looked_up(read()), primary_key="k")


def test_a_table_is_told_if_an_update_may_come_as_a_delete():
    def is_told(frame, key="id"):
        return "updates-may-come-as-deletes" in text_of_write(frame, primary_key=key)

    def counted(frame):
        return frame.group_by("k").agg(n=col("id").count)

    assert not is_told(looked_up(read()))
    assert not is_told(counted(read(binlog_change_log_mode="ALL_AS_APPEND_ONLY")), "k")
    assert not is_told(counted(scan()), "k")
    assert is_told(counted(read()), "k")
    assert is_told(looked_up(read(), how="inner"))
    assert is_told(read(), "k")


@pf.udf(return_dtype=DataType.int32())
def doubled(number):
    return number * 2


def in_memory(rows=2):
    return pf.from_arrow(pa.table({"id": range(rows), "k": range(rows)}))


REFUSED = {
    "doubled": lambda: scan().with_column("k", doubled(col("k"))),
    "never end": lambda: read().limit(5),
    "remainder of floats": lambda: scan().with_column("x", col("x") % 2),
    "NOT NULL": lambda: scan().with_column("k", call_sql("CAST(k AS INT NOT NULL)")),
    "with_column()": lambda: read().filter(current_timestamp() > datetime(2020, 1, 1)),
    "order_by": lambda: read().drop_duplicates("k"),
    "1000 values": lambda: in_memory(501),
    "a struct": lambda: pf.from_arrow(pa.table({"id": [1], "r": [{"x": 1}]})),
    "float64": lambda: scan().with_column("x", pf.lit(float("nan"), DataType.float32())),
    "Use join()": lambda: scan().join_asof(in_memory().select("k"), on=pf.proctime(), by="k"),
    "only this process": lambda: pf.read_json("rows.json", schema=SCHEMA),
    "control character": lambda: scan().rename({"k": "two\nlines"}),
    "both tables": lambda: looked_up(read(primary_key=None), primary_key=None),
    "UPSERT stream": lambda: read(binlog_change_log_mode="UPSERT", **LATEST),
    "retractions of earlier rows": lambda: looked_up(read(**LATEST), how="inner"),
    "another key": lambda: read(**LATEST).with_column("id", col("k")),
}


@pytest.mark.parametrize("fact", REFUSED)
def test_what_flink_cannot_do_is_refused_before_any_request(fact):
    with raises(pf.UnsupportedError, "Flink cannot run", fact):
        write(REFUSED[fact]())


def test_files_are_not_written_there(tmp_path):
    with raises(pf.UnsupportedError, "only this process"):
        scan().write_json(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_rows_that_only_flink_would_revise_do_not_reach_a_table_that_appends():
    pf.config.set("execution.runtime-mode", "streaming")
    with raises(pf.UnsupportedError, "only appends", "batch mode"):
        scan().group_by("k").agg(n=col("id").count).write_odps(**ODPS, access_key=REFERENCE)


def test_a_job_id_is_checked():
    with raises(ValueError, "32 hexadecimal"):
        pf.FlinkJob("../overview")


def failure(*lines):
    return json.dumps({"errors": ["Internal server error.", "\n".join(lines)]})


ANSWERS = {
    "no jar": (
        500,
        failure("a.Outer: no", "Caused by: java.lang.ClassNotFoundException: tailrace.flink.X"),
        pf.SetupError,
        "tailrace-flink.jar",
    ),
    "planner": (
        500,
        failure("java.lang.IndexOutOfBoundsException: 4", "\tat org.apache.calcite.Rule.apply"),
        pf.UnsupportedError,
        "execution.runtime-mode",
    ),
    "no uploads": (404, "{}", pf.SetupError, "web.submit.enable"),
    "login": (401, "", pf.AuthenticationError, "login"),
    "web page": (200, "<html>", pf.SetupError, "rest.address"),
    "other JSON": (200, "[]", pf.SetupError, "does not answer as Flink"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_an_answer_over_tls_becomes_a_clear_error(name, tmp_path, monkeypatch):
    status, body, error, fact = ANSWERS[name]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    certificate = self_signed(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.path))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = certificate.context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.handle_request, daemon=True).start()
        pf.config.set("rest.port", server.server_port).set("security.ssl.rest.enabled", True)
        with raises(error, fact):
            write(scan())


def test_a_folder_on_the_cluster_is_a_uri():
    pf.config.set("execution.checkpointing.dir", "revenue-state")
    with raises(ValueError, "execution.checkpointing.dir", "file:///"):
        read().to_flink_sql()
