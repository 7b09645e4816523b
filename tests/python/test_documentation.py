"""The examples in the README and the manual run as printed."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from command import location
from options_page import options_page

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SHELL_BLOCK = re.compile(r"^```sh\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# tests/flink runs the one that needs a cluster.
PAGES = [
    ROOT / "README.md",
    *sorted({*ROOT.glob("docs/*.md")} - {ROOT / "docs/flink-dataframe.md"}),
]


@pytest.fixture
def shop(db):
    db.execute("""
        CREATE TABLE orders (
            order_id bigint PRIMARY KEY, buyer text, amount numeric(12,2), note text);
        ALTER TABLE orders REPLICA IDENTITY FULL;
        INSERT INTO orders SELECT n, 'buyer ' || n % 7, n * 2.5, CASE WHEN n % 3 = 0 THEN 'gift' END
            FROM generate_series(1, 200) n;
        CREATE TABLE buyers (buyer text PRIMARY KEY, country text, active bool DEFAULT true);
        INSERT INTO buyers SELECT DISTINCT buyer, 'se' FROM orders;
        CREATE TABLE order_facts (
            order_id bigint PRIMARY KEY, buyer text, amount numeric(12,2), country text);
        CREATE TABLE revenue (country text PRIMARY KEY, revenue numeric(38,2))""")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(db, shop, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if blocks := BLOCK.findall(page.read_text()):
        given = {"uri": db.uri, **db.login}
        db.run_python(f"exec({''.join(blocks)!r}, {given!r})")


@pytest.mark.parametrize("name", ["cli.md"])
def test_the_commands_of_a_page_run(db, shop, holo, project, cli, name, monkeypatch):
    variables = {"SHOP": location(db), "HOLO": location(holo), "LAKE": project}
    variables["PGPASSWORD"] = db.login["password"]
    variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    page = (ROOT / "docs" / name).read_text()
    lines = "".join(SHELL_BLOCK.findall(page)).splitlines()
    printed = ""
    for line in (line for line in lines if line.startswith(("tailrace ", "echo "))):
        if "Until Ctrl-C" in line:
            endless = cli.start(f"exec {line}", program=["bash", "-c"], until="Ctrl-C")
            endless.send_signal(signal.SIGINT)
            assert endless.wait() == 130
        else:
            printed += subprocess.check_output(["bash", "-c", line], text=True)
    assert re.search(r"^schema=\{.*?(?=```)", page, re.MULTILINE | re.DOTALL)[0] in printed
    assert db.slots() == []


def test_the_options_page_is_what_the_declarations_give():
    assert (ROOT / "docs" / "options.md").read_text() == options_page()
