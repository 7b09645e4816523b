"""A program that keeps checkpoints, in a process that a test kills and starts again."""

import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

from checks import DEADLINE, wait_until

KILL_SWITCH = Path(__file__).parents[2] / "build/cmake/lib/libkill_switch.so"

# Where the kill switch can end a process: see its source.
HAND_OVERS = ["torn write", "before sync", "after sync", "before commit", "after commit", "confirm"]


class Program:
    """`script` has `pf` imported, the folder set, and each of `values` as a variable."""

    def __init__(self, folder, script, **values):
        self.folder = Path(folder) / "checkpoints"
        self.script = script
        self.values = values
        self.process = None
        self._output = Path(folder) / "output"
        self._errors = Path(folder) / "errors"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, *, threads=2, dies_at=None, **environment):
        """`dies_at` is a hand-over, and which of its kind, from 1."""
        assert not self.is_running()
        if dies_at is not None:
            assert KILL_SWITCH.exists(), "run scripts/setup test"
            hand_over, count = dies_at
            environment |= {
                "LD_PRELOAD": KILL_SWITCH,
                "KILL_AT": hand_over,
                "KILL_COUNT": str(count),
            }
        text = f"""import tailrace as pf
pf.config.set("execution.checkpointing.dir", {str(self.folder)!r})
pf.config.set("parallelism.default", {threads})
pf.config.set("table.local-time-zone", "UTC")
globals().update({self.values!r})
{textwrap.dedent(self.script)}"""
        with self._output.open("w") as output, self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                [sys.executable, "-u", "-c", text],
                env=os.environ | environment,
                stdout=output,
                stderr=errors,
            )
        return self

    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def output(self):
        """Of the last run."""
        return self._output.read_text()

    def errors(self):
        return self._errors.read_text()

    def peak_bytes(self):
        """The most memory that this run has held."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) << 10

    def wait_until(self, condition):
        """Fails at once, with the program's errors, if that ends first."""

        def holds():
            is_running = self.is_running()
            value = condition()
            assert value or is_running, self.errors()
            return value

        return wait_until(holds)

    def wait(self):
        return self.process.wait(3 * DEADLINE)

    def run(self, **options):
        """Runs it to a successful end."""
        assert self.start(**options).wait() == 0, self.errors()

    def fails(self, *facts):
        assert self.start().wait() == 1, self.errors()
        missing = [fact for fact in facts if fact.lower() not in self.errors().lower()]
        assert not missing, f"{missing} not in: {self.errors()}"

    def kill(self, number=signal.SIGKILL):
        if self.process is None:
            return None
        self.process.send_signal(number)
        return self.wait()
