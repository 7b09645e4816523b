"""Ending jobs that keep checkpoints: for now on SIGTERM, or for good."""

import logging
import os
import signal
import threading
import time
from types import FrameType

from tailrace import _native
from tailrace._config import config
from tailrace._job import STEP_MS
from tailrace._running import running

# Less than the 30 seconds that Kubernetes waits before it kills.
_GRACE_SECONDS = 20.0


def retire(folder: str | os.PathLike[str], *, password: str | None = None) -> None:
    """Removes the jobs in a checkpoint folder for good, with their slots and publications.

    Args:
        folder: The value of `execution.checkpointing.dir`. None of its jobs may be running.
        password: For PostgreSQL, since a checkpoint holds none. It is not needed if the job's came
            from `PGPASSWORD`, a password file or a `${secret_values...}` reference.
    """
    try:
        _native.retire(os.fspath(folder), password)
    finally:
        _native.forward_log()


def stop_on_sigterm(job: _native.WriteJob, *, is_bounded: bool) -> None:
    """For a write that has just started. A program's own handler is left alone."""
    if config.get("execution.checkpointing.dir") is None:
        return
    for ended in _protected.keys() - running.writes():
        _protected.pop(ended, None)
    _protected[job] = is_bounded
    is_main = threading.current_thread() is threading.main_thread()
    if is_main and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _finish_and_exit)


# The writes with checkpoints, and whether each has an end.
_protected: dict[_native.WriteJob, bool] = {}


def _finish_and_exit(number: int, _frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.
    writes = running.writes()
    if not writes & _protected.keys():
        signal.raise_signal(number)
    for job in writes:
        job.request_stop()
    give_up = time.monotonic() + _GRACE_SECONDS
    while not all(job.has_ended(STEP_MS) for job in writes):
        _native.forward_log()
        if time.monotonic() > give_up:
            logging.getLogger("tailrace").warning(
                "No last checkpoint came in time. The next run goes on from the one before."
            )
            running.stop_all()
            raise SystemExit(128 + number)
    # Work that has an end has not reached it, and must not look as if it had.
    raise SystemExit(128 + number if any(_protected.get(job, True) for job in writes) else 0)
