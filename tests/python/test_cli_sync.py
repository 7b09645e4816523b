"""`tailrace sync` and `tailrace retire`."""

import json
import signal

import pytest
from checks import wait_until
from command import location


def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    return process.wait()


def test_it_keeps_tables_in_step_across_stops_until_it_is_retired(cli, db, holo, monkeypatch):
    db.execute("CREATE TABLE plain (id int PRIMARY KEY, n text); INSERT INTO plain VALUES (1, 'a')")
    tables = ["-t", "items=stock", "-t", "plain"]
    command = ["sync", location(db), location(holo), *tables, "--state", "state", "--create"]

    def in_step():
        plain = db.rows("SELECT id, n FROM plain ORDER BY 1")
        return (holo.contents("stock"), holo.contents("plain")) == (db.contents("items"), plain)

    sync = cli.start(*command, until="Started")
    wait_until(in_step)
    assert len(db.slots()) == 1
    assert "is running" in cli.fails(6, "retire", "state")
    assert stop(sync, signal.SIGINT) == 130
    assert "tailrace retire state" in sync.stderr.read()

    db.execute("UPDATE items SET id = 5; ALTER TABLE plain ADD extra int; DELETE FROM plain")
    sync = cli.start(*command, until="Going on")
    assert "extra of public.plain" in sync.said
    wait_until(in_step)
    stop(sync, signal.SIGKILL)

    db.execute("INSERT INTO plain VALUES (2, 'b')")
    sync = cli.start(*command, "--json", until="extra")
    assert json.loads(sync.stdout.readline()) == {"event": "started", "resumed": True}
    wait_until(in_step)
    assert stop(sync) == 0
    assert json.loads(sync.stdout.read())["metrics"]["source.rows_read"] <= 4

    assert "PGPASSWORD" in cli.fails(4, "retire", "state")
    monkeypatch.setenv("PGPASSWORD", db.login["password"])
    cli("retire", "state")
    assert (db.slots(), db.publications()) == ([], [])
    assert "no job" in cli.fails(5, "retire", "state")


@pytest.fixture
def into_result(db):
    """The command for a target that has a row of its own."""
    db.execute(
        "CREATE TABLE result (id int PRIMARY KEY, qty int); INSERT INTO result VALUES (9, 9)"
    )
    return ["sync", location(db, "items"), location(db, "result"), "--state", "state"]


@pytest.mark.parametrize(("answer", "left"), [("keep", [(9, 9)]), ("delete", [])])
def test_only_a_first_run_asks_about_the_targets_rows(cli, db, into_result, answer, left):
    terminal = cli.in_terminal(*into_result)
    terminal.expect("Keep or delete")
    terminal.type(f"{answer}\n")
    wait_until(lambda: db.contents() == [(1, 10), *left])
    terminal.expect("Started")
    terminal.type("\x03")
    assert terminal.status() == 130
    stop(cli.start(*into_result, "--existing", "delete", until="Going on"))
    assert db.contents() == [(1, 10), *left]

    retire = cli.in_terminal("retire", "state")
    retire.expect("Password:")
    retire.type(f"{db.login['password']}\n")
    assert (retire.status(), db.slots()) == (0, [])


def test_no_row_is_deleted_unasked_or_for_a_sync_that_cannot_start(cli, db, into_result):
    assert "--existing keep" in cli.fails(2, *into_result)
    asking = cli.in_terminal(*into_result)
    asking.expect("Keep or delete")
    asking.interrupt_prompt()
    assert asking.status() == 130
    itself = ["sync", location(db, "result"), location(db, "public.result"), "--state", "state"]
    assert "read and written" in cli.fails(2, *itself, "--existing", "delete")
    db.execute("ALTER TABLE items REPLICA IDENTITY NOTHING")
    assert "REPLICA IDENTITY" in cli.fails(6, *into_result, "--existing", "delete")
    assert db.contents() == [(9, 9)]


def test_nor_for_a_target_whose_column_cannot_take_the_sources(cli, either, db):
    either.create_table("dated", "id int PRIMARY KEY, qty date", (9, None))
    command = ["sync", location(db, "items"), location(either, "dated"), "--state", "state"]
    assert "cannot take" in cli.fails(7, *command, "--existing", "delete")
    assert either.contents("dated") == [(9, None)]


def test_a_target_with_columns_of_every_family_is_emptied_and_filled(cli, db):
    db.execute("""
        CREATE TABLE rich (
            id uuid PRIMARY KEY DEFAULT gen_random_uuid(), a bool, b int2 NOT NULL DEFAULT 1,
            c numeric, d numeric(38,38), e real, f bytea, g date, h time(1), i timestamp(0),
            j timestamptz, k jsonb, l int8[], m char(3), n interval);
        CREATE TABLE result (LIKE rich INCLUDING ALL);
        INSERT INTO rich DEFAULT VALUES; INSERT INTO result DEFAULT VALUES""")
    tables = location(db, "rich"), location(db, "result")
    cli.start("sync", *tables, "--state", "state", "--existing", "delete", until="Started")
    wait_until(lambda: db.contents() == db.contents("rich"))


def test_a_state_does_not_go_on_into_a_target_that_was_made_anew(cli, db, into_result):
    sync = cli.start(*into_result, "--existing", "keep", until="Started")
    wait_until(lambda: len(db.contents()) == 2)
    stop(sync)
    db.execute("DROP TABLE result")
    assert "tailrace retire state" in cli.fails(8, *into_result, "--create")
    db.execute("CREATE TABLE result (LIKE items INCLUDING ALL)")
    assert "made anew" in cli.fails(8, *into_result)


def test_maxcompute_gets_a_delta_table_and_is_emptied_on_request(cli, holo, odps, project):
    command = ["sync", location(holo, "items"), f"{project}/delta?flush_interval_ms=50", "--create"]
    sync = cli.start(*command, "--state", "one", until="Started")
    holo.execute("INSERT INTO items VALUES (2, 20); DELETE FROM items WHERE id = 1")
    wait_until(lambda: odps.stored_ids("delta") == [2])
    assert stop(sync) == 0
    holo.execute("INSERT INTO items VALUES (3, 30); DELETE FROM items WHERE id = 2")
    cli.start(*command, "--state", "two", "--existing", "delete", until="Started")
    wait_until(lambda: odps.stored_ids("delta") == [3])


def test_deleting_a_targets_rows_reaches_no_other_table(cli, db, into_result):
    db.execute("""
        CREATE TABLE notes (id int REFERENCES result ON DELETE CASCADE);
        INSERT INTO notes VALUES (9);
        CREATE VIEW alias AS SELECT * FROM items;
        CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY LIST (id);
        CREATE TABLE part PARTITION OF whole DEFAULT;
        INSERT INTO whole VALUES (1)""")
    delete = ["--state", "state", "--existing", "delete"]
    assert "public.notes" in cli.fails(6, *into_result[:3], *delete)
    alias = location(db, "alias?primary_key=id")
    assert "another table" in cli.fails(6, "sync", location(db, "items"), alias, *delete)
    nested = location(db, "part"), location(db, "whole")
    assert "read and written" in cli.fails(2, "sync", *nested, *delete)
    assert [len(db.contents(table)) for table in ("notes", "items", "part")] == [1, 1, 1]


def test_no_target_is_emptied_unless_every_one_can_be(cli, db, into_result):
    db.execute("""
        CREATE TABLE owners (LIKE items INCLUDING ALL);
        INSERT INTO owners SELECT * FROM items;
        CREATE TABLE notes (id int REFERENCES owners ON DELETE CASCADE)""")
    tables = ["-t", "items=result", "-t", "items=owners"]
    command = ["sync", location(db), location(db), *tables, "--state", "s", "--existing", "delete"]
    assert "public.notes" in cli.fails(6, *command)
    assert len(db.contents("result")) == 1


def test_no_table_is_made_for_a_sync_that_cannot_start(cli, db):
    db.create_table("keyless", "id int")
    command = ["sync", location(db, "keyless"), location(db, "made"), "--create", "--state", "s"]
    assert "?primary_key=" in cli.fails(6, *command)
    assert db.value("SELECT to_regclass('made')") is None


def test_a_generated_column_is_left_out_and_a_failure_names_the_slot(cli, db):
    db.create_table("lines", "id int PRIMARY KEY, total numeric GENERATED ALWAYS AS (id) STORED")
    command = ["sync", location(db, "lines"), location(db, "result"), "--create", "--state", "s"]
    sync = cli.start(*command, until="Started")
    db.execute("INSERT INTO lines VALUES (1)")
    wait_until(lambda: db.contents() == [(1,)])
    db.execute("TRUNCATE lines")
    assert sync.wait() == 8
    assert "tailrace retire s\n" in sync.stderr.read()


def test_no_rows_are_deleted_from_a_target_that_would_refuse_every_new_one(cli, db, into_result):
    db.execute("ALTER TABLE result ADD due int NOT NULL DEFAULT 1")
    db.execute("ALTER TABLE result ALTER due DROP DEFAULT")
    before = db.contents()
    assert "'due'" in cli.fails(6, *into_result, "--existing", "delete")
    assert db.contents() == before != []
