"""Times a read into Python's values or into pandas, and adds up its ids."""

import os
from collections.abc import Callable
from typing import Any

import pandas as pd  # noqa: F401 (imports are not timed)

from benchmarks.clients.meter import Stopwatch, report


def measure(**actions: Callable[[], Any]) -> None:
    """`collect` gives rows, `iter_rows` an iterator of mappings, and `to_pandas` a frame."""
    action = os.environ["BENCH_JOB"]
    stopwatch = Stopwatch()
    result = actions[action]()
    ids = [row["id"] for row in result] if action == "iter_rows" else None
    figures = stopwatch.read()
    ids = ids or ([row[0] for row in result] if action == "collect" else result["id"].tolist())
    report(**figures, rows=len(ids), checksum=sum(ids))
