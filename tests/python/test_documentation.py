"""The examples in the README and the manual run as printed."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from bench_chart import chart
from checks import wait_until
from command import location
from options_page import options_page

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SHELL_BLOCK = re.compile(r"^```sh\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SQL_BLOCK = re.compile(r"^```sql\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# tests/flink runs the one that needs a cluster.
PAGES = [
    ROOT / "README.md",
    *sorted({*ROOT.glob("docs/*.md")} - {ROOT / "docs/flink-dataframe.md"}),
]


@pytest.fixture
def shop(db):
    db.execute(SQL_BLOCK.findall((ROOT / "docs" / "getting-started.md").read_text())[0])
    db.execute("""
        CREATE TABLE order_facts (
            order_id bigint PRIMARY KEY, buyer text, amount numeric(12,2), country text)""")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(db, shop, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if blocks := BLOCK.findall(page.read_text()):
        given = {"uri": db.uri, **db.login}
        db.run_python(f"exec({''.join(blocks)!r}, {given!r})")


@pytest.fixture
def run_commands(db, shop, cli, monkeypatch):
    """Runs a page's commands, and gives what they print."""

    def run(page, **variables):
        variables |= {"SHOP": location(db), "PGPASSWORD": db.login["password"]}
        variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        for variable, value in variables.items():
            monkeypatch.setenv(variable, value)
        lines = "".join(SHELL_BLOCK.findall(page)).splitlines()
        printed = ""
        for line in (line for line in lines if line.startswith(("tailrace ", "echo "))):
            if "Until Ctrl-C" in line:
                endless = cli.start(f"exec {line}", program=["bash", "-c"], until="Ctrl-C")
                endless.send_signal(signal.SIGINT)
                assert endless.wait() == 130
            else:
                printed += subprocess.check_output(["bash", "-c", line], text=True)
        wait_until(lambda: not db.slots())
        return printed

    return run


def test_the_commands_of_their_page_run(run_commands, holo, project):
    page = (ROOT / "docs" / "cli.md").read_text()
    printed = run_commands(page, HOLO=location(holo), LAKE=project)
    assert re.search(r"^schema=\{.*?(?=```)", page, re.MULTILINE | re.DOTALL)[0] in printed


def test_a_new_user_gets_the_totals_and_leaves_no_slot(db, run_commands):
    page = (ROOT / "docs" / "getting-started.md").read_text()
    program = "".join(BLOCK.findall(page))
    job = db.python(f"uri = {db.uri!r}\n" + program.replace("job.stop()", "job.wait()"))
    wait_until(lambda: db.contents("revenue") == [("se", 50_250)])
    job.terminate()
    assert job.wait() == 0
    assert "failed" not in run_commands(page)


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []


def test_the_chart_is_what_the_recorded_figures_give():
    assert (ROOT / "docs" / "benchmarks.svg").read_text() == chart(), "Run scripts/bench --chart"


def test_the_options_page_is_what_the_declarations_give():
    assert (ROOT / "docs" / "options.md").read_text() == options_page()
