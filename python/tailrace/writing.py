"""Running writes, and how the process waits for the endless ones."""

from __future__ import annotations

import atexit
import logging
import math
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Sequence
from typing import Self

from tailrace import _native
from tailrace._config import config
from tailrace._job import STEP_MS

Write = tuple[_native.DataFrame, _native.Destination]


class WriteJob:
    """Writes that have started. An endless one runs until it fails or is cancelled.

    The process waits for it before it exits. If it fails, and no call here has raised that, the
    exit status is 1. A `with` block cancels it at its end.
    """

    def __init__(self, writes: Sequence[Write]) -> None:
        """Returns when the bounded writes are done, and the endless ones run."""
        self._jobs: list[_native.WriteJob] = []
        try:
            for frame, destination in writes:
                self._jobs.append(frame.write(destination, config.to_dict()))
            for job in self._jobs:
                while not job.wait_until_started(STEP_MS):
                    _native.forward_log()
            if all(frame.is_bounded for frame, _ in writes):
                self.wait()
                return
        except BaseException:
            self._stop()
            raise
        _unfinished.add(self)
        threading.Thread(target=self._watch, name="tailrace write", daemon=True).start()

    def wait(self, timeout: float | None = None) -> None:
        """Waits until all is written or the job is cancelled, and raises its failure.

        Raises:
            TimeoutError: If it still runs after `timeout` seconds.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        try:
            while not (ended := self._poll()) and time.monotonic() < deadline:
                pass
        except Exception:
            _unfinished.discard(self)
            raise
        if not ended:
            raise TimeoutError(f"The write still runs after {timeout} s.")
        _unfinished.discard(self)

    def cancel(self) -> None:
        """Stops at once; what was written stays. Raises the failure of a job that had failed."""
        self._stop()
        self.wait()

    def metrics(self) -> dict[str, int]:
        """Counts since the start, such as "sink.rows_written"."""
        counts: Counter[str] = Counter()
        for job in self._jobs:
            counts.update(job.metrics())
        return dict(counts)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def _poll(self) -> bool:
        """Waits one step for the end. The failure of one write stops the others."""
        try:
            running = [job for job in self._jobs if not job.wait(0)]
            return not running or (running[0].wait(STEP_MS) and len(running) == 1)
        except Exception:
            self._stop()
            raise
        finally:
            _native.forward_log()

    def _stop(self) -> None:
        for job in self._jobs:
            job.cancel()

    def _watch(self) -> None:
        try:
            while not self._poll():
                pass
        except Exception as error:  # noqa: BLE001 - it is raised again by wait(), or at exit
            logging.getLogger("tailrace").error("A write has failed: %s", error)
        else:
            _unfinished.discard(self)


class StatementSet:
    """Writes that start together, and stop together if one fails. Each reads its own source."""

    def __init__(self) -> None:
        self._writes: list[Write] = []

    def explain(self) -> str:
        return "".join(frame.explain_write(to, config.to_dict()) for frame, to in self._writes)

    def execute(self) -> WriteJob:
        if not self._writes:
            raise ValueError("The statement set is empty. Pass it to a writer as statement_set.")
        writes, self._writes = self._writes, []
        return WriteJob(writes)


def create_statement_set() -> StatementSet:
    return StatementSet()


def start_or_stage(write: Write, statement_set: object) -> WriteJob | None:
    if statement_set is None:
        return WriteJob([write])
    if not isinstance(statement_set, StatementSet):
        raise TypeError("statement_set must come from create_statement_set().")
    statement_set._writes.append(write)
    return None


# The endless writes that run, or that have failed unseen.
_unfinished: set[WriteJob] = set()
os.register_at_fork(after_in_child=_unfinished.clear)


def _is_meant_to_go_on() -> bool:
    """False at an interactive prompt, and if the program has died of an exception."""
    return not (hasattr(sys, "ps1") or hasattr(sys, "last_value"))


@atexit.register
def _wait_before_exit() -> None:
    status = 0
    try:
        while _unfinished and _is_meant_to_go_on():
            for job in list(_unfinished):
                if job._poll():
                    _unfinished.discard(job)
    except KeyboardInterrupt:
        status = 130
    except Exception as error:  # noqa: BLE001 - whatever it is, the process must say so and fail
        sys.excepthook(type(error), error, None)
        status = 1
    for job in list(_unfinished):
        job._stop()
    if status:
        # Nothing else can change the exit status by now, and this skips the other exit functions.
        logging.shutdown()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
