"""A client that has logged in."""

import asyncio

from tailrace.sandbox.faults import Hold
from tailrace.sandbox.hologres.instance import Instance
from tailrace.sandbox.hologres.journal import Connection, Statement
from tailrace.sandbox.hologres.wire import Channel, Message


class Client:
    def __init__(
        self, instance: Instance, channel: Channel, connection: Connection, role: str, database: str
    ) -> None:
        self.instance = instance
        self.channel = channel
        self.connection = connection
        self.role = role
        self.database = database
        self.engine = instance.switches.engine
        self.cancel_request = asyncio.Event()

    def record(self, text: str) -> None:
        self.instance.journal.statements.append(Statement(text, self.connection))

    async def begin(self, text: str) -> Hold | None:
        """Records a statement and fires its faults. Returns the hold that its reply must pass."""
        self.record(text)
        self.cancel_request.clear()
        return await self.instance.faults.on_statement(text, self.cancel_request)

    def withholds(self, message: Message) -> bool:
        """A fixed front end never reports the time zone."""
        is_zone = message.kind == b"S" and message.body.startswith(b"TimeZone\0")
        return is_zone and self.connection.fixed
