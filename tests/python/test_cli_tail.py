"""`tailrace tail`, and Debezium's envelope."""

import json
import signal
import time

from checks import wait_until
from command import location

from tailrace import _native
from tailrace.cli import locations

CHANGES = """
    INSERT INTO items VALUES (2, 20);
    UPDATE items SET qty = 21 WHERE id = 2;
    DELETE FROM items WHERE id = 2"""


def essence(lines):
    return [(event["op"], event["before"], event["after"]) for event in map(json.loads, lines)]


def test_a_pipe_gets_debeziums_envelope(cli, either):
    tail = cli.start("tail", location(either, "items"), "--snapshot", "-n", 4, until="Following")
    lines = [tail.stdout.readline()]
    either.execute(CHANGES)
    lines += tail.stdout.readlines()
    assert tail.wait() == 0
    assert essence(lines) == [
        ("r", None, {"id": 1, "qty": 10}),
        ("c", None, {"id": 2, "qty": 20}),
        ("u", {"id": 2, "qty": 20}, {"id": 2, "qty": 21}),
        ("d", {"id": 2, "qty": 21}, None),
    ]
    first, last = (json.loads(lines[index])["source"] for index in (0, -1))
    assert (first["snapshot"], last["snapshot"]) == ("true", "false")
    assert (last["db"], last["schema"], last["table"]) == (either.name, "public", "items")
    assert last["lsn"] > first["lsn"]
    assert abs(last["ts_ms"] / 1000 - time.time()) < 60


def test_without_old_rows_a_delete_shows_only_its_key_and_nothing_is_left_behind(cli, db):
    db.execute("ALTER TABLE items REPLICA IDENTITY DEFAULT")
    tail = cli.start("tail", location(db, "items"), until="Following")
    assert "replica identity" in tail.said
    db.execute(CHANGES)
    lines = [tail.stdout.readline() for _ in range(3)]
    assert essence(lines[1:]) == [("u", None, {"id": 2, "qty": 21}), ("d", {"id": 2}, None)]
    tail.terminate()
    assert tail.wait() == 128 + signal.SIGTERM
    wait_until(lambda: not db.slots() and not db.publications())


def test_upserts_that_are_asked_for_show_no_made_up_old_values(cli, db):
    db.execute("ALTER TABLE items REPLICA IDENTITY DEFAULT")
    items = location(db, "items?binlog_change_log_mode=upsert")
    tail = cli.start("tail", items, "-n", 1, until="Following")
    db.execute("DELETE FROM items")
    assert essence(tail.stdout) == [("d", {"id": 1}, None)]


def test_an_update_that_is_cut_between_batches_makes_one_line(db):
    encoder = _native.DebeziumEncoder(
        locations.parse(location(db, "items"), "source").describe(), False
    )
    with db.read(binlog_startup_mode="LATEST_OFFSET")._start() as job:
        job.wait_until_started()
        db.execute("UPDATE items SET qty = 11")
        assert encoder.encode(job.next_batch(1), False) == b""
        lines = [encoder.encode(job.next_batch(1), False)]
    assert essence(lines) == [("u", {"id": 1, "qty": 10}, {"id": 1, "qty": 11})]


def test_real_columns_win_over_metadata_and_a_bare_numeric_is_exact(cli, db):
    columns = """id int, table_name text, hg_binlog_lsn int8, n numeric,
        g int GENERATED ALWAYS AS (id) STORED"""
    db.create_table("odd", columns, (1, "mine", 7, "NaN"))
    result = cli("tail", location(db, "odd"), "--snapshot", "-n", 1)
    event = json.loads(result.stdout)
    assert event["after"] == {"id": 1, "table_name": "mine", "hg_binlog_lsn": 7, "n": "NaN"}
    assert "lsn" not in event["source"]
    assert "'g' is left out" in result.stderr


def test_a_terminal_gets_colours_and_no_control_characters_of_the_data(cli, db):
    db.create_table("notes", "id int PRIMARY KEY, note text")
    terminal = cli.in_terminal("tail", location(db, "notes"))
    terminal.expect("Following")
    db.execute(r"INSERT INTO notes VALUES (1, E'\x1b[2J'); DELETE FROM notes")
    terminal.expect(r"\x1b\[32m\+I  id=1  note='\\x1b\[2J'\x1b\[0m")
    terminal.expect(r"\x1b\[31m-D  id=1")
    terminal.type("\x03")
    assert terminal.status() == 130
    assert "Traceback" not in terminal.output


def test_a_reader_that_goes_away_ends_it_quietly(cli, db):
    tail = cli.start("tail", location(db, "items"), until="Following")
    tail.stdout.close()
    db.execute(CHANGES)
    assert (tail.wait(), tail.stderr.read()) == (128 + signal.SIGPIPE, "")


def test_maxcompute_is_followed_by_its_partitions(cli, odps, project):
    odps.create_partitioned("ds=1", "ds=2")
    assert "start_partition" in cli.fails(2, "tail", f"{project}/p")
    output = cli("tail", f"{project}/p?start_partition=ds=2", "-n", 1, "--text").stdout
    assert output == "+I  id=1  ds='2'\n"
