"""Jobs that keep checkpoints: what resumes, what is refused, and how they end."""

import json
import logging
import signal
import time
from contextlib import closing

import pytest
from checks import bag, fold, raises, rows_of, wait_until
from crashing import Program
from database import LATEST, UPSERT
from proxy import Proxy

import tailrace as pf
from tailrace import col, lit

TOTALS = "SELECT shop, sum(qty)::int FROM sales WHERE qty > 0 GROUP BY 1"

KEEP_TOTALS = """
    sales = pf.read_hologres(table_name="sales", schema="infer", **login)
    totals = sales.filter("qty > 0").group_by("shop").agg(qty=pf.col("qty").sum)
    totals.write_hologres(table_name="result", **login)
    print("started")
"""


@pytest.fixture
def folder(tmp_path):
    pf.config.set("execution.checkpointing.dir", tmp_path / "checkpoints")
    return tmp_path / "checkpoints"


def with_sales(database):
    database.create_table(
        "sales", "id int PRIMARY KEY, shop text, qty int", (1, "a", 10), (2, "b", 5)
    )
    database.create_table("result", "shop text PRIMARY KEY, qty int")
    return database


@pytest.fixture
def sales(db, folder):
    return with_sales(db)


@pytest.fixture
def program(sales, tmp_path):
    with Program(tmp_path, KEEP_TOTALS, login=sales.login) as program:
        yield program


def totals(frame):
    return frame.filter(col("qty") > 0).group_by("shop").agg(qty=col("qty").sum)


def keep_in_step(database, frame, query=TOTALS, **options):
    with database.write(frame, **options) as job:
        database.wait_for_rows(job, query)
        return job.metrics()


def is_in_step(database):
    return bag(database.contents()) == bag(database.rows(TOTALS))


def test_a_job_goes_on_without_reading_its_table_again(either, folder, caplog):
    with_sales(either)
    keep_in_step(either, totals(either.read("sales")))
    either.execute("UPDATE result SET qty = 99 WHERE shop = 'b'")
    either.execute("INSERT INTO sales VALUES (3, 'a', 1)")
    pf.config.set("parallelism.default", 1)
    with caplog.at_level(logging.INFO, "tailrace"):
        keep_in_step(either, totals(either.read("sales")), [("a", 11), ("b", 99)])
    assert "Going on from checkpoint" in caplog.text


STEPS = {
    "aggregate of all": (
        lambda read: read().agg(qty=col("qty").max).select(shop=lit("all"), qty=col("qty")),
        "SELECT 'all', max(qty) FROM sales",
    ),
    "distinct": (
        lambda read: read(**UPSERT).group_by("shop").agg(qty=col("qty").sum.distinct),
        "SELECT shop, sum(DISTINCT qty)::int FROM sales GROUP BY 1",
    ),
    "duplicates": (
        lambda read: read().drop_duplicates("shop", order_by="qty").select("shop", "qty"),
        "SELECT shop, min(qty) FROM sales GROUP BY 1",
    ),
    "join": (
        lambda read: totals(
            read().join(read().select(other=col("id")), left_on="id", right_on="other")
        ),
        TOTALS,
    ),
    "join with an input that ends": (
        lambda read: totals(read().join(pf.from_dict({"shop": ["a", "b", "c"]}), on="shop")),
        TOTALS,
    ),
    "union with an aggregate that ends": (
        lambda read: totals(
            read()
            .select("shop", "qty")
            .union_all(totals(pf.from_dict({"shop": ["a"], "qty": [7]})))
        ),
        """SELECT shop, sum(qty)::int FROM (SELECT shop, qty FROM sales UNION ALL SELECT 'a', 7) t
            GROUP BY 1""",
    ),
}


@pytest.mark.parametrize("step", STEPS)
def test_each_steps_state_comes_back(sales, step):
    build, query = STEPS[step]
    for change in [
        "SELECT",
        "INSERT INTO sales VALUES (3, 'a', 10), (4, 'a', 2), (5, 'c', 20)",
        "DELETE FROM sales WHERE id IN (1, 5)",
        "UPDATE sales SET shop = 'b' WHERE id = 4",
    ]:
        sales.execute(change)
        keep_in_step(sales, build(lambda **options: sales.read("sales", **options)), query)


def test_a_retraction_cancels_what_an_earlier_run_looked_up(sales):
    sales.create_table("shops", "shop text PRIMARY KEY, city text", ("a", "Oslo"), ("b", "Oslo"))
    enriched = sales.read("sales").join_asof(sales.scan("shops"), by="shop")
    frame = totals(enriched.select("qty", shop=col("city")))
    keep_in_step(sales, frame, [("Oslo", 15)])
    sales.execute("UPDATE shops SET city = 'Rome'; UPDATE sales SET qty = 11 WHERE id = 1")
    keep_in_step(sales, frame, [("Oslo", 5), ("Rome", 11)])


def test_a_stream_from_the_latest_offset_keeps_its_first_start(sales):
    frame = totals(sales.read("sales", **LATEST))
    sales.write(frame).cancel()
    sales.execute("INSERT INTO sales VALUES (3, 'a', 1)")
    keep_in_step(sales, frame, [("a", 1)])


def test_edits_that_leave_the_meaning_alone_resume(sales):
    frame = sales.read("sales").filter((col("qty") > 0) & (col("id") > 0))
    keep_in_step(sales, frame.group_by("shop").agg(qty=col("qty").sum))
    sales.execute("UPDATE result SET qty = 99 WHERE shop = 'b'")
    sales.execute("INSERT INTO sales VALUES (3, 'a', 1)")
    pf.config.set("table.local-time-zone", "Etc/UTC").set("execution.checkpointing.interval", "5 s")
    with closing(Proxy(sales.server)) as proxy:
        login = sales.create_role("SUPERUSER") | {"endpoint": proxy.endpoint}
        edited = (
            sales.read("sales", binlog_batch_size=7, **login)
            .rename({"qty": "n"})
            .with_column("unused", col("n") + 1)
            .filter(col("id") > 0)
            .filter(col("n") > 0)
            .group_by("shop")
            .agg(total=col("n").sum)
            .select(qty=col("total"), shop=col("shop"))
        )
        keep_in_step(sales, edited, [("a", 11), ("b", 99)], insert_batch_size=3, **login)


@pytest.mark.parametrize(
    ("edit", "fact"),
    [
        (lambda frame: totals(frame.filter(col("id") > 1)), "id > 1"),
        (lambda frame: totals(frame.with_column("qty", col("qty") * 2)), "qty * 2"),
        (lambda frame: totals(frame).with_column("qty", col("qty") + 1), "qty + 1"),
        (lambda frame: frame.filter("qty > 0").group_by("shop").agg(qty=col("qty").max), "changed"),
    ],
)
def test_any_other_edit_is_refused_and_loses_nothing(sales, folder, edit, fact):
    keep_in_step(sales, totals(sales.read("sales")))
    with raises(pf.ContinuityError, "program has changed", fact, "undo", "tailrace.retire", folder):
        sales.write(edit(sales.read("sales")))
    sales.execute("DELETE FROM sales WHERE id = 1")
    keep_in_step(sales, totals(sales.read("sales")))


def test_another_table_or_zone_is_refused(sales):
    keep_in_step(sales, totals(sales.read("sales")))
    sales.create_table("other", "id int PRIMARY KEY, shop text, qty int")
    sales.create_table("elsewhere", "shop text PRIMARY KEY, qty int")
    with raises(pf.ContinuityError, "other"):
        sales.write(totals(sales.read("other")))
    with raises(pf.ContinuityError, "elsewhere"):
        sales.write(totals(sales.read("sales")), "elsewhere")
    pf.config.set("table.local-time-zone", "Asia/Shanghai")
    with raises(pf.ContinuityError, "table.local-time-zone"):
        sales.write(totals(sales.read("sales")))


def test_a_programs_jobs_find_their_checkpoints_in_any_order(sales, folder):
    sales.create_table("copy", "id int PRIMARY KEY, qty int")
    starts = [
        lambda: sales.write(totals(sales.read("sales"))),
        lambda: sales.write(sales.read(), "copy"),
    ]
    for order in [starts, starts[::-1]]:
        with order[0]() as job, order[1]():
            sales.wait_for_rows(job, TOTALS)
            sales.wait_for_rows(job, "TABLE items", "copy")
        sales.execute("DELETE FROM sales WHERE id = 1; DELETE FROM items")
    assert len(list(folder.glob("job-*"))) == 2


def test_a_sets_writes_may_change_places(sales):
    sales.create_table("copy", "id int PRIMARY KEY, qty int")
    frames = [("result", totals(sales.read("sales"))), ("copy", sales.read())]
    for order in [frames, frames[::-1]]:
        writes = pf.create_statement_set()
        for table, frame in order:
            frame.write_hologres(table_name=table, statement_set=writes, **sales.login)
        with writes.execute() as job:
            sales.wait_for_rows(job, TOTALS)
            sales.wait_for_rows(job, "TABLE items", "copy")
        sales.execute("DELETE FROM sales WHERE id = 1; DELETE FROM items")


@pytest.mark.parametrize("name", ["job", "head", "*.log"])
@pytest.mark.parametrize("damage", ["flipped", "cut", "removed"])
def test_a_damaged_checkpoint_is_never_a_fresh_start(sales, folder, name, damage):
    keep_in_step(sales, totals(sales.read("sales")))
    [path] = folder.glob(f"job-1/{name}")
    stored = bytearray(path.read_bytes())
    stored[len(stored) // 2] ^= 1
    if damage == "removed":
        path.unlink()
    else:
        path.write_bytes(stored[: len(stored) // 2] if damage == "cut" else stored)
    with raises(pf.ContinuityError, "damaged", folder):
        sales.write(totals(sales.read("sales")))


def test_no_secret_is_stored(sales, folder):
    keep_in_step(sales, totals(sales.read("sales")))
    stored = b"".join(path.read_bytes() for path in folder.glob("job-1/*"))
    assert b"sales" in stored
    assert sales.server.password.encode() not in stored
    assert (folder / "job-1").stat().st_mode & 0o077 == 0


def test_two_processes_cannot_use_one_folder(sales, folder, program):
    program.start().wait_until(program.output)
    with raises(pf.SetupError, f"Process {program.process.pid}", folder):
        sales.write(totals(sales.read("sales")))
    with raises(pf.SetupError, f"Process {program.process.pid}"):
        pf.retire(folder)
    program.kill()
    keep_in_step(sales, totals(sales.read("sales")))


@pytest.mark.parametrize("ending", ["", "import time; time.sleep(60)"])
def test_sigterm_ends_with_a_checkpoint(sales, program, ending):
    program.script += f"""
    {ending}"""
    program.start().wait_until(lambda: program.output() and is_in_step(sales))
    assert program.kill(signal.SIGTERM) == 0
    assert program.errors() == ""
    sales.execute("DELETE FROM sales WHERE id = 1")
    program.start().wait_until(lambda: is_in_step(sales))


def test_stopping_writes_what_waits_for_a_commit(db, folder, tmp_path):
    pf.config.set("execution.checkpointing.interval", "1 h")
    frame = db.read(binlog_change_log_mode="ALL_AS_APPEND_ONLY", **LATEST)
    with frame.write_json(str(tmp_path / "out")) as job:
        db.execute("INSERT INTO items VALUES (2, 20)")
        wait_until(lambda: job.metrics().get("source.rows_read"))
        job.stop()
    [written] = (tmp_path / "out").glob("[!._]*")
    assert json.loads(written.read_text()) == {"id": 2, "qty": 20}


def test_a_bounded_write_that_has_finished_is_not_repeated(db, tmp_path):
    db.create_table("result", "id bigint")
    script = """
        for _ in range(2):
            pf.range(3).write_hologres(table_name="result", **login)
    """
    with Program(tmp_path, script, login=db.login) as program:
        program.run()
        program.run()
        assert "already finished" in program.errors()
        assert db.column("SELECT id FROM result ORDER BY 1") == [0, 0, 1, 1, 2, 2]
        pf.retire(program.folder, password=db.server.password)
        program.run()
        assert db.value("SELECT count(*) FROM result") == 12


def test_a_limit_is_saved_only_at_its_end(sales):
    sales.create_table("copy", "id int PRIMARY KEY, shop text, qty int")
    sales.write(sales.read("sales").limit(2), "copy")
    assert sales.contents("copy") == sales.contents("sales")
    wait_until(lambda: not sales.slots())
    with raises(pf.UnsupportedError, "limit"):
        sales.write(totals(sales.read("sales").join(pf.range(9).limit(2), on="id")))


def test_an_iterator_repeats_only_the_batch_that_it_had_not_finished(db, folder):
    db.execute("INSERT INTO items VALUES (2, 20), (3, 30)")

    def ids(count):
        with db.read().iter_batches(batch_size=1, batch_format="arrow") as batches:
            return [next(batches)["id"][0].as_py() for _ in range(count)]

    assert ids(2) == [1, 2]
    db.execute("INSERT INTO items VALUES (4, 40)")
    assert ids(3) == [2, 3, 4]


def test_a_killed_iterator_loses_no_change(sales, program):
    program.script = """
        sales = pf.read_hologres(table_name="sales", schema="infer", **login)
        totals = sales.group_by("shop").agg(qty=pf.col("qty").sum)
        for batch in totals.iter_batches(batch_format="arrow", include_row_kind=True):
            for shop, qty, kind in zip(*batch.to_pydict().values()):
                print(kind, shop, qty)
    """
    seen = []
    for expected in ["+I b 5", "+U b 6", "+U b 7"]:
        program.start().wait_until(lambda: expected in program.output())  # noqa: B023
        program.kill()
        seen += [line for line in program.output().splitlines() if line not in seen]
        sales.execute("UPDATE sales SET qty = qty + 1 WHERE id = 2")
    assert fold(map(str.split, seen)) == bag([("a", "10"), ("b", "7")])


def test_reading_a_result_keeps_no_checkpoint(db, folder):
    for _ in range(2):
        assert rows_of(db.scan()) == [(1, 10)]
        assert db.read().take(1) == [{"id": 1, "qty": 10}]
    assert not folder.exists()


def test_a_restart_of_the_server_is_ridden_out(own_server, folder):
    database = with_sales(own_server())
    job = database.write(totals(database.read("sales", retry_count=0)), retry_count=0)
    for mode in ["fast", "immediate"]:
        database.wait_for_rows(job, TOTALS)
        database.server.stop(mode)
        time.sleep(0.2)
        database.server.start()
        database.reconnect()
        database.execute("UPDATE sales SET qty = qty + 1")
    database.wait_for_rows(job, TOTALS)
    assert job.metrics()["restarts"] >= 2


def test_restarts_can_be_turned_off(own_server, folder):
    pf.config.set("restart-strategy.type", "none")
    database = with_sales(own_server())
    job = database.write(totals(database.read("sales", retry_count=0)), retry_count=0)
    database.server.stop()
    with raises(pf.ConnectionFailedError):
        job.wait(20)


def test_a_stalled_sink_holds_the_source_back(db, folder):
    db.create_table("result", "id bigint, pad text")
    schema = {"id": pf.DataType.int64(), "pad": pf.DataType.string()}
    rows = pf.read_generic("datagen", schema=schema, options={"rows-per-second": "100000000"})
    job = db.write(rows)
    with (blocker := db.connect()).transaction():
        blocker.execute("LOCK result")

        def rests():
            before = job.metrics()["source.rows_read"]
            time.sleep(0.5)
            return job.metrics()["source.rows_read"] == before

        wait_until(rests)
        assert job.metrics()["checkpoint.stored_bytes"] < 100 << 20
        job.cancel()


def test_retiring_removes_the_slot_the_publication_and_the_checkpoints(sales, folder):
    job = sales.write(totals(sales.read("sales")))
    with raises(pf.SetupError, "still running"):
        pf.retire(folder)
    job.cancel()
    assert sales.slots()
    assert sales.publications()
    with raises(pf.AuthenticationError, "password"):
        pf.retire(folder)
    pf.retire(folder, password=sales.server.password)
    assert (sales.slots(), sales.publications(), list(folder.glob("job-*"))) == ([], [], [])


@pytest.mark.parametrize(
    "loss",
    [
        lambda db: db.execute("TRUNCATE result"),
        lambda db: (
            db.execute("DROP TABLE result"),
            db.create_table("result", "shop text PRIMARY KEY, qty int"),
        ),
    ],
    ids=["truncated", "made anew"],
)
def test_a_job_does_not_go_on_into_a_table_that_has_lost_its_rows(either, folder, loss):
    def start():
        return either.write(either.read("sales").group_by("shop").agg(qty=col("qty").sum))

    with_sales(either)
    with start() as job:
        wait_until(lambda: len(either.contents()) == 2)
        job.stop()
    loss(either)
    with raises(pf.ContinuityError, "result", "is empty", "tailrace.on-truncate", "retire"):
        start()

    pf.config.set("tailrace.on-truncate", "ignore")
    with start():
        either.execute("INSERT INTO sales VALUES (3, 'c', 1)")
        wait_until(lambda: either.contents() == [("c", 1)])


@pytest.mark.parametrize(
    ("change", "rewrite"), [("DELETE FROM sales", "SELECT"), ("SELECT", "VACUUM FULL result")]
)
def test_it_goes_on_into_one_that_it_emptied_or_that_was_only_rewritten(sales, change, rewrite):
    def start():
        return sales.write(sales.read("sales").group_by("shop").agg(qty=col("qty").sum))

    with start() as job:
        wait_until(lambda: len(sales.contents()) == 2)
        sales.execute(change)
        wait_until(lambda: bag(sales.contents()) == bag(sales.rows(TOTALS)))
        job.stop()
    sales.execute(rewrite)
    with start():
        sales.execute("INSERT INTO sales VALUES (3, 'c', 1)")
        wait_until(lambda: bag(sales.contents()) == bag(sales.rows(TOTALS)))


def test_a_table_that_refused_the_first_rows_can_be_mended(sales):
    sales.execute("ALTER TABLE result ALTER qty TYPE smallint; UPDATE sales SET qty = 99999")
    totals = sales.read("sales").group_by("shop").agg(qty=col("qty").sum)
    with raises(pf.DataError, "smallint"):
        sales.write(totals).wait()
    sales.execute("ALTER TABLE result ALTER qty TYPE int")
    with sales.write(totals):
        wait_until(lambda: len(sales.contents()) == 2)


def test_an_empty_table_may_have_gained_a_partition(db, folder):
    db.execute("CREATE TABLE result (id int PRIMARY KEY, qty int) PARTITION BY LIST (id)")
    with db.write(db.read(), create_missing_partition=True) as job:
        wait_until(db.contents)
        db.execute("DELETE FROM items")
        wait_until(lambda: not db.contents())
        job.stop()
    with db.write(db.read(), create_missing_partition=True):
        db.execute("INSERT INTO items VALUES (2, 20)")
        wait_until(db.contents)
