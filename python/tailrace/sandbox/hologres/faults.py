"""The failures that Hologres has on demand."""

import asyncio
import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from tailrace.sandbox.faults import Damage, Fault, Hold, Triggers
from tailrace.sandbox.hologres.journal import Connection
from tailrace.sandbox.hologres.wire import ServerError, cancelled

Payload = Literal["binlog", "arrow"]


async def detain(hold: Hold, cancel_request: asyncio.Event) -> None:
    await hold.detain(cancel_request)
    if cancel_request.is_set():
        raise cancelled()


class PartialFailure(NamedTuple):
    rows: int
    sqlstate: str
    message: str

    def error(self) -> ServerError:
        return ServerError(self.sqlstate, self.message)


class Faults:
    """Each fault lets `skip` matches pass and then fires `times` times (None: until disarmed).

    A pattern is a regular expression, searched for in a statement's text without regard to case.
    START_REPLICATION is a statement like any other.
    """

    def __init__(self) -> None:
        self._logins: Triggers[Connection, tuple[str, str]] = Triggers()
        self._statements: Triggers[str, tuple[str, str]] = Triggers()
        self._writes: Triggers[str, PartialFailure] = Triggers()
        self._replies: Triggers[str, bool] = Triggers()
        self._holds: Triggers[str, Hold] = Triggers()
        self._payloads: Triggers[Payload, Damage] = Triggers()

    def fail_logins(
        self,
        sqlstate: str,
        message: str,
        *,
        where: Callable[[Connection], bool] = lambda _: True,
        times: int | None = 1,
        skip: int = 0,
    ) -> Fault:
        return self._logins.arm(Fault(times, skip), where, _error(sqlstate, message))

    def fail_statements(
        self, pattern: str, sqlstate: str, message: str, *, times: int | None = 1, skip: int = 0
    ) -> Fault:
        """Answers with an error instead of running the statement."""
        return self._statements.arm(Fault(times, skip), _search(pattern), _error(sqlstate, message))

    def fail_partway(
        self,
        pattern: str,
        sqlstate: str,
        message: str,
        *,
        rows: int = 1,
        times: int | None = 1,
        skip: int = 0,
    ) -> Fault:
        """An INSERT or a stream COPY writes its first `rows` rows, and then fails."""
        if rows < 1:
            raise ValueError(f"rows must be at least 1, not {rows}: for none, use fail_statements")
        failure = PartialFailure(rows, *_error(sqlstate, message))
        return self._writes.arm(Fault(times, skip), _search(pattern), failure)

    def cut_reply(self, pattern: str, *, times: int | None = 1, skip: int = 0) -> Fault:
        """Drops the connection once a statement has run and committed, instead of answering."""
        return self._replies.arm(Fault(times, skip), _search(pattern), True)

    def hold(
        self, pattern: str, *, reply: bool = False, times: int | None = 1, skip: int = 0
    ) -> Hold:
        """Stops a statement before it runs or, with `reply`, once it has taken its snapshot."""
        fault = Fault(times, skip)
        hold = Hold(fault, reply=reply)
        self._holds.arm(fault, _search(pattern), hold)
        return hold

    def damage(
        self, payload: Payload, damage: Damage, *, times: int | None = 1, skip: int = 0
    ) -> Fault:
        """Changes a payload that has rows, after compression. The framing around it stays valid."""
        if payload not in ("binlog", "arrow"):
            raise ValueError(f"payload must be 'binlog' or 'arrow', not {payload!r}")
        return self._payloads.arm(Fault(times, skip), lambda kind: kind == payload, damage)

    def cut(self, payload: Payload, *, times: int | None = 1, skip: int = 0) -> Fault:
        """Drops the connection instead of sending a payload that has rows."""
        return self.damage(payload, _cut, times=times, skip=skip)

    def clear(self) -> None:
        for _, _, hold in self._holds.armed:
            hold.release()
        for triggers in vars(self).values():
            triggers.armed.clear()

    # The servers' side.

    def on_login(self, connection: Connection) -> None:
        if error := self._logins.fire(connection):
            raise ServerError(*error)

    async def on_statement(self, text: str, cancel_request: asyncio.Event) -> Hold | None:
        """Waits or raises as armed, and returns the hold that the reply must pass, if any."""
        hold = self._holds.fire(text)
        if hold and not hold.reply:
            await detain(hold, cancel_request)
        if error := self._statements.fire(text):
            raise ServerError(*error)
        return hold if hold and hold.reply else None

    def on_write(self, text: str) -> PartialFailure | None:
        return self._writes.fire(text)

    def cuts_reply(self, text: str) -> bool:
        return bool(self._replies.fire(text))

    def on_payload(self, kind: Payload, payload: bytes) -> bytes:
        damage = self._payloads.fire(kind)
        return damage(payload) if damage else payload


def _search(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL).search


def _error(sqlstate: str, message: str) -> tuple[str, str]:
    if not re.fullmatch(r"[0-9A-Z]{5}", sqlstate):
        raise ValueError(f"an SQLSTATE is five digits or capital letters, not {sqlstate!r}")
    return sqlstate, message


def _cut(_: bytes) -> bytes:
    raise ConnectionAbortedError("cut by a fault")
