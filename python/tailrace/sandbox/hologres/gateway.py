"""Accepts connections, logs clients in, and hands each to a session or a binlog stream."""

import asyncio
import secrets
import ssl
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import get_args

from tailrace.errors import SetupError
from tailrace.sandbox.hologres import wire
from tailrace.sandbox.hologres.backend import connected
from tailrace.sandbox.hologres.client import Client
from tailrace.sandbox.hologres.instance import Instance
from tailrace.sandbox.hologres.journal import Connection, Route
from tailrace.sandbox.hologres.session import Session
from tailrace.sandbox.hologres.settings import SERVER_VERSION
from tailrace.sandbox.hologres.startup import Startup, interpret, invalid_option, read_parameters
from tailrace.sandbox.hologres.stream import Replication
from tailrace.sandbox.hologres.switches import Feature
from tailrace.sandbox.hologres.wire import Channel, Message, ServerError

HOST = "127.0.0.1"

_CANCEL_REQUEST, _TLS_REQUEST, _GSS_REQUEST = 80877102, 80877103, 80877104
_LARGEST_STARTUP = 10_000
_LOGIN_SECONDS = 60


class Gateway:
    """Listens on the endpoint, and on the two ports that direct connections use."""

    def __init__(self, instance: Instance, tls: ssl.SSLContext | None) -> None:
        self._instance = instance
        self._tls = tls
        self._listeners: list[asyncio.Server] = []
        self._tasks: dict[Channel, asyncio.Task[None]] = {}
        self._connections: dict[Channel, Connection] = {}
        self._by_cancel_key: dict[bytes, Client] = {}

    async def listen(self, port: int) -> int:
        for route in get_args(Route):
            wanted = port if route == "gateway" else 0
            try:
                accept = partial(self._accept, route)
                listener = await asyncio.start_server(accept, HOST, wanted, backlog=2048)
            except OSError as error:
                raise SetupError(f"cannot listen on {HOST}:{wanted}: {error.strerror}") from None
            self._listeners.append(listener)
            self._instance.ports[route] = listener.sockets[0].getsockname()[1]
        return self._instance.ports["gateway"]

    async def cut(self, where: Callable[[Connection], bool]) -> int:
        chosen = [channel for channel, seen in self._connections.items() if where(seen)]
        await self._drop(chosen)
        return len(chosen)

    async def close(self) -> None:
        for listener in self._listeners:
            listener.close()
        await self._drop(list(self._tasks))

    async def _drop(self, channels: list[Channel]) -> None:
        tasks = [self._tasks[channel] for channel in channels]
        for channel, task in zip(channels, tasks, strict=True):
            channel.abort()
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _accept(
        self, route: Route, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        channel = Channel(reader, writer)
        if route != "gateway" and not self._instance.switches.direct_connections:
            channel.abort()
            return
        self._tasks[channel] = task = asyncio.create_task(self._serve(channel, route))
        task.add_done_callback(lambda _: self._tasks.pop(channel))

    async def _serve(self, channel: Channel, route: Route) -> None:
        try:
            with suppress(OSError, asyncio.IncompleteReadError):  # The peer is gone.
                try:
                    await self._converse(channel, route)
                except ServerError as error:
                    channel.send(error.response("FATAL"))
                finally:
                    await channel.flush()
        finally:
            channel.close()
            if connection := self._connections.pop(channel, None):
                connection.open = False

    async def _converse(self, channel: Channel, route: Route) -> None:
        async with asyncio.timeout(_LOGIN_SECONDS):
            parameters = await self._negotiate(channel)
            if parameters is None:
                return
            startup = interpret(parameters)
            connection = Connection(
                parameters,
                route,
                tls=channel.writer.get_extra_info("ssl_object") is not None,
                fixed=startup.fixed or route == "fixed_frontend",
                replication=startup.replication,
            )
            self._connections[channel] = connection
            self._instance.journal.connections.append(connection)
            role = await self._authenticate(channel, startup)
        client = Client(self._instance, channel, connection, role, startup.database)
        settings = startup.stored_settings()  # Checked for binlog connections too.
        self._admit(client, startup)
        if connection.replication:
            await self._serve_replication(client)
        else:
            await self._serve_sql(client, startup, settings)

    async def _negotiate(self, channel: Channel) -> dict[str, str] | None:
        """Answers requests for encryption, and returns the start-up parameters if any follow."""
        while True:
            size, code = struct.unpack("!ii", await channel.reader.readexactly(8))
            if not 8 <= size <= _LARGEST_STARTUP:
                raise ServerError("08P01", "invalid length of startup packet")
            packet = await channel.reader.readexactly(size - 8)
            if code == wire.PROTOCOL:
                return read_parameters(packet)
            if code == _CANCEL_REQUEST:
                await self._cancel(packet)
                return None
            if code == _TLS_REQUEST and self._tls:
                channel.writer.write(b"S")
                await channel.writer.start_tls(self._tls)
            elif code in (_TLS_REQUEST, _GSS_REQUEST):
                channel.writer.write(b"N")
            else:
                version = f"{code >> 16}.{code & 0xFFFF}"
                raise wire.unsupported(f"unsupported frontend protocol {version}")

    async def _authenticate(self, channel: Channel, startup: Startup) -> str:
        salt = secrets.token_bytes(4)
        channel.send(Message(b"R", struct.pack("!i", 5) + salt))
        await channel.flush()
        answer = (await channel.receive()).body
        return self._instance.accounts.authenticate(startup.user, startup.token, salt, answer)

    def _admit(self, client: Client, startup: Startup) -> None:
        connection, switches = client.connection, self._instance.switches
        self._instance.faults.on_login(connection)
        if connection.fixed and not client.engine.has(Feature.FIXED_CONNECTIONS):
            raise invalid_option("type=fixed")
        if (group := startup.compute_group) is not None:
            if connection.route != "gateway":  # Only the gateway knows of compute groups.
                raise ServerError("3D000", f'database "{startup.database}@{group}" does not exist')
            if group not in switches.compute_groups:
                raise ServerError("3D000", f'warehouse "{group}" does not exist')
        if _is_wal_sender(connection) and switches.max_wal_senders is not None:
            senders = sum(map(_is_wal_sender, self._connections.values()))
            if senders > switches.max_wal_senders:
                raise ServerError("53300", "sorry, too many wal senders already")

    async def _serve_sql(self, client: Client, startup: Startup, settings: dict[str, str]) -> None:
        own = self._instance.session_parameters(client.role, client.database, client.engine)
        async with connected(self._instance.socket, settings | own) as backend:
            with self._welcomed(client, backend.greeting):
                await Session(client, backend, startup).run()

    async def _serve_replication(self, client: Client) -> None:
        async with self._instance.binlogs.open(client.database) as binlog:
            status = [message for message in binlog.greeting if message.kind == b"S"]
            with self._welcomed(client, [*status, Message(b"K", secrets.token_bytes(8))]):
                await Replication(client, binlog).run()

    @contextmanager
    def _welcomed(self, client: Client, greeting: list[Message]) -> Iterator[None]:
        """Completes the login, and routes cancel requests to the client while it lasts."""
        client.channel.send(Message(b"R", struct.pack("!i", 0)))
        for message in greeting:
            if message.kind == b"S" and message.body.startswith(b"server_version\0"):
                client.channel.send(wire.parameter_status("server_version", SERVER_VERSION))
            elif not client.withholds(message):
                client.channel.send(message)
        client.channel.send(wire.READY)
        key = next(message.body for message in greeting if message.kind == b"K")
        self._by_cancel_key[key] = client
        try:
            yield
        finally:
            del self._by_cancel_key[key]

    async def _cancel(self, key: bytes) -> None:
        if (client := self._by_cancel_key.get(key)) is None:
            return
        client.cancel_request.set()
        if not client.connection.replication:
            reader, writer = await asyncio.open_unix_connection(self._instance.socket)
            try:
                writer.write(struct.pack("!ii", 8 + len(key), _CANCEL_REQUEST) + key)
                await reader.read()  # PostgreSQL hangs up once it has passed the request on.
            finally:
                writer.close()


def _is_wal_sender(connection: Connection) -> bool:
    return connection.replication and not connection.fixed
