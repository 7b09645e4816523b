"""The sandbox as its users see it. The servers run on a thread of their own."""

import asyncio
import secrets
import threading
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar
from urllib.parse import quote

from tailrace.sandbox import _folder, _tls
from tailrace.sandbox.hologres import storage
from tailrace.sandbox.hologres.accounts import OWNER, REGION, Accounts, TemporaryLogin
from tailrace.sandbox.hologres.faults import Faults
from tailrace.sandbox.hologres.gateway import HOST, Gateway
from tailrace.sandbox.hologres.instance import Instance
from tailrace.sandbox.hologres.journal import Connection, Statement
from tailrace.sandbox.hologres.storage import DATABASE
from tailrace.sandbox.hologres.switches import DEFAULT_ENGINE, Switches
from tailrace.sandbox.hologres.tokens import quote_name
from tailrace.sandbox.postgres import PostgresServer

if TYPE_CHECKING:
    from tailrace.sandbox.maxcompute import MaxComputeSandbox

T = TypeVar("T")


class _Servers(NamedTuple):
    loop: asyncio.AbstractEventLoop
    instance: Instance
    gateway: Gateway
    certificate: _tls.Certificate | None


class Sandbox:
    """A local Hologres, and a MaxCompute at `odps`, that run on loopback inside a `with` block.

    Args:
        engine_version: The Hologres release to act as, such as "2.1" or "3.0.24".
        data: A folder that keeps the tables, their binlogs and the password for the next run.
            Without one, nothing is left behind.
        port: The port to listen on; by default a free one.
        odps_port: The same for MaxCompute's endpoint.
        tls: Offer TLS, with the certificate at `root_certificate`. MaxCompute then demands it.
        settings: Lines for the `postgresql.conf` of the server underneath.
    """

    host = HOST
    user = OWNER
    region = REGION

    def __init__(
        self,
        engine_version: str = DEFAULT_ENGINE,
        *,
        data: str | PathLike[str] | None = None,
        port: int = 0,
        odps_port: int = 0,
        tls: bool = False,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        self.port = port
        self.password = secrets.token_hex(12)
        self.root_certificate: Path | None = None
        self._first_switches = Switches(engine_version=engine_version)
        self._switches = replace(self._first_switches)
        self._faults = Faults()
        self._data = None if data is None else Path(data).absolute()
        self._tls = tls
        self._odps_port = odps_port
        self._odps: MaxComputeSandbox | None = None
        self._stack = ExitStack()
        self._servers: _Servers | None = None
        self._settings = {**storage.settings(durable=data is not None), **(settings or {})}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = stack.enter_context(_folder.claimed(self._data)) if self._data else None
            saved_password = folder.saved_password() if folder else None
            self.password = saved_password or self.password
            data = folder.postgres if folder else None
            server = PostgresServer(self._settings, data=data, trust_socket=True)
            stack.enter_context(server)
            loop = stack.enter_context(_background_loop())
            if saved_password is None:
                _run_on(loop, storage.install(server.socket))
                if folder:
                    folder.save(self.password)
            certificate = _tls.self_signed(server.folder) if self._tls else None
            context, self.root_certificate = certificate or (None, None)
            accounts = Accounts(self.password)
            instance = Instance(server.socket, accounts, self._switches, self._faults)
            gateway = Gateway(instance, context)
            stack.callback(lambda: _run_on(loop, gateway.close()))
            self.port = _run_on(loop, gateway.listen(self.port))
            self._servers = _Servers(loop, instance, gateway, certificate)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._servers = self._odps = None
        self._stack.close()

    @property
    def odps(self) -> "MaxComputeSandbox":
        """The MaxCompute beside this Hologres. It is imported and started at its first use."""
        if self._odps is None:
            from tailrace.sandbox.maxcompute import MaxComputeSandbox

            odps = MaxComputeSandbox(
                data=self._data and self._data / "maxcompute",
                port=self._odps_port,
                tls=self._running.certificate or False,
            )
            self._odps = self._stack.enter_context(odps)
        return self._odps

    # Connecting.

    def login(self, database: str = DATABASE) -> dict[str, Any]:
        """The connection arguments of `read_hologres`."""
        return {
            "endpoint": f"{self.host}:{self.port}",
            "db_name": database,
            "username": self.user,
            "password": self.password,
        }

    def uri(self, database: str = DATABASE) -> str:
        address = f"{self.host}:{self.port}/{quote(database, safe='')}"
        return f"postgresql://{self.user}:{self.password}@{address}"

    def environment(self, database: str = DATABASE) -> dict[str, str]:
        """The variables that point libpq programs, such as `psql`, at the sandbox."""
        return {
            "PGHOST": self.host,
            "PGPORT": str(self.port),
            "PGUSER": self.user,
            "PGPASSWORD": self.password,
            "PGDATABASE": database,
        }

    def create_user(self, name: str) -> str:
        """Adds an account with no privileges, and returns its password."""
        if (name,) not in self.execute("SELECT rolname FROM pg_roles"):
            self.execute(f"CREATE ROLE {quote_name(name)} LOGIN")
        return self._running.instance.accounts.add(name)

    def temporary_login(self) -> TemporaryLogin:
        """STS credentials that act as the sandbox's owner."""
        return self._running.instance.accounts.add_temporary()

    def revoke(self, username: str) -> None:
        """Refuses further logins of an account. Its open connections stay."""
        self._running.instance.accounts.remove(username)

    # Data.

    def execute(self, sql: str, database: str = DATABASE) -> list[tuple[str | None, ...]]:
        """Runs Hologres SQL and returns the rows as text. Faults and the record pass it by."""
        return self._run(self._running.instance.execute(sql, database))

    def expire_binlog(
        self, table: str, before: datetime | None = None, database: str = DATABASE
    ) -> None:
        """Discards a table's records older than `before` (default: all), as its TTL would."""
        moment = (before or datetime.now(UTC)).astimezone(UTC)
        self._run(self._running.instance.expire_binlog(table, moment, database))

    # Switches, faults and the record.

    @property
    def switches(self) -> Switches:
        return self._switches

    @property
    def faults(self) -> Faults:
        return self._faults

    @property
    def connections(self) -> list[Connection]:
        """The latest attempts to log in, oldest first, refused ones included."""
        return list(self._running.instance.journal.connections)

    @property
    def statements(self) -> list[Statement]:
        """The latest statements of all clients, oldest first, refused ones included."""
        return list(self._running.instance.journal.statements)

    def clear_record(self) -> None:
        self._running.instance.journal.clear()

    def cut_connections(self, where: Callable[[Connection], bool] = lambda _: True) -> int:
        """Drops open connections without a word, and returns how many."""
        return self._run(self._running.gateway.cut(where))

    def reset(self) -> None:
        """Empties the default database, and resets connections, faults, switches and record."""
        if self._odps:
            self._odps.reset()
        self.cut_connections()
        self._faults.clear()
        self._switches.copy_from(self._first_switches)
        self._run(storage.recreate_database(self._running.instance.socket))
        self.clear_record()

    @property
    def _running(self) -> _Servers:
        if self._servers is None:
            raise RuntimeError("the sandbox is not running: use it inside a `with` block")
        return self._servers

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return _run_on(self._running.loop, work)


def _run_on(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, loop).result()


async def _cancel_other_tasks() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)


@contextmanager
def _background_loop() -> Iterator[asyncio.AbstractEventLoop]:
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="tailrace-sandbox", daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        _run_on(loop, _cancel_other_tasks())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
