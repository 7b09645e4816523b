"""The jobs that run. None may outlast the interpreter, not even one of a daemon thread's."""

import atexit
import os
import threading
from collections.abc import Callable
from typing import TypeVar

from tailrace._native import ResultStream, WriteJob

J = TypeVar("J", ResultStream, WriteJob)


class RunningJobs:
    def __init__(self) -> None:
        self.forget_all()

    def start(self, start: Callable[[], J]) -> J:
        with self._starting:
            if self._is_exiting and threading.current_thread() is not threading.main_thread():
                raise RuntimeError("This thread cannot start a job: the interpreter is exiting.")
            job = start()
            self._jobs.add(job)
        return job

    def writes(self) -> set[WriteJob]:
        return {job for job in list(self._jobs) if isinstance(job, WriteJob)}

    def stop(self, job: ResultStream | WriteJob) -> None:
        """Unlike the engine's destructors, this lets go of the GIL while it waits."""
        if isinstance(job, ResultStream):
            job.close()
        else:
            job.cancel()
        self._jobs.discard(job)

    def stop_all(self) -> None:
        with self._starting:
            self._is_exiting = True
        for job in list(self._jobs):
            self.stop(job)

    def forget_all(self) -> None:
        self._jobs: set[ResultStream | WriteJob] = set()
        self._starting = threading.RLock()
        self._is_exiting = False


running = RunningJobs()
atexit.register(running.stop_all)
os.register_at_fork(after_in_child=running.forget_all)
