"""Deals random faults to a job with checkpoints, whatever its back end.

TAILRACE_TEST_FAULTS sets how many faults each case gets, and TAILRACE_TEST_SEED which.
"""

import os
import resource
import signal
import time
from collections import Counter
from contextlib import suppress

from checks import DEADLINE

SEED = os.environ.get("TAILRACE_TEST_SEED", "0")
FAULTS = int(os.environ.get("TAILRACE_TEST_FAULTS", "12"))


class Trial:
    """A back end adds `start_afresh`, `writing`, `differences`, `server_faults`, `hand_overs`."""

    def __init__(self, program, rng):
        self.program, self.rng = program, rng
        self.dealt = Counter()

    def run(self):
        faults = self.faults()
        for turn in range(FAULTS):
            if self.dealt.total() >= FAULTS:
                break
            if turn % 3 == 0:
                self.start_afresh()
            with self.writing():
                for _ in range(4):
                    name, deal = next(faults)
                    self.keep_running()
                    self.dealt[name] += deal()
            self.check()
        print(f"{self.dealt.total()} faults: {dict(self.dealt)}")
        assert self.dealt.total() >= FAULTS

    def faults(self):
        """Each kind in turn, in a random order."""
        kinds = {one: lambda one=one: self.kill_at(one) for one in self.hand_overs}
        for one in [self.kill, self.terminate, *self.server_faults, self.fill_disk]:
            kinds[one.__name__] = one
        while True:
            yield from self.rng.sample(list(kinds.items()), len(kinds))

    def start(self, **options):
        self.program.start(threads=self.rng.randint(1, 4), **options)

    def keep_running(self):
        """As a supervisor would. Only a start can fail, and only for want of a server."""
        if self.program.is_running():
            return
        if self.program.process and self.program.wait() == 1:
            errors = self.program.errors()
            could_not_start = "ConnectionFailedError" in errors and not self.program.output()
            assert could_not_start or "no space left" in errors, errors
        self.start()

    def wait_until(self, condition):
        deadline = time.monotonic() + 2 * DEADLINE
        while not condition():
            assert time.monotonic() < deadline, self.program.errors()
            self.keep_running()
            time.sleep(0.02)

    def wait_for_death(self):
        """False if the fault's moment did not come."""
        deadline = time.monotonic() + 5
        while self.program.is_running() and time.monotonic() < deadline:
            time.sleep(0.01)
        return not self.program.is_running()

    def kill(self):
        if self.rng.random() < 0.6:
            self.wait_until(self.program.output)
        time.sleep(self.rng.uniform(0, 0.3))
        return self.program.kill() == -signal.SIGKILL

    def terminate(self):
        self.wait_until(self.program.output)
        time.sleep(self.rng.uniform(0, 0.1))
        assert self.program.kill(signal.SIGTERM) == 0, self.program.errors()
        return True

    def kill_at(self, hand_over):
        self.program.kill()
        self.start(dies_at=(hand_over, self.rng.randint(1, 40 if hand_over == "torn write" else 8)))
        has_died = self.wait_for_death()
        self.program.kill()
        return has_died

    def fill_disk(self):
        self.wait_until(self.program.output)
        room = max(self.program.folder.glob("job-*/*.log")).stat().st_size + self.rng.randrange(
            9000
        )
        with suppress(ProcessLookupError):
            resource.prlimit(self.program.process.pid, resource.RLIMIT_FSIZE, (room + 4000,) * 2)
        has_died = self.wait_for_death()
        self.program.kill()
        return has_died

    def check(self):
        try:
            self.wait_until(lambda: not self.differences())
        except AssertionError as error:
            error.add_note(f"Extra and missing rows: {str(self.differences())[:2000]}")
            raise
