"""One line that says how far a job has got, in a terminal or a notebook."""

from __future__ import annotations

import contextlib
import importlib
import logging
import math
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from tailrace._native import ResultStream, WriteJob
from tailrace._running import running

_FIRST_SECONDS = 0.3
_STEP_SECONDS = 0.2
_RATE_SECONDS = 5.0
_BAR_WIDTH = 20
# An estimate that the rows have passed by this much was no good.
_MOST_OVERSHOOT = 1.2
_COMPUTED = "operator.rows_out[function "
_TOTALS: dict[str, Callable[[list[int]], int]] = {
    "source.rows_read": sum,
    "source.rows_expected": sum,
    "source.lag_ms": max,
    "source.is_following": min,
    "sink.rows_received": sum,
    "sink.rows_written": sum,
}


@dataclass(frozen=True)
class Line:
    text: str
    fraction: float | None = None


class Gauge:
    """Turns a job's metrics, as they change, into lines."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, int, int, int]] = deque()
        self._is_following = False

    def read(self, figures: dict[str, int], now: float) -> Line | None:
        """None until there are two samples to take a rate from."""
        rows = figures.get("source.rows_read", 0)
        if not self._is_following and figures.get("source.is_following"):
            self._is_following = True
            self._samples.clear()  # A snapshot's rate says nothing of the stream's.
        while len(self._samples) > 1 and now - self._samples[0][0] > _RATE_SECONDS:
            self._samples.popleft()
        count = figures.get("sink.rows_written", 0)
        computed = figures.get("function.rows_out", 0)
        self._samples.append((now, rows, count, computed))
        since, rows_then, count_then, computed_then = self._samples[0]
        if now == since:
            return None
        if rows == rows_then and computed > computed_then and not self._is_following:
            return Line(f"Computing  {_pace(computed, (computed - computed_then) / (now - since))}")
        done, rate = rows, (rows - rows_then) / (now - since)
        received = figures.get("sink.rows_received", 0)
        # A sink may be many seconds behind, and would look stuck once all is read.
        if rate == 0 and count_then < count < received and not self._is_following:
            rows_per_change = rows / received
            done = int(count * rows_per_change)
            rate = (count - count_then) * rows_per_change / (now - since)
        text = _pace(rows, rate)
        if self._is_following:
            lag = figures.get("source.lag_ms", 0)
            return Line(f"Following  {text}  lag {f'{lag} ms' if lag < 1000 else _span(lag / 1e3)}")
        written = f"  {count:,} written" if count else ""
        expected = figures.get("source.rows_expected", 0)
        if not expected or rows > expected * _MOST_OVERSHOOT:
            return Line(f"Reading  {text}{written}")
        if rate > 0 and done < expected:
            text += f"  {_span((expected - done) / rate)} left"
        fraction = min(done / expected, 0.99)
        return Line(f"{fraction:3.0%}  {text}{written}", fraction)


def _pace(rows: int, rate: float) -> str:
    return f"{rows:,} {'row' if rows == 1 else 'rows'}  {_amount(rate)}/s"


def _amount(number: float) -> str:
    if number >= 1e6:
        return f"{number / 1e6:.1f}M"
    return f"{number:.1f}" if 0 < number < 10 else f"{number:,.0f}"


def _span(seconds: float) -> str:
    minutes, rest = divmod(math.ceil(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class _Terminal:
    """Only the main thread draws, and only while it waits, so the program's output stays whole."""

    def __init__(self) -> None:
        self._is_shown = False

    @staticmethod
    def is_there() -> bool:
        # With standard output piped, the program that reads it may be using the terminal.
        streams = (sys.stdout, sys.stderr)
        has_terminal = all(getattr(stream, "isatty", bool)() for stream in streams)
        return has_terminal and os.environ.get("TERM", "dumb") != "dumb"

    def show(self, line: Line) -> None:
        with contextlib.suppress(OSError, ValueError):  # The terminal has gone.
            descriptor = sys.stderr.fileno()
            if os.tcgetpgrp(descriptor) != os.getpgrp() or _is_any_job_printing():
                return
            width = (os.get_terminal_size(descriptor).columns or 80) - 1
            bar_width = min(_BAR_WIDTH, width - len(line.text) - 1)
            text = line.text
            if line.fraction is not None and bar_width > 0:
                full, empty = "█░" if sys.stderr.encoding.lower() == "utf-8" else "#-"
                text = f"{(full * int(line.fraction * bar_width)).ljust(bar_width, empty)} {text}"
            self._is_shown = True
            logging.getLogger("tailrace").addFilter(self._make_way)
            print(f"\r{text[:width]}\x1b[K", end="", file=sys.stderr, flush=True)

    def hide(self) -> None:
        if self._is_shown:
            self._is_shown = False
            with contextlib.suppress(OSError, ValueError):
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        self.hide()
        logging.getLogger("tailrace").removeFilter(self._make_way)

    def _make_way(self, _record: logging.LogRecord) -> bool:
        self.hide()
        return True


def _is_any_job_printing() -> bool:
    sinks = {f"sink.rows_received[standard {stream}]" for stream in ("output", "error")}
    return any(sinks & job.metrics().keys() for job in running.writes())


class _Notebook:
    """A place in the output of the cell that is running. Any thread may update it later."""

    def __init__(self) -> None:
        display = importlib.import_module("IPython.display").display
        self._place = display(self._bundle(Line("")), raw=True, display_id=True)
        self._shown = Line("")

    @staticmethod
    def is_there() -> bool:
        ipython = sys.modules.get("IPython")
        return ipython is not None and hasattr(ipython.get_ipython(), "kernel")

    def show(self, line: Line) -> None:
        if line != self._shown:
            self._shown = line
            self._place.update(self._bundle(line), raw=True)

    def hide(self) -> None:
        """Other output has a place of its own."""

    def close(self) -> None:
        self.show(Line(""))

    @staticmethod
    def _bundle(line: Line) -> dict[str, str]:
        bar = "" if line.fraction is None else f'<progress value="{line.fraction:.3f}"></progress> '
        html = f'{bar}<samp style="white-space: pre">{line.text}</samp>' if line.text else ""
        return {"text/plain": line.text, "text/html": html}


def _open_screen() -> _Terminal | _Notebook | None:
    if threading.current_thread() is not threading.main_thread():
        return None
    if _Notebook.is_there():
        return _Notebook()
    return _Terminal() if _Terminal.is_there() else None


class Progress:
    """Whoever waits for the jobs calls `tick` often. A short wait shows nothing."""

    def __init__(self, *jobs: ResultStream | WriteJob, is_wanted: bool = True) -> None:
        self._jobs = jobs
        self._gauge = Gauge()
        self._screen: _Terminal | _Notebook | None = None
        is_wanted = is_wanted and bool(jobs) and os.environ.get("TAILRACE_PROGRESS") != "0"
        self._due = time.monotonic() + _FIRST_SECONDS if is_wanted else math.inf

    @classmethod
    def in_background(cls, job: WriteJob) -> Self:
        """For a job that nobody waits for. Only a notebook has room for that."""
        progress = cls(job, is_wanted=_Notebook.is_there())
        if progress._due < math.inf:
            progress._screen = _Notebook()
        return progress

    def tick(self) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self._screen = self._screen or _open_screen()
        self._due = now + _STEP_SECONDS if self._screen else math.inf
        if self._screen and (line := self._gauge.read(self._figures(), now)):
            self._screen.show(line)

    def hide(self) -> None:
        """Makes way for other output, until a later `tick`."""
        if self._screen:
            self._screen.hide()

    def close(self) -> None:
        self._due = math.inf
        if self._screen:
            self._screen.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _figures(self) -> dict[str, int]:
        each = [job.metrics() for job in self._jobs]
        totals = {name: of([one.get(name, 0) for one in each]) for name, of in _TOTALS.items()}
        computed = [n for one in each for name, n in one.items() if name.startswith(_COMPUTED)]
        return totals | {"function.rows_out": min(computed, default=0)}
