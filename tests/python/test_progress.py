"""The line that shows a job's progress, and frames in a notebook."""

import re
import subprocess
import sys
from types import SimpleNamespace
from xml.etree.ElementTree import fromstring

import pyarrow as pa
import pytest
from checks import wait_until
from command import location
from database import BULK_IDS
from lake import numbered

import tailrace as pf
from tailrace._progress import Gauge, Line

ERASE = "\r\x1b[K"
PYTHON = [sys.executable, "-c"]
SLOW = """
import logging, signal
import tailrace as pf
options = {"number-of-rows": 100, "rows-per-second": 80}
slow = pf.read_generic("datagen", schema={"x": pf.DataType.int8()}, options=options)
"""


def line_after(*samples, **figures):
    gauge = Gauge()
    named = {f"source.{name}": value for name, value in figures.items()}
    return [gauge.read(named | {"source.rows_read": rows}, now) for now, rows in samples][-1]


def test_the_time_left_follows_from_the_recent_rate():
    assert line_after((0, 0), rows_expected=10) is None
    line = line_after((0, 0), (20, 1000), (22, 1200), rows_expected=12_000)
    assert line == Line("10%  1,200 rows  100/s  1 min 48 s left", 0.1)
    assert line_after((0, 5), (1, 5), rows_expected=10).text == "50%  5 rows  0/s"


def test_an_estimate_that_is_passed_promises_nothing():
    assert line_after((0, 0), (1, 105), rows_expected=100) == Line("99%  105 rows  105/s", 0.99)
    assert line_after((0, 0), (1, 3_000_000), rows_expected=100) == Line(
        "Reading  3,000,000 rows  3.0M/s"
    )


def test_a_write_shows_how_far_its_sink_has_got():
    gauge = Gauge()
    figures = {"source.rows_read": 90, "source.rows_expected": 90, "sink.rows_received": 90}
    lines = [gauge.read(figures | {"sink.rows_written": 20 * now}, now) for now in (1, 2)]
    assert lines[1].text == "44%  90 rows  20/s  3 s left  40 written"


def test_a_slow_function_shows_how_far_it_has_got_once_all_is_read():
    gauge = Gauge()
    figures = {"source.rows_read": 90, "source.rows_expected": 90}
    lines = [gauge.read(figures | {"function.rows_out": 20 * now}, now) for now in (1, 2)]
    assert lines[1] == Line("Computing  40 rows  20/s")


def test_a_terminal_shows_a_slow_functions_rows(cli):
    program = """
import time, tailrace as pf
slow = pf.udf(lambda x: time.sleep(0.01) or x, return_dtype=int)
pf.range(100_000).select(slow(pf.col("id"))).collect()"""
    assert cli.in_terminal(program, program=PYTHON).expect(r"Computing  \d+ rows")


def test_a_stream_shows_its_own_rate_and_its_lag():
    gauge = Gauge()
    gauge.read({"source.rows_read": 0}, 0)
    following = {"source.is_following": 1, "source.lag_ms": 7_260_000}
    gauge.read(following | {"source.rows_read": 900}, 1)
    line = gauge.read(following | {"source.rows_read": 901}, 3)
    assert line == Line("Following  901 rows  0.5/s  lag 2 h 1 min")


def expected_rows(frame):
    with frame.iter_batches(batch_format="arrow") as batches:
        return batches.metrics().get("source.rows_expected", 0)


def test_postgres_expects_the_rows_of_its_statistics_unless_it_filters(db):
    db.create_bulk()
    db.execute("VACUUM bulk")
    assert expected_rows(db.scan("bulk")) == expected_rows(db.read("bulk")) == len(BULK_IDS)
    pushing = pf.read_postgres(db.uri, table_name="bulk", binlog=False)
    assert expected_rows(pushing.filter("id < 9")) == 0


def test_hologres_expects_the_rows_of_its_statistics(holo):
    holo.execute("INSERT INTO items VALUES (2, 20)")
    holo.execute("ANALYZE items")
    assert expected_rows(holo.scan()) == expected_rows(holo.read()) == 2


def test_maxcompute_expects_its_other_partitions_to_be_like_the_first(odps):
    pf.config.set("tailrace.max-concurrent-requests", 1)
    days = pa.array([str(n % 4) for n in range(20)])
    odps.create_table("days", numbered(20).append_column("ds", days), partitioned_by="ds")
    assert expected_rows(odps.scan("days")) == 20


@pytest.mark.parametrize("action", ["to_arrow()", "write_generic('blackhole')"])
def test_a_terminal_gets_a_line_that_makes_way_for_the_log_and_then_goes(cli, action):
    program = f"""{SLOW}
import pyarrow
signal.signal(signal.SIGALRM, lambda *_: logging.getLogger("tailrace").warning("careful"))
signal.setitimer(signal.ITIMER_REAL, 0.9)
slow.{action}
print("done")"""
    terminal = cli.in_terminal(program, program=PYTHON)
    assert terminal.status() == 0
    shown = r"(\rReading  \d+ rows?  [\d.]+/s(  \d+ written)?\x1b\[K)"
    erased = f"({shown}+{re.escape(ERASE)})?"
    assert re.search(shown, terminal.output)
    assert re.fullmatch(f"{erased}careful\r\n{erased}done\r\n", terminal.output)


def test_it_is_silent_when_piped_turned_off_or_in_the_way(cli, monkeypatch):
    def start(action, **streams):
        return cli.in_terminal(f"{SLOW}{action}", program=PYTHON, **streams)

    printing = start("slow.write_generic('print')")
    silent = [start("slow.collect()", **{name: subprocess.PIPE}) for name in ("stdout", "stderr")]
    silent.append(start("list(slow.iter_rows())"))
    monkeypatch.setenv("TAILRACE_PROGRESS", "0")
    silent.append(start("slow.collect()"))
    assert [(terminal.status(), terminal.output) for terminal in silent] == [(0, "")] * 4
    assert silent[1].process.stderr.read() == b""
    assert printing.status() == 0
    assert "Reading" not in printing.output


def test_a_scan_of_known_size_has_a_bar(cli, db):
    db.create_bulk()
    db.execute("VACUUM bulk")
    db.execute("CREATE TABLE result (LIKE bulk)")
    with db.connect().transaction() as blocking:
        blocking.connection.execute("LOCK result IN SHARE MODE")
        terminal = cli.in_terminal("copy", location(db, "bulk"), location(db, "result"))
        terminal.expect(r"\r[█░]{20} +\d+%  [\d,]+ rows")
    assert terminal.status() == 0
    assert f"{ERASE}Copied 60,000 rows" in terminal.output


def test_tail_keeps_its_line_below_the_changes(cli, db):
    terminal = cli.in_terminal("tail", location(db, "items"))
    terminal.expect(r"Following  0 rows  0/s  lag \d+")
    db.execute("INSERT INTO items VALUES (2, 20)")
    terminal.expect(r"\r\x1b\[K\x1b\[32m\+I  id=2.*\n\rFollowing  1 row ")


def test_a_script_that_ends_on_an_endless_write_shows_it(cli, db):
    program = f"""
import tailrace as pf
pf.read_hologres(table_name="items", schema="infer", **{db.login}).write_generic("blackhole")"""
    terminal = cli.in_terminal(program, program=PYTHON)
    terminal.expect("Following  1 row ")
    terminal.type("\x03")
    assert terminal.status() == 130
    assert terminal.output.endswith(ERASE)


@pytest.fixture
def notebook(monkeypatch):
    """Stands in for IPython's kernel, and gives what each place in its output has shown."""
    places = []

    def display(bundle, *, raw, display_id):
        places.append(shown := [bundle["text/html"]])
        return SimpleNamespace(update=lambda bundle, raw: shown.append(bundle["text/html"]))

    shell = SimpleNamespace(kernel=None)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    return places


def test_a_notebook_shows_an_endless_write_after_its_cell_has_ended(db, notebook):
    with db.read().write_generic("blackhole"):
        [place] = notebook
        wait_until(lambda: "Following  1 row " in place[-1])
    wait_until(lambda: place[-1] == "")


def table_of(frame):
    table = fromstring(frame._repr_html_().replace("<br>", " "))
    rows = [["".join(cell.itertext()) for cell in row] for row in table.iter("tr")]
    return table.findtext("caption"), rows


def test_a_frame_is_a_table_in_which_text_stays_text():
    frame = pf.from_dict({"<b>": ["<script>x</script> & y", None]})
    assert table_of(frame) == ("2 rows", [["<b> string()"], ["<script>x</script> & y"], ["NULL"]])
    caption, rows = table_of(pf.range(11))
    assert (caption, len(rows)) == ("The first 10 rows", 11)


def test_a_stream_is_shown_by_its_start_and_leaves_nothing_behind(db):
    caption, rows = table_of(db.read())
    assert (caption, rows[1:]) == ("The start of an endless stream", [["+I", "1", "10"]])
    wait_until(lambda: not db.slots() and not db.publications())


def test_showing_a_frame_does_not_use_up_an_arrow_stream():
    frame = pf.from_arrow(pa.table({"x": [1]}).to_reader()).filter("x > 0")
    assert table_of(frame)[1] == [["x int64()"]]
    assert frame.take(2) == [{"x": 1}]
