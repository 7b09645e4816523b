"""Writing to PostgreSQL tables as they really are, beside other clients and through failures."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from checks import DEADLINE, NO_SECOND_TRY, raises, wait_until
from database import LATEST

import tailrace as pf

WAITING = "wait_event_type = 'Lock'"


def numbers(ids, qty=0):
    return pf.from_dict({"id": list(ids), "qty": [qty] * len(ids)})


def test_write_postgres_follows_libpqs_conventions(db):
    db.execute("CREATE SCHEMA shop; CREATE TABLE shop.result (id int PRIMARY KEY, qty int)")
    script = 'pf.from_dict({"id": [1], "qty": [2]}).write_postgres(table_name="result")'
    db.run_python(script, PGOPTIONS="-c search_path=shop")
    assert db.contents("shop.result") == [(1, 2)]


def test_generated_columns_are_left_to_the_server_and_identities_are_copied(db):
    columns = """
        id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, qty int,
        twice int GENERATED ALWAYS AS (qty * 2) STORED"""
    db.create_table("result", columns)
    for qty in (1, 2):
        db.write(pf.from_dict({"id": [7], "qty": [qty], "twice": [0]}))
        assert db.contents() == [(7, qty, 2 * qty)]


def test_a_key_that_the_server_makes_may_be_left_out(db):
    db.create_table("result", "id serial PRIMARY KEY, name text UNIQUE, qty int")
    db.write(pf.from_dict({"name": ["a", "b"], "qty": [1, 2]}))
    db.write(
        pf.from_dict({"name": ["b"], "qty": [3]}),
        primary_key="name",
        on_conflict_action="INSERT_OR_REPLACE",
    )
    assert db.contents() == [(1, "a", 1), (2, "b", 3)]


def test_a_partial_update_needs_the_required_columns_only_for_a_new_row(db):
    db.create_table("result", "id int PRIMARY KEY, qty int, name text NOT NULL", (1, 1, "a"))
    db.write(numbers([1], 5), partial_insert=True)
    db.write(
        pf.from_dict({"id": [1], "qty": [6], "name": [None]}), ignore_null_when_update_by_expr=True
    )
    assert db.contents() == [(1, 6, "a")]
    with raises(pf.DataError, "(id) = (2)", "'name'"):
        db.write(numbers([1, 2]))


@pytest.mark.parametrize(
    "constraint",
    [
        "ALTER TABLE result ADD CHECK (qty <> 13)",
        "ALTER TABLE result ADD FOREIGN KEY (qty) REFERENCES allowed",
        "ALTER TABLE result ADD FOREIGN KEY (qty) REFERENCES allowed INITIALLY DEFERRED",
        "CREATE UNIQUE INDEX ON result (qty) WHERE qty = 13; INSERT INTO result VALUES (-1, 13)",
    ],
)
def test_the_one_row_that_a_constraint_refuses_is_named(db, constraint):
    db.create_table("allowed", "qty int PRIMARY KEY", (0,))
    db.create_table("result", "id int PRIMARY KEY, qty int")
    db.execute(constraint)
    rows = pf.from_dict({"id": range(5000), "qty": [13 * (n == 3210) for n in range(5000)]})
    with raises(pf.DataError, "public.result", "(id) = (3210)", "column 'qty'"):
        db.write(rows, **NO_SECOND_TRY)


def test_triggers_fire_once_for_each_row_and_may_refuse_one(db):
    db.create_table("result", "id int PRIMARY KEY, qty int NOT NULL")
    db.execute("""
        CREATE TABLE total AS SELECT 0 AS rows;
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.qty < 0 THEN RAISE 'no debts'; END IF;
            NEW.qty := coalesce(NEW.qty, 7);
            UPDATE total SET rows = rows + 1;
            RETURN NEW;
        END $$;
        CREATE TRIGGER audit BEFORE INSERT ON result FOR EACH ROW EXECUTE FUNCTION audit()""")
    db.write(numbers(range(2500), None), **NO_SECOND_TRY)
    assert db.rows("SELECT rows, (SELECT sum(qty) FROM result) FROM total") == [(2500, 17_500)]
    with raises(pf.DataError, "(id) = (1)", "no debts"):
        db.write(numbers([1], -1))


def test_changes_that_only_hold_in_their_order_are_applied_in_it(db):
    columns = "id int PRIMARY KEY, mail text UNIQUE, boss int REFERENCES {}"
    for table in ("staff", "result"):
        db.create_table(table, columns.format(table), (1, "a", None), (2, "b", 1), (3, "c", None))
    job = db.write(db.read("staff", **LATEST))
    db.execute("""
        UPDATE staff SET mail = 'spare' WHERE id = 3; UPDATE staff SET mail = 'c' WHERE id = 2;
        UPDATE staff SET mail = 'b' WHERE id = 3;
        UPDATE staff SET boss = 3 WHERE id = 2; DELETE FROM staff WHERE id = 1;
        INSERT INTO staff SELECT n, n, n - 1 FROM generate_series(4, 5000) n""")
    db.wait_for_rows(job, "SELECT * FROM staff")


def test_a_delete_does_not_cascade_to_a_row_that_had_moved_away_before(db):
    columns = "id int PRIMARY KEY, parent int REFERENCES {} ON DELETE CASCADE"
    for table in ("tree", "result"):
        db.create_table(table, columns.format(table), (1, None), (2, None), (3, 1), (4, 3))
    job = db.write(db.read("tree", **LATEST))
    db.execute("UPDATE tree SET parent = 2 WHERE id = 3; DELETE FROM tree WHERE id = 1")
    db.wait_for_rows(job, [(2, None), (3, 2), (4, 3)])


def write_both(db, action, through="parent", **options):
    db.execute(f"""
        CREATE TABLE parent (id int PRIMARY KEY, qty int);
        CREATE TABLE middle (id int PRIMARY KEY REFERENCES parent ON DELETE CASCADE);
        CREATE TABLE child (id int PRIMARY KEY REFERENCES {through} ON DELETE {action}, qty int);
        INSERT INTO parent VALUES (1, 0); INSERT INTO middle VALUES (1)""")
    writes, items = pf.create_statement_set(), db.read()
    items.write_hologres(table_name="child", statement_set=writes, **db.login)
    items.write_hologres(table_name="parent", statement_set=writes, **db.login, **options)
    return writes.execute()


@pytest.mark.parametrize(
    ("action", "through"), [("CASCADE", "parent"), ("SET NULL", "parent"), ("CASCADE", "middle")]
)
def test_a_job_is_refused_if_its_deletes_cascade_to_another_of_its_tables(db, action, through):
    with (
        raises(pf.SetupError, "parent", "child", "foreign key", "IGNORE_DELETE"),
        write_both(db, action, through),
    ):
        pass


@pytest.mark.parametrize(
    ("action", "options"), [("NO ACTION", {}), ("CASCADE", {"delete_strategy": "IGNORE_DELETE"})]
)
def test_a_job_may_write_both_ends_of_a_foreign_key_otherwise(db, action, options):
    with write_both(db, action, **options) as job:
        for table in ("parent", "child"):
            db.wait_for_rows(job, [(1, 10)], table)


def test_a_partial_update_is_judged_with_the_stored_row_and_takes_no_serial_number(db):
    columns = "id int PRIMARY KEY, qty int, most int DEFAULT 0 CHECK (qty <= most), n serial"
    db.create_table("result", columns, (1, 1, 10))
    db.write(numbers([1], 5))
    db.write(numbers([2], 0))
    assert db.contents() == [(1, 5, 10, 1), (2, 0, 0, 2)]


def test_a_delete_that_a_policy_passes_over_stops_the_job(db):
    db.create_table("result", "id int PRIMARY KEY, qty int", (1, 10))
    role = db.create_role()
    db.execute(f"""
        ALTER TABLE result ENABLE ROW LEVEL SECURITY; GRANT ALL ON result TO {role["username"]};
        CREATE POLICY sees ON result FOR SELECT USING (true)""")
    job = db.write(db.read(**LATEST), **role)
    db.execute("DELETE FROM items")
    with raises(pf.PermissionDeniedError, "DELETE policy"):
        job.wait(DEADLINE)


def test_a_missing_partition_does_not_wait_for_the_tables_readers(db):
    db.execute(
        "CREATE TABLE result (id int, qty int, PRIMARY KEY (id, qty)) PARTITION BY LIST (qty)"
    )
    reader = db.connect()
    with reader.transaction():
        reader.execute("SELECT * FROM result")
        db.write(numbers([1, 1], 7))
    assert db.contents("result_7") == [(1, 7)]


def test_keys_that_the_server_takes_for_one_keep_their_order(db):
    db.execute("CREATE EXTENSION citext")
    db.create_table("result", "name citext PRIMARY KEY, qty int")
    db.write(pf.from_dict({"name": ["b", "B", "a", "A", "a"], "qty": [1, 2, 3, 4, 5]}))
    assert db.column("SELECT qty FROM result ORDER BY name") == [5, 2]


def test_a_source_whose_key_is_deferrable_is_copied_right(db):
    db.create_table("source", "id int PRIMARY KEY DEFERRABLE, qty int", (1, 1), (2, 2), (3, 3))
    db.create_table("result", "id int PRIMARY KEY, qty int")
    job = db.write(db.read("source"))
    db.execute("UPDATE source SET id = id + 1")
    db.wait_for_rows(job, [(2, 1), (3, 2), (4, 3)])
    with raises(pf.SetupError, "DEFERRABLE"):
        db.write(numbers([1]), "source")


def test_a_view_and_a_role_with_row_security_can_be_written(db):
    db.create_table("result", "id int PRIMARY KEY, qty int")
    db.create_table("log", "id int, qty int")
    role = db.create_role()
    db.execute(f"""
        CREATE VIEW window_on_it AS SELECT * FROM result;
        ALTER TABLE log ENABLE ROW LEVEL SECURITY; CREATE POLICY mine ON log USING (true);
        GRANT INSERT ON log TO {role["username"]}""")
    for qty in (1, 2):
        db.write(numbers([1], qty), "window_on_it", primary_key="id")
    db.write(numbers([1], 2), "log", **role)
    assert db.contents() == db.contents("log") == [(1, 2)]
    with raises(pf.PermissionDeniedError, "result"):
        db.write(numbers([1]), **role)


def test_a_column_that_is_narrowed_mid_stream_stops_the_job(db):
    db.create_table("result", "id int PRIMARY KEY, qty numeric(9,0)")
    job = db.write(db.read())
    db.wait_for_rows(job, "SELECT id, qty::numeric FROM items")
    db.execute("ALTER TABLE result ALTER qty TYPE numeric(9,-2)")
    db.execute("UPDATE items SET qty = 150")
    with raises(pf.SchemaError, "result", "retyped"):
        job.wait(DEADLINE)


def test_two_writers_in_opposite_orders_both_finish(either):
    either.create_table("result", "id int PRIMARY KEY, qty int")
    frames = [numbers(range(1, 1001), 1), numbers(range(1000, 0, -1), 2)] * 3
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda rows: either.write(rows, retry_count=0), frames))
    assert either.value("SELECT count(*) FROM result") == 1000


def test_a_deadlock_with_another_client_is_retried_at_once(db, background):
    db.create_table("result", "id int PRIMARY KEY, qty int", (1, 0), (2, 0))
    db.execute(f"ALTER DATABASE {db.name} SET deadlock_timeout = '300ms'")
    other = db.connect()
    with other.transaction():
        other.execute("SET LOCAL deadlock_timeout = '1min'; UPDATE result SET qty = 1 WHERE id = 2")
        written = background(db.write, numbers([1, 2], 9), **NO_SECOND_TRY)
        wait_until(lambda: db.sessions(WAITING))
        other.execute("UPDATE result SET qty = 1 WHERE id = 1")
    written.result(DEADLINE)
    assert db.contents() == [(1, 9), (2, 9)]


def test_a_killed_writers_blocked_statement_never_commits(db):
    db.create_table("result", "id int PRIMARY KEY, qty int", (1, 0))
    other = db.connect()
    with other.transaction():
        other.execute("UPDATE result SET qty = 1")
        writer = db.python(
            'pf.from_dict({"id": [1], "qty": [9]}).write_postgres(table_name="result")'
        )
        wait_until(lambda: db.sessions(WAITING))
        writer.kill()
        writer.wait()
    wait_until(lambda: not db.sessions())
    assert db.contents() == [(1, 1)]


@pytest.mark.parametrize("commits", [True, False])
def test_an_append_whose_commit_goes_unanswered_is_there_once(db, proxy, background, commits):
    db.create_table("result", "id int, qty int")
    db.execute("""
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS
            $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON result INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION stall();
        SELECT pg_advisory_lock(1)""")
    written = background(db.write, numbers([1]), endpoint=proxy.endpoint)
    committing = wait_until(lambda: db.sessions(WAITING))
    proxy.cut() if commits else db.terminate(*committing)
    db.execute("SELECT pg_advisory_unlock(1)")
    written.result(DEADLINE)
    assert db.contents() == [(1, 0)]


def test_writes_pass_through_pgbouncer(db, pgbouncer):
    db.create_table("result", "id int PRIMARY KEY, qty int")
    db.create_table("log", "id int, qty int")
    db.write(numbers(range(5000)), "log", endpoint=pgbouncer)
    job = db.write(db.read(), endpoint=pgbouncer)
    db.execute(
        "INSERT INTO items SELECT * FROM log WHERE id > 1; DELETE FROM items WHERE id % 2 = 0"
    )
    db.wait_for_rows(job, "SELECT * FROM items")
    assert db.value("SELECT count(*) FROM result") == 2500


def test_a_slot_moves_only_past_rows_that_are_written(db):
    db.create_table("result", "id int PRIMARY KEY, qty int CHECK (qty <> 13)")
    changes = db.read(binlog_startup_mode="EARLIEST_OFFSET", extra_options=db.create_slot())
    position = f"SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = '{db.name}'"
    job = db.write(changes)
    db.execute("INSERT INTO items VALUES (2, 20)")
    end = db.value("SELECT pg_current_wal_lsn()")
    wait_until(lambda: db.value(f"SELECT ({position}) >= %s", [end]))
    db.execute("INSERT INTO items VALUES (3, 13)")
    with raises(pf.DataError, "(id) = (3)"):
        job.wait(DEADLINE)

    db.execute("TRUNCATE result; ALTER TABLE result DROP CONSTRAINT result_qty_check")
    db.wait_for_rows(db.write(changes), [(3, 13)])


# Jobs and the process.

FOLLOW = """
    items = pf.read_postgres(table_name="items")
    items.write_postgres(table_name="result")
    items.write_postgres(table_name="strict")
    print("started")
"""


@pytest.fixture
def two_tables(db):
    db.create_table("result", "id int PRIMARY KEY, qty int")
    db.create_table("strict", "id int PRIMARY KEY, qty int CHECK (qty > 0)")


def test_the_process_waits_for_endless_writes_and_fails_with_one(db, two_tables):
    process = db.python(FOLLOW)
    assert process.stdout.readline() == "started\n"
    db.execute("INSERT INTO items VALUES (2, 20)")
    wait_until(lambda: db.contents() == db.contents("strict") == [(1, 10), (2, 20)])
    db.execute("INSERT INTO items VALUES (3, -1)")
    assert process.wait(DEADLINE) == 1
    assert "DataError: public.strict refuses the row with (id) = (3)" in process.stderr.read()
    assert db.publications() == []


def test_ctrl_c_ends_that_wait(db, two_tables):
    process = db.python(FOLLOW + "    import atexit; atexit.register(print, 'exiting')")
    assert [process.stdout.readline() for _ in range(2)] == ["started\n", "exiting\n"]
    wait_until(lambda: db.contents("strict"))
    process.send_signal(signal.SIGINT)
    assert process.wait(DEADLINE) == 130
    assert db.publications() == []


def test_a_program_that_dies_does_not_wait(db, two_tables):
    assert db.python(FOLLOW + "    raise RuntimeError").wait(DEADLINE) == 1
    assert db.publications() == []


def test_ctrl_c_cancels_a_blocked_write(db, two_tables):
    other = db.connect()
    with other.transaction():
        other.execute("INSERT INTO result VALUES (1, 1)")
        process = db.python('pf.from_dict({"id": [1]}).write_postgres(table_name="result")')
        wait_until(lambda: db.sessions(WAITING))
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=DEADLINE)[1]
        wait_until(lambda: not db.sessions())


def test_a_job_can_be_waited_for_and_cancelled(db, two_tables):
    with db.write(db.read()) as job:
        db.wait_for_rows(job, [(1, 10)])
        with raises(TimeoutError):
            job.wait(0.05)
    job.wait()
    assert job.metrics()["sink.rows_received"] == 1
    assert db.publications() == []


def test_a_statement_set_starts_its_writes_together_and_stops_them_together(db, two_tables):
    writes = pf.create_statement_set()
    for table in ("result", "strict"):
        staged = db.read().write_postgres(
            db.uri, table_name=table, statement_set=writes, connection_fixed=True
        )
        assert staged is None
    plan = writes.explain()
    assert "Write strict" in plan
    assert "skipped: connection.fixed.enabled" in plan
    assert db.server.password not in plan
    assert db.contents() == []
    job = writes.execute()
    db.wait_for_rows(job, [(1, 10)], "strict")
    db.execute("UPDATE items SET qty = 0")
    with raises(pf.DataError, "strict"):
        job.wait(DEADLINE)
    assert db.publications() == []


def statements_of_a_load(db, frame, **options):
    """The first word of each statement that added rows, as the server's default saw it."""
    db.write(frame, **options)
    return set(db.column("SELECT DISTINCT split_part(how, ' ', 1) FROM result"))


LOADED = "id int PRIMARY KEY, qty int, how text DEFAULT current_query()"


def test_new_keys_are_copied_into_an_empty_table_and_upserted_into_any_other(db):
    db.create_table("result", LOADED)
    assert statements_of_a_load(db, pf.range(50_000).with_column("qty", pf.lit(1))) == {"COPY"}
    more = pf.range(40_000, 90_000).with_column("qty", pf.lit(2))
    assert statements_of_a_load(db, more) == {"COPY", "WITH"}
    assert db.rows("SELECT qty, count(*) FROM result GROUP BY 1 ORDER BY 1") == [
        (1, 40_000),
        (2, 50_000),
    ]


@pytest.mark.parametrize(("action", "kept"), [("INSERT_OR_UPDATE", 2), ("INSERT_OR_IGNORE", 0)])
def test_a_key_that_comes_again_in_a_load_is_still_upserted(db, action, kept):
    db.create_table("result", LOADED)
    rounds = [pa.table({"id": range(70_000), "qty": [number] * 70_000}) for number in range(3)]
    log = db.server.folder / "server.log"
    before = log.stat().st_size
    db.write(pf.from_arrow(pa.concat_tables(rounds)), on_conflict_action=action, parallelism=1)
    assert log.read_bytes()[before:].count(b"duplicate key value") == 1
    assert db.rows("SELECT qty, count(*) FROM result GROUP BY 1") == [(kept, 70_000)]


def test_a_rule_sees_every_row_or_the_write_is_refused(db):
    db.create_table("result", "id int8")
    db.execute("""
        CREATE TABLE audit (id int8);
        CREATE RULE audited AS ON INSERT TO result DO ALSO INSERT INTO audit VALUES (new.id)""")
    db.write(pf.range(50_000))
    assert db.value("SELECT count(*) FROM audit") == 50_000

    db.execute("TRUNCATE result; ALTER TABLE result ADD PRIMARY KEY (id)")
    with raises(pf.UnsupportedError, "rules"):
        db.write(pf.range(50_000))
