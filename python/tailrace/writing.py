"""Running writes, and how the process waits for the endless ones."""

from __future__ import annotations

import atexit
import contextlib
import functools
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn, Self

from tailrace import _native, flink
from tailrace._config import config
from tailrace._job import STEP_MS
from tailrace._progress import Progress
from tailrace._running import running
from tailrace.recovery import stop_on_sigterm

Write = tuple[_native.DataFrame, _native.Destination]


class WriteJob:
    """Writes that have started. An endless one runs until it fails or is cancelled.

    The process waits for it before it exits. If it fails, and no call here has raised that, the
    exit status is 1. A `with` block cancels it at its end.
    """

    def __init__(self, start: Callable[[], _native.WriteJob], *, is_bounded: bool) -> None:
        """Returns when a bounded job is done, or an endless one runs."""
        self._failure: BaseException | None = None
        self._asking = threading.Lock()
        self._job = running.start(start)
        stop_on_sigterm(self._job, is_bounded=is_bounded)
        try:
            while not self._job.wait_until_started(STEP_MS):
                _native.forward_log()
            if is_bounded:
                self.wait()
                return
        except BaseException:
            running.stop(self._job)
            raise
        _unfinished.add(self)
        watch = functools.partial(self._watch, Progress.in_background(self._job))
        threading.Thread(target=watch, name="tailrace write", daemon=True).start()

    def wait(self, timeout: float | None = None) -> None:
        """Waits until all is written or the job is cancelled, and raises its failure.

        Raises:
            TimeoutError: If it still runs after `timeout` seconds.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with Progress(self._job) as progress:
            while not self._poll():
                progress.tick()
                if time.monotonic() >= deadline:
                    raise TimeoutError(f"The write still runs after {timeout} s.")
        _unfinished.discard(self)
        if self._failure is not None:
            raise self._failure

    def stop(self, timeout: float | None = None) -> None:
        """Takes a last checkpoint, writes the rows before it, and ends. Otherwise like `wait`.

        A job without checkpoints stops at once.
        """
        self._job.request_stop()
        self.wait(timeout)

    def cancel(self) -> None:
        """Stops at once; what was written stays. Raises the failure of a job that had failed."""
        running.stop(self._job)
        self.wait()

    def metrics(self) -> dict[str, int]:
        """Counts since the start, such as "sink.rows_written"."""
        return self._job.metrics()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def _poll(self) -> bool:
        """Waits one step for the end."""
        has_ended = self._job.has_ended(STEP_MS)
        _native.forward_log()
        if not has_ended:
            return False
        running.stop(self._job)
        # The engine gives up a function's own exception only once.
        with self._asking:
            if self._failure is None:
                try:
                    self._job.raise_failure()
                except BaseException as error:  # noqa: BLE001 - wait() raises it, or the exit
                    self._failure = error
        return True

    def _watch(self, progress: Progress) -> None:
        with progress:
            while not self._poll():
                progress.tick()
        if self._failure is None:
            _unfinished.discard(self)
        else:
            logging.getLogger("tailrace").error("A write has failed: %s", self._failure)


# None only with a statement set, which a type checker should not make every caller rule out.
StartedJob = WriteJob | Any


class StatementSet:
    """Writes that run as one job, which reads each source once. If one fails, all stop."""

    def __init__(self) -> None:
        self._native = _native.StatementSet()
        self._writes: list[Write] = []

    def explain(self) -> str:
        return self._native.explain(config.to_dict())

    def to_flink_sql(self) -> str:
        """What a cluster would be sent, as far as the declared keys tell, with secrets hidden."""
        return _native.writes_to_flink_sql(self._writes, config.to_dict())

    def execute(self) -> WriteJob | flink.FlinkJob:
        """Starts the writes, as a writer starts its own, and leaves the set empty."""
        native, writes = self._native, self._writes
        self._native, self._writes = _native.StatementSet(), []
        if flink.is_target():
            return flink.submit(writes)
        is_bounded = all(frame.is_bounded for frame, _ in writes)
        return WriteJob(lambda: native.execute(config.to_dict()), is_bounded=is_bounded)


def create_statement_set() -> StatementSet:
    return StatementSet()


def start_or_stage(write: Write, statement_set: object) -> WriteJob | flink.FlinkJob | None:
    frame, destination = write
    if statement_set is None and flink.is_target():
        return flink.submit([write])
    if statement_set is None:
        start = functools.partial(frame.write, destination, config.to_dict())
        return WriteJob(start, is_bounded=frame.is_bounded)
    if not isinstance(statement_set, StatementSet):
        raise TypeError("statement_set must come from create_statement_set().")
    statement_set._native.add(frame, destination)
    statement_set._writes.append(write)
    return None


# The endless writes that run, or that have failed unseen.
_unfinished: set[WriteJob] = set()
os.register_at_fork(after_in_child=_unfinished.clear)


def _await_writes() -> BaseException | None:
    """Until all have ended, or one has failed. Not at a prompt, or after an uncaught exception."""
    try:
        with Progress(*(job._job for job in list(_unfinished))) as progress:
            while _unfinished and not (hasattr(sys, "ps1") or hasattr(sys, "last_value")):
                for job in list(_unfinished):
                    if job._failure is not None:
                        return job._failure
                progress.tick()
                time.sleep(STEP_MS / 1000)
    except KeyboardInterrupt:
        _exit(130)
    except SystemExit as stopped:
        if stopped.code:
            _exit(stopped.code if isinstance(stopped.code, int) else 1)
    return None


def _exit(status: int) -> NoReturn:
    """Nothing else can change the exit status by now. This skips the other exit functions."""
    running.stop_all()
    logging.shutdown()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


@atexit.register
def _wait_before_exit() -> None:
    if (failure := _await_writes()) is not None:
        sys.excepthook(type(failure), failure, failure.__traceback__)
        _exit(1)


@functools.cache
def keep_thread_pools_for_writes() -> None:
    """Waits for writes before Python ends its thread pools, which users' functions may need.

    `atexit` comes after that. These hooks run in reverse, so the pools' own is registered first.
    """
    with contextlib.suppress(AttributeError, RuntimeError):
        import concurrent.futures.thread  # noqa: F401

        threading._register_atexit(_await_writes)  # type: ignore[attr-defined]
