"""A program to measure, and how one run of it is made."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from benchmarks.harness import environments

Command = Sequence[str | Path]
Result = dict[str, float]
"""The JSON line that a contender prints; README.md lists its keys."""

ROOMY_HEAP = ("-XX:+UseParallelGC", "-Xms4g", "-Xmn3g")
"""JVM options for a peer that holds its input, which the default heap would keep copying."""

_TIME_LIMIT_SECONDS = 1800


class RunError(Exception):
    """A contender gave no result, or a wrong one."""


class Role(StrEnum):
    OURS = "ours"
    PEER = "peer"
    LIMIT = "limit"


@dataclass(frozen=True)
class Contender:
    name: str
    role: Role
    install: Callable[[], Command]
    """Installs what is missing and gives the command to run."""


def _client(module: str, *arguments: str | Path, python: str | Path = sys.executable) -> Command:
    return [python, "-m", f"benchmarks.clients.{module}", *arguments]


def ours(module: str, *arguments: str, name: str = "tailrace") -> Contender:
    return Contender(name, Role.OURS, lambda: _client(module, *arguments))


def ours_in_cpp(program: str, *arguments: str) -> Contender:
    """`scripts/setup bench` builds the program."""
    command: Command = [environments.CPP_CLIENTS / program, *arguments]
    return Contender("tailrace-c++", Role.OURS, lambda: command)


def limit(name: str, module: str, *arguments: str) -> Contender:
    return Contender(name, Role.LIMIT, lambda: _client(module, *arguments))


def python_peer(name: str, module: str, maven_profile: str | None = None) -> Contender:
    """With `maven_profile`, the client's argument is the folder of those jars."""

    def install() -> Command:
        arguments = [environments.jars(maven_profile)] if maven_profile else []
        return _client(module, *arguments, python=environments.python_environment(name))

    return Contender(name, Role.PEER, install)


def java_peer(
    name: str, main_class: str, *arguments: str, jvm_options: Sequence[str] = ()
) -> Contender:
    def install() -> Command:
        class_path = environments.class_path(name, main_class)
        return ["java", *jvm_options, "-cp", class_path, main_class, *arguments]

    return Contender(name, Role.PEER, install)


def run(
    command: Command, variables: Mapping[str, str], meanwhile: Callable[[], None] = lambda: None
) -> Result:
    """Runs `command` until it prints its result."""
    launch = time.perf_counter()
    with launched(command, variables) as process:
        meanwhile()
        result = next_result(process)
        return {"wall_s": time.perf_counter() - launch, **result}


def next_result(process: subprocess.Popen[str]) -> Result:
    for line in process.stdout or []:
        if line.startswith("{"):
            return dict(json.loads(line))
    raise RunError("it ended without a result")


@contextmanager
def launched(command: Command, variables: Mapping[str, str]) -> Iterator[subprocess.Popen[str]]:
    """Afterwards ends the process and all that it started. A `RunError` gains its log."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        # A killed Flink would leave its unpacked jars behind.
        folders = {"TMPDIR": scratch, "JAVA_TOOL_OPTIONS": f"-Djava.io.tmpdir={scratch}"}
        # NumPy's idle threads would spin for the first tenth of a second of each Python client.
        quiet = {"OPENBLAS_NUM_THREADS": "1"}
        with subprocess.Popen(
            command,
            cwd=environments.ROOT,
            env={**os.environ, **folders, **quiet, **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
        ) as process:
            watchdog = threading.Timer(_TIME_LIMIT_SECONDS, _kill_group, [process.pid])
            try:
                watchdog.start()
                yield process
                return
            except RunError as error:
                problem = str(error)
            finally:
                watchdog.cancel()
                _kill_group(process.pid)
        log.seek(0)
        raise RunError(f"{problem}\n{log.read()[-4000:]}")


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)
