"""Writes that run on an Apache Flink cluster."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from typing import Self

from tailrace import _native
from tailrace._config import config
from tailrace.errors import Error

_FOREVER_MS = 2**63 - 1


class FlinkJob:
    """Writes that run on the cluster of `pf.config`, with the methods of a `WriteJob`.

    It outlives this process, which does not wait for it. A `with` block cancels it at its end.
    """

    def __init__(self, job_id: str) -> None:
        """Finds again a job that was submitted earlier. It opens no connection."""
        self._job = _native.FlinkJob(job_id, config.to_dict())

    @property
    def job_id(self) -> str:
        return self._job.id

    def wait(self, timeout: float | None = None) -> None:
        """Waits until all is written or the job is cancelled, and raises its failure.

        It also raises a failure that Flink meets again at each restart, and leaves that job alone.

        Raises:
            TimeoutError: If it still runs after `timeout` seconds.
        """
        if not self._job.wait(_in_ms(timeout)):
            raise TimeoutError(f"The write still runs after {timeout} s.")

    def stop(
        self, timeout: float | None = None, *, folder: str | os.PathLike[str] | None = None
    ) -> str | None:
        """Takes a savepoint, writes the rows before it, and ends. Otherwise like `wait`.

        Args:
            folder: Where the cluster puts the savepoint. By default that is
                `execution.checkpointing.savepoint-dir`, or else the folder of the checkpoints.

        Returns:
            The value for `execution.state-recovery.path`. None if the job had ended, or takes no
            checkpoints and so stops at once.
        """
        where = None if folder is None else os.fspath(folder)
        savepoint = self._job.stop(where, _in_ms(timeout))
        if not self._job.wait(0):
            raise TimeoutError(f"The write has not stopped after {timeout} s, and still may.")
        return savepoint

    def cancel(self) -> None:
        """Stops at once; what was written stays. Raises the failure of a job that had failed."""
        self._job.cancel()
        self.wait()

    def metrics(self) -> dict[str, int]:
        """Counts such as "sink.rows_written", as the cluster knew them some seconds ago."""
        return self._job.metrics()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def __repr__(self) -> str:
        return f"FlinkJob({self.job_id!r})"


def is_target() -> bool:
    return _native.targets_cluster(config.to_dict())


def _in_ms(timeout: float | None) -> int:
    return _FOREVER_MS if timeout is None else int(min(max(timeout, 0) * 1000, _FOREVER_MS))


def submit(writes: Sequence[tuple[_native.DataFrame, _native.Destination]]) -> FlinkJob:
    """Returns when a bounded job is done, or an endless one runs."""
    started: list[str] = []
    try:
        _native.submit_to_flink(writes, config.to_dict(), started)
        job = FlinkJob(*started)
        if all(frame.is_bounded for frame, _ in writes):
            job.wait()
        else:
            job._job.wait_until_started()
    except BaseException:
        for job_id in started:
            with contextlib.suppress(Error):
                FlinkJob(job_id).cancel()
        raise
    return job
