"""A private PostgreSQL server: the sandbox's storage, and a plain server for tests and demos."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from tailrace.errors import SetupError

DEFAULT_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "wal_level": "logical",
    "max_replication_slots": "20",
    "max_wal_senders": "20",
    "fsync": "off",
}

# Waits for its input to end, which happens only if the owner of the server was killed.
_WATCHDOG = 'read -r _; "$1" stop --pgdata="$2" --mode=immediate; rm -rf "$3"'


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def postgres_program(name: str) -> Path:
    """The newest installed version of a PostgreSQL program; Debian keeps them off the PATH."""
    found = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    program = max(found, key=lambda path: float(path.parts[-3]), default=None) or shutil.which(name)
    if program is None:
        raise FileNotFoundError(f"PostgreSQL's {name} is missing: install the postgresql package")
    return Path(program)


def server_account() -> dict[str, Any]:
    """Arguments for `subprocess` that leave root, as which the servers refuse to run."""
    if os.geteuid() != 0:
        return {}
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


class PostgresServer:
    """Runs on a loopback port inside a `with` block, and leaves nothing behind.

    Args:
        settings: Lines for `postgresql.conf`.
        data: A folder that keeps the databases afterwards. If it holds some already they are
            reopened, and their password stays what it was.
        trust_socket: Ask for no password on the Unix socket, which lies in a private folder.
    """

    host = "127.0.0.1"
    user = "postgres"

    def __init__(
        self,
        settings: Mapping[str, str] | None = None,
        *,
        data: Path | None = None,
        trust_socket: bool = False,
    ) -> None:
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.folder = Path(tempfile.mkdtemp(prefix="tailrace-postgres-"))
        self.data = data.absolute() if data else self.folder / "data"
        self._keeps_data = data is not None
        self._trust_socket = trust_socket
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._settings = {
            **DEFAULT_SETTINGS,
            "port": str(self.port),
            "unix_socket_directories": str(self.folder),
            **(settings or {}),
        }
        self._hand_over(self.folder)

    def __enter__(self) -> Self:
        try:
            self._watchdog = self._start_watchdog()
            if not (self.data / "PG_VERSION").exists():
                self._initialise()
            self._write_settings()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if (self.data / "postmaster.pid").exists():
                self.stop("fast" if self._keeps_data else "immediate")
        finally:
            if self._watchdog:
                self._watchdog.kill()
                self._watchdog.wait()
                if self._watchdog.stdin:
                    self._watchdog.stdin.close()
            shutil.rmtree(self.folder)

    @property
    def socket(self) -> Path:
        return self.folder / f".s.PGSQL.{self.port}"

    def start(self) -> None:
        self._run("pg_ctl", "start", "--wait", f"--log={self.folder / 'server.log'}")

    def stop(self, mode: str = "fast") -> None:
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def uri(self, database: str = "postgres") -> str:
        return f"postgresql://{self.user}:{self.password}@{self.host}:{self.port}/{database}"

    def login(self, database: str = "postgres") -> dict[str, Any]:
        """The connection arguments of `read_hologres`."""
        return {
            "endpoint": f"{self.host}:{self.port}",
            "db_name": database,
            "username": self.user,
            "password": self.password,
        }

    def environment(self, database: str = "postgres") -> dict[str, str]:
        """The variables that point libpq programs at this server."""
        return {
            "PGHOST": self.host,
            "PGPORT": str(self.port),
            "PGUSER": self.user,
            "PGPASSWORD": self.password,
            "PGDATABASE": database,
        }

    def write_file(self, name: str, text: str) -> Path:
        """Writes a file that only the server's account can read, as it demands of keys."""
        return self._write(self.folder / name, text)

    def _initialise(self) -> None:
        self.data.mkdir(mode=0o700, exist_ok=True)
        self._hand_over(self.data)
        self._run(
            "initdb",
            f"--username={self.user}",
            f"--pwfile={self.write_file('password', self.password)}",
            "--auth-host=scram-sha-256",
            f"--auth-local={'trust' if self._trust_socket else 'scram-sha-256'}",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
            "--no-sync",
        )
        with (self.data / "postgresql.conf").open("a") as config:
            config.write("include 'tailrace.conf'\n")

    def _write_settings(self) -> None:
        quoted = {key: value.replace("'", "''") for key, value in self._settings.items()}
        lines = (f"{key} = '{value}'\n" for key, value in quoted.items())
        self._write(self.data / "tailrace.conf", "".join(lines))

    def _start_watchdog(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            ["sh", "-c", _WATCHDOG, "sh", postgres_program("pg_ctl"), self.data, self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
            **server_account(),
        )

    def _write(self, path: Path, text: str) -> Path:
        path.touch(mode=0o600)
        path.write_text(text)
        self._hand_over(path)
        return path

    @staticmethod
    def _hand_over(path: Path) -> None:
        if account := server_account():
            os.chown(path, account["user"], account["group"])

    def _run(self, program: str, *arguments: str) -> None:
        result = subprocess.run(
            [postgres_program(program), f"--pgdata={self.data}", *arguments],
            check=False,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            **server_account(),
        )
        if result.returncode != 0:
            log = self.folder / "server.log"
            last_lines = log.read_text(errors="replace").splitlines()[-5:] if log.exists() else []
            raise SetupError("\n".join([f"{program} failed: {result.stderr.strip()}", *last_lines]))
