"""What all connections to one stand-in share."""

from contextlib import AsyncExitStack
from datetime import datetime
from pathlib import Path

from tailrace.sandbox.hologres.accounts import OWNER, Accounts
from tailrace.sandbox.hologres.backend import connected
from tailrace.sandbox.hologres.binlog import Binlogs
from tailrace.sandbox.hologres.dialect import Dialect
from tailrace.sandbox.hologres.faults import Faults
from tailrace.sandbox.hologres.journal import Journal, Route
from tailrace.sandbox.hologres.switches import Engine, Feature, Switches
from tailrace.sandbox.hologres.wire import decode, unsupported


class Instance:
    def __init__(
        self, socket: Path, accounts: Accounts, switches: Switches, faults: Faults
    ) -> None:
        self.socket = socket
        self.accounts = accounts
        self.switches = switches
        self.faults = faults
        self.journal = Journal()
        self.binlogs = Binlogs(socket)
        self.ports: dict[Route, int] = {}

    def session_parameters(self, role: str, database: str, engine: Engine) -> dict[str, str]:
        """Logs in to PostgreSQL, and tells the functions in `sql/` what only the proxy knows."""
        parameters = {
            "user": role,
            "database": database,
            "sandbox.engine_version": str(engine),
            "sandbox.frontend_port": str(self.ports["frontend"]),
        }
        if engine.has(Feature.FIXED_FRONTEND_PORT):
            parameters["hologres.fixed_frontend_port"] = str(self.ports["fixed_frontend"])
        return parameters

    async def execute(self, sql: str, database: str) -> list[tuple[str | None, ...]]:
        engine = self.switches.engine
        commands = Dialect(engine).translate(sql)
        if any(command.is_copy for command in commands):
            raise unsupported("COPY needs a client of its own, such as psql")
        async with AsyncExitStack() as stack:
            if any(command.reads_binlog for command in commands):
                await (await stack.enter_async_context(self.binlogs.open(database))).publish()
            parameters = self.session_parameters(OWNER, database, engine)
            backend = await stack.enter_async_context(connected(self.socket, parameters))
            rows = await backend.script(";".join(command.sql for command in commands))
        return [tuple(None if value is None else decode(value) for value in row) for row in rows]

    async def expire_binlog(self, table: str, before: datetime, database: str) -> None:
        async with self.binlogs.open(database) as binlog:
            await binlog.expire(table, before)
