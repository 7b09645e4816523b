"""Jobs on PostgreSQL that are killed: snapshots, slots, and tables that must get no row twice."""

import shutil
import signal
import subprocess
import time
from contextlib import closing, contextmanager

import psycopg
import pytest
from checks import bag, holds_within, raises, wait_until
from crashing import Program
from database import BULK_IDS
from proxy import Proxy

import tailrace as pf
from tailrace.sandbox.postgres import PostgresServer, postgres_program, server_account

COPY = """
    rows = pf.read_hologres(table_name=table, schema="infer", **source)
    rows.write_hologres(table_name="result", **login)
    print("started")
"""
# Each change is a row of a table with no key, so one that is lost or repeated shows.
AS_LOG = {"binlog_change_log_mode": "ALL_AS_APPEND_ONLY"}


def copier(db, folder, table="items", script=COPY, **options):
    source = db.login | {"retry_sleep_step_ms": 10} | options
    return Program(folder, script, table=table, source=source, login=db.login)


def count(db):
    return db.value("SELECT count(*) FROM result")


def catch_up(program, db, query="TABLE items"):
    differences = f"(TABLE result EXCEPT ALL {query}) UNION ALL ({query} EXCEPT ALL TABLE result)"
    program.wait_until(lambda: not db.rows(f"{differences} LIMIT 1"))


def start_and_stall(program, proxy, db):
    """Leaves the job frozen within its read of `bulk`, with more rows in the sink than before."""
    before = count(db)
    proxy.freeze_after(8 << 20)
    program.start(threads=1).wait_until(lambda: proxy.frozen)
    # Rows show only after a checkpoint, and a late one waits for the end of the frozen range.
    while not holds_within(1, lambda: count(db) > before):
        proxy.freeze_after(1 << 20)
        proxy.thaw()
        program.wait_until(lambda: proxy.frozen)


def kill(program, db):
    program.kill()
    wait_until(lambda: not db.slots("active"))


@pytest.fixture
def log(db):
    db.execute("CREATE TABLE result (id int, qty int)")
    return db


def test_a_snapshot_that_is_killed_twice_meets_the_stream_exactly(db, proxy, tmp_path):
    db.create_bulk()
    db.execute("""
        CREATE TABLE result (LIKE bulk INCLUDING INDEXES);
        CREATE TABLE totals (qty int PRIMARY KEY, n bigint)""")
    script = """
        rows = pf.read_hologres(table_name="bulk", schema="infer", **source)
        both = pf.create_statement_set()
        rows.write_hologres(table_name="result", statement_set=both, **login)
        totals = rows.filter("qty > 0").group_by("qty").agg(n=pf.col("id").count)
        totals.write_hologres(table_name="totals", statement_set=both, **login)
        both.execute()
    """
    with copier(db, tmp_path, script=script, endpoint=proxy.endpoint) as program:
        for run in (1, 2):
            start_and_stall(program, proxy, db)
            program.kill()
            proxy.thaw()
            assert count(db) < len(BULK_IDS)
            db.execute(f"""
                DELETE FROM bulk WHERE id % 307 = {run};
                UPDATE bulk SET qty = qty + 1 WHERE id % 311 = {run};
                UPDATE bulk SET id = -id WHERE id % 313 = {run} AND id > 0""")
        table_bytes = db.value("SELECT sum(length(pad)) FROM bulk")
        before = len(proxy.replies)
        program.start(threads=3)
        catch_up(program, db, "TABLE bulk")
        assert len(proxy.replies) - before < 0.9 * table_bytes
        totals = bag(db.rows("SELECT qty, count(*) FROM bulk WHERE qty > 0 GROUP BY 1"))
        program.wait_until(lambda: bag(db.contents("totals")) == totals)


def test_a_scan_is_not_resumed_while_its_key_may_be_null(db, proxy, tmp_path):
    db.create_bulk()
    db.execute("CREATE TABLE result (id int, qty int, pad text)")
    script = """
        schema = {"id": pf.DataType.int32(), "pad": pf.DataType.string()}
        rows = pf.read_hologres(table_name="bulk", schema=schema, binlog=False, **source)
        rows.write_hologres(table_name="result", **login)
    """
    with copier(db, tmp_path, script=script, endpoint=proxy.endpoint) as program:
        start_and_stall(program, proxy, db)
        program.kill()
        proxy.thaw()
        wait_until(lambda: not db.sessions())
        db.execute("ALTER TABLE bulk DROP CONSTRAINT bulk_pkey, ALTER id DROP NOT NULL")
        db.execute(f"UPDATE bulk SET id = NULL WHERE id = {BULK_IDS[-1]}")
        program.fails("SchemaError", "'id'", "NOT NULL")
        db.execute(f"UPDATE bulk SET id = {BULK_IDS[-1]} WHERE id IS NULL")
        db.execute("ALTER TABLE bulk ADD PRIMARY KEY (id)")
        program.run()
    assert db.column("SELECT id FROM result ORDER BY 1") == BULK_IDS


def test_a_server_restart_within_a_snapshot_is_ridden_out(own_server, tmp_path):
    db = own_server()
    db.create_bulk()
    db.execute("CREATE TABLE result (LIKE bulk)")
    with (
        closing(Proxy(db.server)) as proxy,
        copier(db, tmp_path, "bulk", endpoint=proxy.endpoint, **AS_LOG) as program,
    ):
        start_and_stall(program, proxy, db)
        db.server.stop("immediate")
        db.server.start()
        proxy.thaw()
        db.reconnect()
        db.execute("INSERT INTO bulk VALUES (-1, 1, '')")
        catch_up(program, db, "TABLE bulk")


@pytest.mark.parametrize("hand_over", ["torn write", "after sync", "after commit", "confirm"])
def test_rows_that_share_a_position_come_once_wherever_the_job_dies(log, tmp_path, hand_over):
    with copier(log, tmp_path, binlog_batch_size=10, **AS_LOG) as program:
        catch_up(program.start(), log)
        program.kill()
        with log.connect().cursor().copy("COPY items FROM STDIN") as copy:
            for key in range(2, 1002):
                copy.write_row((key, key))
        program.start(dies_at=(hand_over, 2))
        while program.is_running():
            log.execute("INSERT INTO items SELECT max(id) + 1, 0 FROM items")
            time.sleep(0.01)
        assert program.wait() == -signal.SIGKILL, program.errors()
        log.execute("INSERT INTO items VALUES (-1, 0)")
        catch_up(program.start(), log)


def test_a_change_that_the_sink_had_not_stored_arrives_after_the_kill(log, tmp_path):
    with copier(log, tmp_path, **AS_LOG) as program, log.connect() as blocker:
        catch_up(program.start(), log)
        with blocker.transaction():
            blocker.execute("LOCK result IN SHARE MODE")
            log.execute("INSERT INTO items VALUES (2, 20)")
            program.wait_until(lambda: log.sessions("wait_event_type = 'Lock'"))
            program.kill()
            program.start()
            program.wait_until(lambda: len(log.sessions("wait_event_type = 'Lock'")) == 2)
        log.execute("INSERT INTO items VALUES (3, 30)")
        catch_up(program, log)


def test_a_commit_whose_answer_is_lost_is_not_repeated(log, proxy, tmp_path):
    log.execute("""
        CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER gate AFTER INSERT ON result INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION gate();
        SELECT pg_advisory_lock(1)""")
    pf.config.set("execution.checkpointing.dir", tmp_path)
    job = log.write(log.read(**AS_LOG), endpoint=proxy.endpoint)
    wait_until(lambda: log.sessions("wait_event = 'advisory'"))
    proxy.cut()
    log.execute("SELECT pg_advisory_unlock(1); INSERT INTO items VALUES (2, 20)")
    log.wait_for_rows(job, "TABLE items")


def test_a_dropped_slot_is_an_error_in_every_run(log, tmp_path):
    with copier(log, tmp_path, **AS_LOG) as program:
        catch_up(program.start(), log)
        kill(program, log)
        [slot] = log.slots()
        log.execute("SELECT pg_drop_replication_slot(%s)", [slot])
        log.execute("INSERT INTO items VALUES (2, 20)")
        for _ in range(2):
            program.fails("ContinuityError", slot, "new snapshot")
        assert (log.slots(), count(log)) == ([], 1)


def test_an_invalidated_slot_is_an_error_and_can_be_retired(own_server, tmp_path):
    db = own_server(max_slot_wal_keep_size="1MB")
    db.execute("CREATE TABLE result (id int, qty int)")
    with copier(db, tmp_path, **AS_LOG) as program:
        catch_up(program.start(), db)
        kill(program, db)
        while not db.slots("wal_status = 'lost'"):
            db.execute("UPDATE items SET qty = qty + 1; SELECT pg_switch_wal(); CHECKPOINT")
        program.fails("ContinuityError", *db.slots(), "invalidated")
        pf.retire(program.folder, password=db.login["password"])
    assert db.slots() + db.publications() + db.contents("tailrace_progress") == []


def test_another_server_is_an_error(log, own_server, tmp_path):
    with copier(log, tmp_path, **AS_LOG) as program:
        catch_up(program.start(), log)
        program.kill()
        program.values["source"] |= own_server().login
        program.fails("ContinuityError", "another server")


def test_a_promoted_standby_is_an_error(own_server, tmp_path):
    db = own_server()
    db.execute("CREATE TABLE result (id int, qty int)")
    with copier(db, tmp_path, **AS_LOG) as program:
        catch_up(program.start(), db)
        [slot] = db.slots()
        with promoted_standby(db.server) as standby:
            program.kill()
            program.values["source"]["endpoint"] = standby.login()["endpoint"]
            program.fails("ContinuityError", slot, "standby", "new snapshot")


@contextmanager
def promoted_standby(primary):
    data = primary.folder / "standby"
    backup = ["--checkpoint=fast", "--write-recovery-conf", f"--pgdata={data}", "-d", primary.uri()]
    subprocess.run(
        [postgres_program("pg_basebackup"), "--no-sync", *backup],
        check=True,
        cwd="/",
        **server_account(),
    )
    with PostgresServer(data=data) as standby:
        with psycopg.connect(primary.uri(), port=standby.port) as connection:
            assert connection.execute("SELECT pg_promote()").fetchone() == (True,)
        yield standby


@pytest.mark.parametrize(
    ("lost", "since"),
    [
        ("INSERT INTO items VALUES (2, 20)", "SELECT"),
        ("INSERT INTO items VALUES (2, 20)", "SELECT pg_switch_wal()"),
        ("CREATE TABLE other ()", "INSERT INTO items VALUES (3, 30); SELECT pg_switch_wal()"),
    ],
    ids=["log is shorter", "log lacks a change", "log has another change"],
)
def test_a_restored_backup_is_an_error(own_server, log, tmp_path, lost, since):
    db = own_server()
    data, backup = db.server.data, db.server.folder / "backup"
    with copier(db, tmp_path, **AS_LOG) as program:
        program.values["login"] = log.login
        program.start().wait_until(lambda: count(log) == 1)
        program.kill()
        with stopped(db):
            subprocess.run(["cp", "--archive", data, backup], check=True)
        db.execute(f"CREATE TABLE filler AS SELECT generate_series(1, 9999); {lost}")
        end = db.value("SELECT pg_current_wal_lsn()")
        program.start().wait_until(lambda: db.slots(f"confirmed_flush_lsn >= '{end}'"))
        program.kill()
        with stopped(db):
            shutil.rmtree(data)
            backup.rename(data)
        for statement in since.split(";"):
            db.execute(statement)
        program.fails("ContinuityError", "restoring a backup", "new snapshot")


@contextmanager
def stopped(db):
    db.server.stop()
    yield
    db.server.start()
    db.reconnect()


def test_a_server_that_forgets_what_was_confirmed_is_no_restored_backup(own_server, tmp_path):
    db = own_server()
    db.execute("CREATE TABLE result (id int, qty int)")
    with copier(db, tmp_path, **AS_LOG) as program:
        for key in (2, 3):
            program.start().wait_until(lambda: db.slots("active"))
            db.execute(f"INSERT INTO items VALUES ({key}, 0)")
            end = db.value("SELECT pg_current_wal_lsn()")
            program.wait_until(lambda end=end: db.slots(f"confirmed_flush_lsn >= '{end}'"))
            program.kill()
            db.server.stop("immediate")
            db.server.start()
            db.reconnect()
        db.execute("INSERT INTO items VALUES (4, 0)")
        catch_up(program.start(), db)


@pytest.mark.parametrize("table", ["parent", "child"])
def test_changes_are_counted_at_either_end_of_a_foreign_key(db, tmp_path, table):
    db.execute("""
        CREATE TABLE parent (id int PRIMARY KEY, qty int);
        CREATE TABLE child (id int PRIMARY KEY, qty int REFERENCES parent ON DELETE CASCADE);
        INSERT INTO parent VALUES (10, 0)""")
    pf.config.set("execution.checkpointing.dir", tmp_path)
    db.write(db.scan(), table)
    assert db.value("SELECT to_regclass('tailrace_progress')") is None  # Inserts can be repeated.
    job = db.write(db.read(), table)
    wait_until(lambda: job.metrics().get("sink.rows_written"))
    assert db.column("SELECT changes FROM tailrace_progress") == [1]


def test_a_frozen_run_that_holds_the_slot_is_ended(log, proxy, tmp_path):
    with copier(log, tmp_path, endpoint=proxy.endpoint, retry_count=0, **AS_LOG) as program:
        catch_up(program.start(), log)
        program.wait_until(lambda: log.slots("active"))
        proxy.freeze()
        program.kill()
        program.values["source"]["endpoint"] = log.login["endpoint"]
        log.execute("INSERT INTO items VALUES (2, 20)")
        catch_up(program.start(), log)


def test_a_large_transaction_outlasts_a_pause_and_a_kill_in_bounded_memory(db, proxy, tmp_path):
    rows, row_bytes = 30_000, 16_000
    db.execute("ALTER TABLE items ADD pad text; CREATE TABLE result (id int, qty int, pad text)")
    proxy.edit = lambda request: request.replace(
        b"sender_timeout = '1min'", b"sender_timeout = '3s'  "
    )
    with copier(db, tmp_path, endpoint=proxy.endpoint, **AS_LOG) as program:
        catch_up(program.start(), db)
        with (blocker := db.connect()).transaction():
            blocker.execute("LOCK result IN SHARE MODE")
            db.execute(f"""
                INSERT INTO items SELECT n, n, repeat('x', {row_bytes})
                FROM generate_series(2, {rows}) n""")
            program.wait_until(lambda: db.sessions("wait_event_type = 'Lock'"))
            sender = db.slot_holders()
            time.sleep(5)
            assert db.slot_holders() == sender
            assert program.peak_bytes() < 0.6 * rows * row_bytes
            program.kill()
        program.values["source"]["endpoint"] = db.login["endpoint"]
        program.start().wait_until(lambda: count(db) >= rows)
        assert program.peak_bytes() < 0.6 * rows * row_bytes
        assert db.rows("SELECT count(*), count(DISTINCT id) FROM result") == [(rows, rows)]


def test_an_idle_job_holds_back_no_log(log, tmp_path):
    pf.config.set("execution.checkpointing.dir", tmp_path)
    pf.config.set("execution.checkpointing.interval", "50 ms")
    job = log.write(log.read(**AS_LOG))
    log.execute("CREATE TABLE other AS SELECT generate_series(1, 10000)")
    end = log.value("SELECT pg_current_wal_lsn()")
    wait_until(lambda: log.slots(f"confirmed_flush_lsn >= '{end}'"))
    wait_until(lambda: job.metrics().get("source.retained_wal_bytes"))
    assert "source.lag_ms" in job.metrics()


def test_a_role_that_cannot_create_the_progress_table_is_given_the_sql(log, tmp_path):
    role = log.create_role()
    log.execute(f"GRANT INSERT ON result TO {role['username']}")
    pf.config.set("execution.checkpointing.dir", tmp_path)
    with pytest.raises(pf.PermissionDeniedError) as refusal:
        log.write(log.scan(), **role)
    message = str(refusal.value)
    log.execute(message[message.index("CREATE TABLE") : message.index("the job's role")] + "public")
    log.write(log.scan(), **role)
    assert log.contents() == [(1, 10)]


def test_hologres_appends_only_if_duplicates_are_accepted(holo, tmp_path):
    holo.create_table("result", "id int, qty int")
    pf.config.set("execution.checkpointing.dir", tmp_path)
    with raises(pf.UnsupportedError, "twice", "AT_LEAST_ONCE"):
        holo.write(holo.scan())
    pf.config.set("execution.checkpointing.mode", "AT_LEAST_ONCE")
    holo.write(holo.scan())
    assert holo.contents() == [(1, 10)]


def test_such_an_append_rides_out_a_lost_connection(holo, tmp_path):
    holo.create_table("result", "id int, qty int")
    pf.config.set("execution.checkpointing.dir", tmp_path)
    pf.config.set("execution.checkpointing.mode", "AT_LEAST_ONCE")
    holo.faults.cut_reply("INSERT INTO.*result")
    holo.write(holo.scan())
    assert holo.contents() == [(1, 10), (1, 10)]
