"""Includes point as the table of folders in docs/architecture.md says."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
CONNECTORS = {"hologres", "postgres", "maxcompute", "files"}


def rows_by_folder():
    page = (ROOT / "docs/architecture.md").read_text()
    cells = re.findall(r"^\| (`src/.*?) \|", page, re.MULTILINE)
    return {name: row for row, cell in enumerate(cells) for name in re.findall(r"src/(\w+)/", cell)}


def includes(*roots):
    """Each file, and the first folder of each header that it names."""
    for root in roots:
        for path in sorted([*(ROOT / root).rglob("*.h"), *(ROOT / root).rglob("*.cc")]):
            for folder in re.findall(r'^#include "([^/"]+)/', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT), folder


def test_the_table_has_every_folder():
    assert set(rows_by_folder()) == {path.name for path in (ROOT / "src").iterdir()}


def test_includes_point_down_the_table_and_only_the_api_names_a_connector():
    rows = rows_by_folder()

    def may_include(own, other):
        if other in {own, "tailrace"}:
            return True
        if other in CONNECTORS:
            return own == "api" or (own, other) == ("hologres", "postgres")
        return other in rows and rows[other] > rows[own]

    wrong = [(path, to) for path, to in includes("src") if not may_include(path.parts[1], to)]
    assert wrong == []


def test_the_public_headers_and_the_front_ends_use_nothing_else():
    found = includes("include", "python", "flink/native")
    assert [(path, to) for path, to in found if to != "tailrace"] == []
