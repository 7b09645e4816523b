"""The `tailrace` command, run as a user runs it."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from checks import DEADLINE, wait_until

from tailrace.cli.locations import ACCESS_ID, ACCESS_KEY

TAILRACE = [sys.executable, "-m", "tailrace"]


class Command:
    """Kills what it has started when its `with` block ends."""

    def __init__(self):
        self._started = ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._started.close()

    def __call__(self, *arguments, status=0):
        result = subprocess.run(
            [*TAILRACE, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=3 * DEADLINE,
            check=False,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)

    def fails(self, status, *arguments):
        """The message, which is no traceback."""
        message = self(*arguments, status=status).stderr
        assert "Traceback" not in message
        return message

    def start(self, *arguments, until, program=TAILRACE):
        """Returns once the command has said `until`. What it said before is in `said`."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = self._popen([*program, *arguments], stdin=subprocess.DEVNULL, **pipes)
        process.said = ""
        while until not in process.said:
            line = process.stderr.readline()
            assert line, process.said
            process.said += line
        return process

    def in_terminal(self, *arguments, program=TAILRACE, **streams):
        ours, theirs = pty.openpty()
        self._started.callback(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        process = self._popen(
            ["setsid", "--ctty", *program, *arguments],
            env=os.environ | {"TERM": "xterm"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs) | streams,
        )
        os.close(theirs)
        return Terminal(process, ours)

    def _popen(self, command, **options):
        process = self._started.enter_context(subprocess.Popen(list(map(str, command)), **options))
        self._started.callback(process.kill)
        return process


class Terminal:
    def __init__(self, process, descriptor):
        self.process = process
        self._descriptor = descriptor
        self._received = b""

    @property
    def output(self):
        return self._received.decode(errors="replace")

    def type(self, text):
        os.write(self._descriptor, text.encode())

    def interrupt_prompt(self):
        """Python's `input` misses a signal that comes between its prompt and its read."""
        status = Path(f"/proc/{self.process.pid}/status")
        wait_until(lambda: "(sleeping)" in status.read_text())
        self.type("\x03")

    def expect(self, pattern):
        deadline = time.monotonic() + DEADLINE
        while not (match := re.search(pattern, self.output)):
            assert self._read(deadline), self.output
        return match

    def status(self):
        deadline = time.monotonic() + DEADLINE
        while self._read(deadline):
            pass
        return self.process.wait(DEADLINE)

    def _read(self, deadline):
        with suppress(OSError):  # The program has ended.
            if select.select([self._descriptor], [], [], max(deadline - time.monotonic(), 0))[0]:
                self._received += os.read(self._descriptor, 65536)
                return True
        return False


def location(database, table=None, **login):
    """With the password in it."""
    login = database.login | login
    scheme = "hologres" if database.name == "sandbox" else "postgresql"
    address = f"{login['username']}:{login['password']}@{login['endpoint']}/{login['db_name']}"
    return f"{scheme}://{address}" + (f"/{table}" if table else "")


def odps_project(odps, monkeypatch):
    """Also puts its login into the environment."""
    login = odps.login()
    monkeypatch.setenv(ACCESS_ID, login["access_id"])
    monkeypatch.setenv(ACCESS_KEY, login["access_key"])
    return f"odps+{login['endpoint'].removesuffix('/api')}/{login['project']}"
