"""Whole programs on a cluster, and the life of their jobs."""

import json
import os
import re
import signal
from datetime import time
from pathlib import Path

import pytest
from checks import raises, wait_until
from database import LATEST
from flink_cluster import until
from lake import numbered
from submitting import settle, settle_table

import tailrace as pf
from tailrace import DataType, col

pytestmark = pytest.mark.timeout(300)

PAGE = Path(__file__).parents[2] / "docs" / "flink-dataframe.md"


def keep_revenue(db, table):
    orders, users = db.read("orders"), db.read("users", binlog=False)
    revenue = (
        orders.join_asof(users, on=pf.proctime(), by="user_id", how="left")
        .with_column("country", col("country").if_null("unknown"))
        .group_by("country")
        .agg(revenue=col("amount").sum)
    )
    db.create_table(table, "country text PRIMARY KEY, revenue numeric(38,2)")
    return db.write(revenue, table, primary_key="country")


def test_revenue_by_country_is_what_it_is_here(either, remote):
    db = either
    db.create_table("orders", "order_id bigint PRIMARY KEY, user_id int, amount numeric(12,2)")
    db.create_table("users", "user_id int PRIMARY KEY, country text")
    db.execute("""
        INSERT INTO orders SELECT n, n % 10, n * 0.25 FROM generate_series(1, 2000) n;
        INSERT INTO users SELECT n, 'c' || n % 3 FROM generate_series(0, 7) n""")
    here = keep_revenue(db, "here")
    remote.target(db, checkpoints=db.name == "sandbox")
    there = keep_revenue(db, "there")

    def expect(country):
        query = f"""
            SELECT coalesce({country}, 'unknown'), sum(amount)
            FROM orders LEFT JOIN users USING (user_id) GROUP BY 1"""
        db.wait_for_rows(here, query, "here")
        settle_table(there, db, "there", db.contents("here"))

    expect("country")
    db.execute("UPDATE users SET country = 'moved' WHERE user_id = 1")
    db.execute("DELETE FROM users WHERE user_id = 2")
    db.execute("INSERT INTO users VALUES (8, 'new')")
    db.execute("UPDATE orders SET amount = amount + 1 WHERE order_id <= 500")
    db.execute("DELETE FROM orders WHERE order_id > 1500")
    # An order that has not changed stays with the country that it found.
    expect("CASE WHEN order_id <= 500 THEN country WHEN user_id < 8 THEN 'c' || user_id % 3 END")
    db.execute("DELETE FROM orders")
    expect("country")

    here.cancel()
    assert there.stop() is None or db.name == "sandbox"
    assert remote.states()[there.job_id] in ("CANCELED", "FINISHED")
    if db.name != "sandbox":
        wait_until(lambda: not db.slots())


def everything_shown_of(job, remote):
    """The REST API also serves the logs."""
    cluster, own = remote.cluster, f"/jobs/{job.job_id}"
    paths = [own + part for part in ("", "/config", "/plan", "/exceptions", "/jobmanager/config")]
    paths += ["/jobmanager/config", "/jobmanager/environment", "/jars"]
    logs = map(cluster.log, ["jobmanager", *cluster.task_managers])
    return "".join([*(json.dumps(cluster.request(path)) for path in paths), *logs])


def test_the_manuals_job_stops_and_goes_on_at_another_parallelism(db, remote, tmp_path):
    db.create_table("orders", "order_id bigint PRIMARY KEY, buyer text")
    db.create_table("counts", "buyer text PRIMARY KEY, orders bigint")
    db.execute("INSERT INTO orders SELECT n, 'b' || n % 7 FROM generate_series(1, 100) n")
    query, password = "SELECT buyer, count(*) FROM orders GROUP BY 1", db.login["password"]
    (program,) = re.findall(r"^```python\n(.*?)^```$", PAGE.read_text(), re.MULTILINE | re.DOTALL)

    def run(parallelism):
        ours = {
            "postgresql://app:${secret_values.shop}@db.internal/shop": db.uri.replace(
                password, remote.refer_to(password)
            ),
            "flink.internal": "127.0.0.1",
            "8081": str(remote.cluster.port),
            "file:///shared/checkpoints": tmp_path.as_uri(),
            ", 8)": f", {parallelism})",
        }
        text, names = program, {}
        for printed, actual in ours.items():
            assert printed in program
            text = text.replace(printed, actual)
        exec(text, names)
        return names["job"]

    with run(1) as job:
        settle_table(job, db, "counts", query)
        with pytest.raises(TimeoutError):
            job.wait(0.1)
        wait_until(lambda: job.metrics().get("sink.rows_written", 0) >= 7)
        wait_until(lambda: job.metrics()["source.rows_read"] == 100)
        assert job.metrics()["checkpoint.number"] > job.metrics()["restarts"] == 0
        shown = everything_shown_of(job, remote)
        assert "tailrace" in shown
        assert password not in shown
        assert "tailrace.jar" not in str(remote.cluster.request("/jars"))
        savepoint = pf.FlinkJob(job.job_id).stop()
    assert savepoint.startswith(f"file:{tmp_path}/savepoint-")
    assert job.stop() is None

    db.execute("DELETE FROM orders WHERE buyer = 'b0'; INSERT INTO orders VALUES (0, 'b1')")
    pf.config.set("execution.state-recovery.path", savepoint)
    with run(2) as job:
        settle_table(job, db, "counts", query)  # A job that began anew would strand b0.
    assert remote.states()[job.job_id] == "CANCELED"
    assert len(db.slots()) == 1


def test_a_program_that_is_run_twice_is_told_of_its_first_job(db, remote, caplog):
    db.create_table("result", "id int PRIMARY KEY, qty int")
    remote.target(db)
    with db.write(db.read()) as first:
        assert first.job_id not in caplog.text
        with db.write(db.read()):
            wait_until(lambda: first.job_id in caplog.text)


def test_maxcompute_is_read_looked_up_and_written(db, odps, remote):
    odps.create_table("out", numbered(3, first=1000))
    odps.create_table("named", types={"id": "int", "qty": "int", "name": "string"})
    remote.target(db)
    login, writes = remote.login_to(odps), pf.create_statement_set()
    rows = pf.read_odps(**login, table_name="t", schema="infer")
    rows.filter(col("id") >= 10).write_odps(
        **login, table_name="out", overwrite=True, statement_set=writes
    )
    db.scan().join_asof(rows, by="id").write_odps(**login, table_name="named", statement_set=writes)
    job = writes.execute()
    assert remote.states()[job.job_id] == "FINISHED"
    assert odps.read("out").sort_by("id") == numbered(90, first=10)
    assert odps.read("named").to_pylist() == [{"id": 1, "qty": 10, "name": "row 1"}]


def test_a_write_returns_once_its_source_has_fixed_its_start(db, odps, remote):
    odps.create_table("delta", types={"id": "bigint", "qty": "int"}, primary_key="id")
    remote.target(db)
    changes = db.read(**LATEST)
    options = {"table_name": "delta", "enable_upsert": True, "flush_interval_ms": 200}
    with changes.write_odps(**remote.login_to(odps), **options) as job:
        db.execute("INSERT INTO items VALUES (2, 20), (3, 30); DELETE FROM items WHERE id = 3")
        db.execute("UPDATE items SET qty = 21 WHERE id = 2")
        settle(job, lambda: [tuple(r.values()) for r in odps.read("delta").to_pylist()], [(2, 21)])


def totals_of(db):
    """Flink deletes a group between the halves of its only row's update."""
    return db.read().group_by(col("id").abs.alias("id")).agg(total=col("qty").sum)


@pytest.mark.parametrize(
    ("definition", "loss"),
    [
        ("CREATE TABLE result (id int PRIMARY KEY, total int, other text)", "'other'"),
        (
            """CREATE TABLE result (id int PRIMARY KEY, total int);
            CREATE TABLE notes (id int REFERENCES result ON DELETE CASCADE)""",
            "foreign key",
        ),
    ],
    ids=["column", "foreign key"],
)
def test_a_table_that_flinks_way_to_update_would_harm_is_not_written(db, remote, definition, loss):
    db.execute(definition)
    remote.target(db)
    with raises(pf.UnsupportedError, "deleting and inserting", loss, "NON_PK_FIELD_TO_NULL"):
        db.write(totals_of(db))
    assert db.contents() == []


def test_wide_tables_sums_and_flinks_own_connectors(db, remote):
    db.create_table("wide", "id int PRIMARY KEY, total int, other text", (1, 0, "kept"))
    db.create_table("spared", "id int PRIMARY KEY, total int, other text", (1, 0, "kept"))
    db.create_table("sums", "id int PRIMARY KEY, total int, at time")
    db.create_table("latest", "id int PRIMARY KEY, qty int")
    db.create_table("large", "n int, at time", (2**31 - 1, "1:02:03.456"), (1, None))
    remote.target(db)
    writes = pf.create_statement_set()

    def stage(frame, table, **options):
        frame.write_hologres(table_name=table, statement_set=writes, **db.login, **options)

    stage(db.read().select("id", total=col("qty")), "wide")
    stage(totals_of(db), "spared", delete_strategy="NON_PK_FIELD_TO_NULL")
    large = db.scan("large").group_by((col("n") * 0 + 1).alias("id"))
    stage(large.agg(total=col("n").sum, at=col("at").max), "sums")
    events = db.read(binlog_change_log_mode="ALL_AS_APPEND_ONLY")
    stage(events.drop_duplicates("id", keep="last"), "latest")
    sequence = {"fields.n.kind": "sequence", "fields.n.start": 7, "fields.n.end": 7}
    seven = pf.read_generic("datagen", schema={"n": DataType.int32()}, options=sequence)
    seven.write_generic("print", options={"print-identifier": db.name}, statement_set=writes)
    seven.write_generic("blackhole", statement_set=writes)

    with writes.execute() as job:
        settle_table(job, db, "wide", [(1, 10, "kept")])
        db.execute("UPDATE items SET qty = 11")
        settle_table(job, db, "wide", [(1, 11, "kept")])
        settle_table(job, db, "spared", [(1, 11, "kept")])
        settle_table(job, db, "latest", [(1, 11)])
        settle_table(job, db, "sums", [(1, -(2**31), time(1, 2, 3, 456_000))])
    printed = "".join(map(remote.cluster.log, remote.cluster.task_managers))
    assert re.search(rf"^{db.name}.*> \+I\[7\]$", printed, re.MULTILINE)


def test_ctrl_c_cancels_a_bounded_write(remote, background):
    remote.target()
    before = remote.states()

    def interrupt():
        until(lambda: "RUNNING" in remote.states().values())
        os.kill(os.getpid(), signal.SIGINT)

    slowly = {"number-of-rows": 1000, "rows-per-second": 2}
    rows = pf.read_generic("datagen", schema={"n": DataType.int32()}, options=slowly)
    background(interrupt)
    with pytest.raises(KeyboardInterrupt):
        rows.write_generic("blackhole")
    assert [state for key, state in remote.states().items() if key not in before] == ["CANCELED"]


def test_a_job_that_cannot_start_is_cancelled_and_raises_the_connectors_error(db, remote):
    db.create_table("result", "id int PRIMARY KEY")
    remote.target(db, checkpoints=True)
    before, wrong = remote.states(), "not-the-password"
    frame = db.read(schema={"id": DataType.int32()}, password=remote.refer_to(wrong))
    with raises(pf.AuthenticationError, db.login["username"]):
        db.write(frame, primary_key="id")
    (job_id,) = remote.states().keys() - before
    assert remote.states()[job_id] == "CANCELED"
    assert wrong not in everything_shown_of(pf.FlinkJob(job_id), remote)


def test_a_bounded_write_raises_an_expressions_failure(db, remote):
    remote.target(db)
    with raises(pf.DataError, "by zero"):
        db.write(db.scan().with_column("qty", 1 / (col("qty") - 10)), "items")


def test_a_failure_that_each_restart_meets_is_raised_until_it_is_mended(db, remote, monkeypatch):
    db.create_table("result", "id int PRIMARY KEY, qty int CONSTRAINT small CHECK (qty < 100)")
    remote.target(db, checkpoints=True)
    pf.config.set("restart-strategy.type", "fixed-delay")
    pf.config.set("restart-strategy.fixed-delay.attempts", 1000)
    pf.config.set("restart-strategy.fixed-delay.delay", "300 ms")
    items = db.read()
    monkeypatch.delenv("TAILRACE_SECRETS_DIR")  # With a schema and a key, only the cluster logs in.
    job = db.write(items, primary_key="id")
    db.execute("INSERT INTO items VALUES (2, 200)")
    with raises(pf.DataError, "small", job.job_id, "until that is mended"):
        job.wait(60)
    db.execute("ALTER TABLE result DROP CONSTRAINT small")

    def runs_on():
        with pytest.raises((TimeoutError, pf.DataError)) as caught:
            job.wait(0)
        return caught.type is TimeoutError

    wait_until(runs_on)
    settle_table(job, db, "result", "SELECT * FROM items")
    assert job.metrics()["restarts"] >= 3


def test_a_setting_that_flink_refuses_starts_no_job(db, remote):
    remote.target(db)
    before = remote.states()
    pf.config.set("table.exec.async-lookup.buffer-capacity", "many")
    with raises(ValueError, "many", "buffer-capacity"):
        db.write(db.scan().join_asof(db.scan(columns=["id"]), by="id"), "items")
    assert remote.states() == before


def test_an_unknown_job_is_not_found(remote):
    remote.target()
    with raises(pf.NotFoundError, "0" * 32):
        pf.FlinkJob("0" * 32).wait()
