"""A stock Flink session cluster on loopback, for the tests and the benchmarks."""

import io
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from tailrace.sandbox.postgres import free_port

ROOT = Path(__file__).resolve().parents[2]
JAR = ROOT / "dist" / "tailrace-flink.jar"
LONG_TERM = "1.20.5"

# Only what the Table API imports: the other dependencies serve Python functions, and are large.
_IMPORTED = ["py4j==0.10.9.7", "cloudpickle", "python-dateutil", "pytz", "ruamel.yaml", "six"]
_WAIT_SECONDS = 120
_Value = TypeVar("_Value")


class FlinkError(Exception):
    """What the cluster said, with its stack traces."""


def distribution(version: str = LONG_TERM) -> Path:
    """Flink's home, which is also its Python package. It is installed on first use."""
    folder = ROOT / "build" / "flink" / version
    if not folder.exists():
        draft = folder.with_name("draft")
        packages = [f"apache-flink=={version}", f"apache-flink-libraries=={version}", *_IMPORTED]
        install = ["install", "--quiet", "--no-deps", "--upgrade", "--target", str(draft)]
        subprocess.run([sys.executable, "-m", "pip", *install, *packages], check=True)
        draft.rename(folder)
    return folder / "pyflink"


def until(condition: Callable[[], _Value | None], interval: float = 0.1) -> _Value:
    """The first true value of `condition()`."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise FlinkError("the awaited event did not happen")
        time.sleep(interval)
    return value


class Rest:
    """A cluster's REST API."""

    def __init__(self, port: int) -> None:
        self.port = port

    def request(self, path: str, body: object = None, method: str | None = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        return self._send(path, data, "application/json", method)

    def submit(self, statements: Sequence[str], settings: Mapping[str, object]) -> "Job":
        body = {
            "entryClass": "tailrace.flink.runner.SqlRunner",
            "programArgsList": statements,
            "flinkConfiguration": {key: str(value) for key, value in settings.items()},
        }
        return Job(self, self.request(f"/jars/{self._upload_empty_jar()}/run", body)["jobid"])

    def cancel_jobs(self) -> None:
        for job in self.request("/jobs")["jobs"]:
            Job(self, job["id"]).cancel()

    def _upload_empty_jar(self) -> str:
        """Gives its id. Flink runs only an uploaded jar, though the class is in its lib/."""
        zipfile.ZipFile(jar := io.BytesIO(), "w").close()
        head = b'--part\r\nContent-Disposition: form-data; name="jar"; filename="job.jar"\r\n\r\n'
        form = head + jar.getvalue() + b"\r\n--part--\r\n"
        answer = self._send("/jars/upload", form, "multipart/form-data; boundary=part", None)
        return Path(answer["filename"]).name

    def _send(self, path: str, data: bytes | None, kind: str, method: str | None) -> Any:
        url = f"http://127.0.0.1:{self.port}{path}"
        request = urllib.request.Request(url, data, {"Content-Type": kind}, method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(request, timeout=_WAIT_SECONDS) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as error:
            raise FlinkError("\n".join(json.load(error)["errors"])) from None


class Cluster(Rest):
    """A job manager and two task managers. Each is a process, with `jars` in its lib/."""

    def __init__(
        self,
        version: str = LONG_TERM,
        jars: Sequence[Path] = (JAR,),
        settings: Mapping[str, object] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(free_port())
        self._home = distribution(version)
        self._opened = ExitStack()
        self.folder = Path(self._opened.enter_context(tempfile.TemporaryDirectory()))
        self.task_managers: dict[str, subprocess.Popen[bytes]] = {}
        self._started = 0

        (self.folder / "lib").mkdir()
        for jar in [*self._home.glob("lib/*.jar"), *jars]:
            (self.folder / "lib" / jar.name).symlink_to(jar)
        self._variables = {
            **{name: value for name, value in os.environ.items() if not name.startswith("PG")},
            **{f"FLINK_{use}_DIR": str(self.folder) for use in ("LOG", "PID")},
            "FLINK_LIB_DIR": str(self.folder / "lib"),
            "JVM_ARGS": f"-Djava.io.tmpdir={self.folder}",
            **(variables or {}),
        }
        # The distribution's own settings bind every port to localhost.
        self._settings = {
            "rest.port": self.port,
            "jobmanager.rpc.port": free_port(),
            "taskmanager.numberOfTaskSlots": 2,
            "execution.checkpointing.dir": (self.folder / "checkpoints").as_uri(),
            "execution.checkpointing.savepoint-dir": (self.folder / "savepoints").as_uri(),
            **(settings or {}),
        }

    def __enter__(self) -> Self:
        with self._opened as opened:
            self.job_manager = self._launch("jobmanager", "jobmanager")
            self.restore_task_managers()
            self._opened = opened.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def kill_task_manager(self, name: str) -> None:
        _kill(self.task_managers.pop(name))

    def restore_task_managers(self) -> None:
        while len(self.task_managers) < 2:
            self._started += 1
            name = f"taskmanager{self._started}"
            self.task_managers[name] = self._launch("taskmanager", name)
        until(lambda: self._registered() == set(self.task_managers))

    def log(self, name: str) -> str:
        """With what the process has printed."""
        return (self.folder / f"{name}.out").read_text(errors="replace")

    def _registered(self) -> set[str]:
        for name, process in {"jobmanager": self.job_manager, **self.task_managers}.items():
            if process.poll() is not None:
                raise FlinkError(f"{name} has ended:\n{self.log(name)[-4000:]}")
        with suppress(OSError, FlinkError):
            return {each["id"] for each in self.request("/taskmanagers")["taskmanagers"]}
        return set()

    def _launch(self, script: str, name: str) -> subprocess.Popen[bytes]:
        settings = {**self._settings, "taskmanager.resource-id": name}
        command = ["bash", str(self._home / "bin" / f"{script}.sh"), "start-foreground"]
        command += [word for key, value in settings.items() for word in ("-D", f"{key}={value}")]
        with (self.folder / f"{name}.out").open("wb") as log:
            process = subprocess.Popen(
                command, env=self._variables, stdout=log, stderr=log, start_new_session=True
            )
        self._opened.callback(_kill, process)
        return process


class Job:
    def __init__(self, cluster: Rest, job_id: str) -> None:
        self._cluster = cluster
        self.id = job_id

    def get(self, path: str = "") -> Any:
        return self._cluster.request(f"/jobs/{self.id}{path}")

    def has_ended(self) -> bool:
        return self.get("/status")["status"] in ("FINISHED", "FAILED", "CANCELED")

    def failures(self) -> list[str]:
        """The latest first."""
        entries = self.get("/exceptions")["exceptionHistory"]["entries"]
        return [entry["stacktrace"] for entry in entries]

    def wait(self) -> None:
        until(self.has_ended)
        if self.get("/status")["status"] != "FINISHED":
            raise FlinkError(until(self.failures)[0])

    def cancel(self) -> None:
        if not self.has_ended():
            with suppress(FlinkError):  # It may end by itself meanwhile.
                self._cluster.request(f"/jobs/{self.id}", method="PATCH")
            until(self.has_ended)

    def stop(self) -> str:
        """Gives the savepoint's path."""
        trigger = self._cluster.request(f"/jobs/{self.id}/stop", {})["request-id"]
        outcome = until(lambda: self.get(f"/savepoints/{trigger}").get("operation"))
        if "location" not in outcome:
            raise FlinkError(outcome["failure-cause"]["stack-trace"])
        self.wait()
        return str(outcome["location"])


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
