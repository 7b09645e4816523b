"""Measures a client from the inside. It imports little, since start-up times include it."""

import json
import os
import time


def peak_mb(process: str = "self") -> float:
    # `getrusage` would not do: its peak carries over from the parent across `exec`.
    with open(f"/proc/{process}/status") as status:  # noqa: PTH123 (pathlib is slow to import)
        line = next(line for line in status if line.startswith("VmHWM:"))
    return int(line.split()[1]) * 1024 / 1e6


def cpu_s() -> float:
    """Of all threads, and of the children that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def cpu_s_of(process: str) -> float:
    """The same for another process."""
    with open(f"/proc/{process}/stat") as stat:  # noqa: PTH123
        ticks = sum(map(int, stat.read().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


class Stopwatch:
    """Starts when it is made."""

    def __init__(self) -> None:
        self._cpu = cpu_s()
        self._wall = time.perf_counter()

    def read(self) -> dict[str, float]:
        wall = time.perf_counter() - self._wall
        return {"wall_s": wall, "cpu_s": cpu_s() - self._cpu, "peak_mb": peak_mb()}


def report(**figures: float) -> None:
    print(json.dumps(figures), flush=True)
