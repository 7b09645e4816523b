"""A private PostgreSQL server for the tests, the demo and the benchmarks."""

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

DEFAULT_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "wal_level": "logical",
    "max_replication_slots": "20",
    "max_wal_senders": "20",
    "fsync": "off",
}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def postgres_program(name: str) -> Path:
    """The newest installed version of a PostgreSQL program; Debian keeps them off the PATH."""
    found = Path("/usr/lib/postgresql").glob(f"*/bin/{name}")
    newest = max(found, key=lambda path: float(path.parts[-3]), default=None)
    if newest is None:
        raise FileNotFoundError(f"PostgreSQL's {name} is missing: install the postgresql package")
    return newest


def server_account() -> dict[str, Any]:
    """Arguments for `subprocess` that leave root, as which the servers refuse to run."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("postgres")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


class PostgresServer:
    """Runs on a loopback port inside a `with` block, and leaves nothing behind."""

    host = "127.0.0.1"
    user = "postgres"

    def __init__(self, settings: Mapping[str, str] | None = None) -> None:
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.folder = Path(tempfile.mkdtemp(prefix="tailrace-postgres-"))
        self.data = self.folder / "data"
        self._settings = {
            **DEFAULT_SETTINGS,
            "port": str(self.port),
            "unix_socket_directories": str(self.folder),
            **(settings or {}),
        }
        self._hand_over(self.folder)

    def __enter__(self) -> Self:
        try:
            password_file = self.write_file("password", self.password)
            self._run(
                "initdb",
                f"--username={self.user}",
                f"--pwfile={password_file}",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--locale=C.UTF-8",
                "--no-sync",
            )
            with (self.data / "postgresql.conf").open("a") as config:
                config.writelines(f"{key} = '{value}'\n" for key, value in self._settings.items())
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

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
        path = self.folder / name
        path.touch(mode=0o600)
        path.write_text(text)
        self._hand_over(path)
        return path

    @staticmethod
    def _hand_over(path: Path) -> None:
        if account := server_account():
            os.chown(path, account["user"], account["group"])

    def _run(self, program: str, *arguments: str) -> None:
        subprocess.run(
            [postgres_program(program), f"--pgdata={self.data}", *arguments],
            check=True,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            **server_account(),
        )
