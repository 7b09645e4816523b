"""Runs a client's SQL on its own PostgreSQL backend, translating on the way."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import NamedTuple

from tailrace.sandbox.hologres import fixed_plan, wire
from tailrace.sandbox.hologres.arrow import ArrowExport
from tailrace.sandbox.hologres.backend import Backend
from tailrace.sandbox.hologres.binlog import Binlog
from tailrace.sandbox.hologres.catalogue import describe
from tailrace.sandbox.hologres.client import Client
from tailrace.sandbox.hologres.dialect import NO_OPERATION, Command, Dialect, first_rows
from tailrace.sandbox.hologres.loader import Loader
from tailrace.sandbox.hologres.relay import OWN, Relay, Translate, own_statement
from tailrace.sandbox.hologres.settings import FIXED_SCANS, SCAN_LIMIT, TARGET_SHARDS
from tailrace.sandbox.hologres.startup import Startup
from tailrace.sandbox.hologres.wire import Message, ServerError

_NONSENSE = "refused by the sandbox"  # Neither valid SQL nor the name of a portal.


class _Statement(NamedTuple):
    text: str
    commands: list[Command]
    name: str | None = None
    """That of a prepared statement."""
    arguments: bytes = bytes(6)
    """The formats and values that it was bound with."""


class Session:
    def __init__(self, client: Client, backend: Backend, startup: Startup) -> None:
        self._client = client
        self._relay = Relay(client, backend)
        self._dialect = Dialect(
            client.engine,
            fixed=client.connection.fixed,
            # The Java client probes the fixed port without `type=fixed`, and in a transaction.
            may_begin=not startup.fixed,
            targets_shards=bool(startup.settings.get(TARGET_SHARDS)),
            fixed_scans=startup.settings.get(FIXED_SCANS) in ("on", "true"),
        )
        self._prepared: dict[str, _Statement] = {}
        self._portals: dict[str, _Statement] = {}
        self._binlog: Binlog | None = None
        self._resources = AsyncExitStack()

    async def run(self) -> None:
        await self._client.channel.flush()
        async with self._resources:
            await wire.until_first(self._carry_requests(), self._relay.carry_replies())

    async def _carry_requests(self) -> None:
        channel = self._client.channel
        while (request := await channel.receive()).kind != b"X":
            match request.kind:
                case b"Q":
                    await self._query(request)
                case b"P":
                    await self._parse(request)
                case b"B":
                    self._bind(request)
                case b"E":
                    await self._execute(request)
                case b"C" if request.body.startswith(b"S"):
                    self._prepared.pop(wire.decode(request.body[1:-1]), None)
                    self._relay.send(request)
                case _:
                    self._relay.send(request)
            if not channel.has_more:
                await self._relay.flush()
        await self._relay.flush()

    async def _query(self, request: Message) -> None:
        (text,), _ = wire.split_strings(request.body, 1)
        try:
            await self._begin(text)
            commands = self._dialect.translate(text, simple=True)
            commands = await self._prepare_for(_Statement(text, commands)) or commands
        except ServerError as error:
            self._refuse(wire.query(_NONSENSE), error)
            return
        if any(command.export or command.tag for command in commands):
            for command in commands:
                self._run_alone(command)
            self._relay.send(wire.SYNC)
        else:
            self._relay.send(wire.query(";".join(command.sql for command in commands)))

    async def _parse(self, request: Message) -> None:
        (name, text), parameter_types = wire.split_strings(request.body, 2)
        try:
            commands = self._dialect.translate(text)
            for command in commands:
                await self._plan(command, parameter_types)
        except ServerError as error:
            self._client.record(text)
            self._refuse(wire.parse(name, _NONSENSE), error)
            return
        self._prepared[name] = _Statement(text, commands or [Command("")], name)
        translated = ";".join(command.sql for command in commands)
        self._relay.send(wire.parse(name, translated, parameter_types))

    async def _plan(self, command: Command, types: bytes) -> None:
        if (sql := command.to_plan) is None:
            return
        is_fixed = self._dialect.fixed
        try:
            table = await describe(self._relay, fixed_plan.table_name(sql), missing_ok=not is_fixed)
            plan = fixed_plan.check(sql, table, self._client.engine)
        except fixed_plan.NoFixedPlanError:
            if not is_fixed:
                return
            # PostgreSQL's own objections, such as an unknown column, come first.
            await self._relay.ask(*own_statement(command.sql, types))
            raise
        if plan == "prefix scan":
            if not (limit := await self._relay.setting(SCAN_LIMIT)).isdecimal():
                raise ServerError("22023", f'{SCAN_LIMIT} is a number of bytes, not "{limit}"')
            command.scan_limit = int(limit)

    def _bind(self, request: Message) -> None:
        (portal, name), arguments = wire.split_strings(request.body, 2)
        self._portals.pop(portal, None)
        if statement := self._prepared.get(name):
            self._portals[portal] = statement._replace(arguments=arguments)
        self._relay.send(request)

    async def _execute(self, request: Message) -> None:
        (portal,), _ = wire.split_strings(request.body, 1)
        if (statement := self._portals.pop(portal, None)) is None:  # It fetches a further page.
            self._relay.send(request)
            return
        try:
            await self._begin(statement.text)
            substitutes = await self._prepare_for(statement)
        except ServerError as error:
            self._refuse(wire.execute(_NONSENSE), error)
            return
        command = (substitutes or statement.commands)[0]
        if substitutes or command.export:
            self._run_alone(command)
        elif command.scan_limit is not None:
            self._relay.send(request, fixed_plan.limit_scan(command.scan_limit))
        else:
            self._relay.send(request, partial(_retag, command.tag) if command.tag else None)

    async def _begin(self, text: str) -> None:
        if hold := await self._client.begin(text):
            self._relay.reply_hold = hold
        if self._client.instance.faults.cuts_reply(text):
            await self._relay.cut_next_reply()

    async def _prepare_for(self, statement: _Statement) -> list[Command] | None:
        """Does the proxy's share of a statement. If that was all of it, returns what answers it."""
        await self._publish_for(statement.commands)
        if len(statement.commands) != 1:
            return None
        (command,) = statement.commands
        load, faults = command.load, self._client.instance.faults
        is_atomic = not (command.is_insert or (load and load.streams))
        failure = None if is_atomic else faults.on_write(statement.text)
        if load:
            count = await Loader(self._client, self._relay, load, failure).run()
            return None if count is None else [Command(NO_OPERATION, tag=f"COPY {count}")]
        if failure:
            await self._insert_first(failure.rows, statement)
            raise failure.error()
        return None

    async def _insert_first(self, rows: int, statement: _Statement) -> None:
        types = b"\0\0"
        if statement.name is not None:  # The shortened statement may not reveal them all.
            replies = await self._relay.ask(Message(b"D", b"S" + wire.strings(statement.name)))
            types = next(reply.body for reply in replies if reply.kind == b"t")
        bind = Message(b"B", wire.strings(OWN, OWN) + statement.arguments)
        requests = own_statement(first_rows(statement.commands[0].sql, rows), types)
        await self._relay.ask(*requests, bind, wire.execute(OWN), wire.SYNC)

    async def _publish_for(self, commands: Sequence[Command]) -> None:
        """Lets a query of the binlog see every change committed so far."""
        if not any(command.reads_binlog for command in commands):
            return
        if self._binlog is None:
            opening = self._client.instance.binlogs.open(self._client.database)
            self._binlog = await self._resources.enter_async_context(opening)
        await self._binlog.publish()

    def _run_alone(self, command: Command) -> None:
        """Runs a command so that its replies can be told apart from those of its neighbours."""
        translate: Translate = partial(_retag, command.tag)
        sql = command.sql
        if export := command.export:
            instance = self._client.instance
            translate = ArrowExport(instance.switches, instance.faults, export.compressed).translate
            sql = export.query
        for request in (*own_statement(sql), wire.bind(OWN, binary=export is not None)):
            self._relay.send(request, _hide_acknowledgement)
        self._relay.send(Message(b"D", b"P" + wire.strings(OWN)), translate)
        self._relay.send(wire.execute(OWN), translate)

    def _refuse(self, doomed: Message, error: ServerError) -> None:
        """Has PostgreSQL fail too, so that the transaction and the pipeline end as they should."""
        self._relay.send(doomed, lambda reply: [error.response() if reply.kind == b"E" else reply])


def _hide_acknowledgement(reply: Message) -> Sequence[Message]:
    return [] if reply.kind in b"123" else [reply]


def _retag(tag: str | None, reply: Message) -> Sequence[Message]:
    if reply.kind == b"n":  # Describes a statement with no rows; a simple query says nothing.
        return []
    return [wire.command_complete(tag) if tag and reply.kind == b"C" else reply]
