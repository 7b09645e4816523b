"""Waiting on a job in short steps, between which Python handles Ctrl-C and writes the log."""

import logging
import math
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Generic, Self, TypeVar

from tailrace import _native
from tailrace._progress import Progress
from tailrace._running import running

T = TypeVar("T")

ANY_SIZE = 2**63 - 1
STEP_MS = 50


class Job:
    def __init__(self, start: Callable[[], _native.ResultStream], *, shows_progress: bool) -> None:
        self._stream = running.start(start)
        self.progress = Progress(self._stream, is_wanted=shows_progress)
        # At exit, `running` stops it instead, after the writes that may be reading it.
        weakref.finalize(self, running.stop, self._stream).atexit = False

    def wait_until_started(self) -> None:
        while not self._stream.wait_until_started(STEP_MS):
            _native.forward_log()

    def next_batch(
        self, max_rows: int, deadline: float = math.inf, quiet: float = math.inf
    ) -> _native.Batch | None:
        """None at the end, past the deadline, or after `quiet` seconds without a change."""
        quiet_until = time.monotonic() + quiet
        while True:
            try:
                batch = self._stream.next_within(STEP_MS, max_rows)
            finally:
                _native.forward_log()
            self.progress.tick()
            if batch is not None or self._stream.finished:
                return batch
            if self._stream.is_scanning:
                quiet_until = time.monotonic() + quiet
            if time.monotonic() > min(deadline, quiet_until):
                return None

    def batches(self, max_rows: int) -> Generator[_native.Batch, None, None]:
        """The result of a bounded plan."""
        quiet = 2.0
        with self:
            while not self._stream.finished:
                if (batch := self.next_batch(max_rows, quiet=quiet)) is not None:
                    yield batch
                elif not self._stream.finished:
                    logging.getLogger("tailrace").warning(
                        "The table has fewer rows than limit() asks for, so it waits for changes. "
                        "To read only what is there, pass binlog=False."
                    )
                    quiet = math.inf

    def metrics(self) -> dict[str, int]:
        return self._stream.metrics()

    def close(self) -> None:
        self.progress.close()
        running.stop(self._stream)
        _native.forward_log()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class CloseableIterator(Generic[T]):
    """The output of a running job, which ends when this is closed or dropped.

    Any thread may use it, and any may close it.
    """

    def __init__(
        self, job: Job, max_rows: int, convert: Callable[[_native.Batch], Iterable[T]]
    ) -> None:
        self._job = job
        self._max_rows = max_rows
        self._convert = convert
        self._ready: deque[T] = deque()
        self._fetching = threading.Lock()
        try:
            job.wait_until_started()
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        while True:
            try:
                return self._ready.popleft()
            except IndexError:
                pass
            with self._fetching:
                if not self._ready:
                    self._fetch()

    def _fetch(self) -> None:
        try:
            batch = self._job.next_batch(self._max_rows)
            if batch is None:
                raise StopIteration
            self._ready.extend(self._convert(batch))
        except BaseException:
            self.close()
            raise

    def metrics(self) -> dict[str, int]:
        """Figures so far, by name."""
        return self._job.metrics()

    def close(self) -> None:
        self._ready.clear()
        self._job.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
