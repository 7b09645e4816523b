"""What the harness asks of a MaxCompute client, and how its passes over the table are timed."""

import json
import os
from collections.abc import Callable, Sized
from typing import TypeVar

from benchmarks.clients.meter import Stopwatch, report

TASK = json.loads(os.environ["BENCH_ODPS"])
LOGIN = TASK["login"]

_SECONDS = 1

Rows = TypeVar("Rows", bound=Sized)


def measure_tunnel(
    scan: Callable[[], int], load: Callable[[], Rows], write: Callable[[Rows], object], **more: int
) -> None:
    """`scan` reads the table and counts its rows, where `load` keeps them."""
    if TASK["action"] == "read":
        _time(scan, more)
        return
    rows = load()

    def write_all() -> int:
        write(rows)
        return len(rows)

    if TASK["action"] == "write":
        _time(write_all, more)
    else:
        report(rows=write_all())


def _time(one_pass: Callable[[], int], more: dict[str, int]) -> None:
    stopwatch, counts = Stopwatch(), [one_pass()]
    while (figures := stopwatch.read())["wall_s"] < _SECONDS:
        counts.append(one_pass())
    each = {key: figures[key] / len(counts) for key in ("wall_s", "cpu_s")}
    report(**figures | each | more, rows=sum(counts) / len(counts), passes=len(counts))
