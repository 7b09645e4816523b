"""The Python examples in the README and the manual run as printed."""

import re
from pathlib import Path

import pytest
from options_page import options_page

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_of_a_page_run(db, page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    db.execute("""
        CREATE TABLE orders (
            order_id bigint PRIMARY KEY, buyer text, amount numeric(12,2), note text);
        ALTER TABLE orders REPLICA IDENTITY FULL;
        INSERT INTO orders SELECT n, 'buyer ' || n % 7, n * 2.5, CASE WHEN n % 3 = 0 THEN 'gift' END
            FROM generate_series(1, 200) n;
        CREATE TABLE buyers (buyer text PRIMARY KEY, country text, active bool DEFAULT true);
        INSERT INTO buyers SELECT DISTINCT buyer, 'se' FROM orders;
        CREATE TABLE order_facts (
            order_id bigint PRIMARY KEY, buyer text, amount numeric(12,2), country text)""")
    if blocks := BLOCK.findall(page.read_text()):
        given = {"uri": db.uri, **db.login}
        db.run_python(f"exec({''.join(blocks)!r}, {given!r})")


def test_the_options_page_is_what_the_declarations_give():
    assert (ROOT / "docs" / "options.md").read_text() == options_page()
