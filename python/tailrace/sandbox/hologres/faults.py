"""Failures on demand. Tests arm them on their own thread; the servers fire them on theirs."""

import asyncio
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, Literal, NamedTuple, Self, TypeVar

from tailrace.sandbox.hologres.journal import Connection
from tailrace.sandbox.hologres.wire import ServerError, cancelled

Damage = Callable[[bytes], bytes]
Payload = Literal["binlog", "arrow"]

Subject = TypeVar("Subject")
Effect = TypeVar("Effect")


def truncated(by: int = 1) -> Damage:
    """Drops the last bytes of a payload."""
    return lambda payload: payload[: max(len(payload) - by, 0)]


def flipped(offset: int, mask: int = 0xFF) -> Damage:
    """Inverts bits of one byte. The offset wraps around, so -1 is the last byte."""

    def damage(payload: bytes) -> bytes:
        changed = bytearray(payload)
        changed[offset % len(changed)] ^= mask
        return bytes(changed)

    return damage


class Fault:
    """A handle on an armed fault."""

    def __init__(self, times: int | None, skip: int) -> None:
        self.hits = 0
        """How often it has fired."""
        self._times = times
        self._skip = skip

    def disarm(self) -> None:
        self._times = 0

    def _fires(self) -> bool:
        if self._times is not None and self.hits >= self._times:
            return False
        if self._skip > 0:
            self._skip -= 1
            return False
        self.hits += 1
        return True


class Hold:
    """Keeps statements waiting until `release`, or until its `with` block ends."""

    def __init__(self, fault: Fault, *, reply: bool) -> None:
        self.reply = reply
        self._fault = fault
        self._reached = threading.Event()
        self._released: Future[None] = Future()
        self._released.set_running_or_notify_cancel()  # One waiter cannot cancel it for all.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def wait(self, timeout: float = 30) -> None:
        """Returns once a statement is being held."""
        if not self._reached.wait(timeout):
            raise TimeoutError(f"no matching statement arrived within {timeout} seconds")

    def release(self) -> None:
        self._fault.disarm()
        if not self._released.done():
            self._released.set_result(None)

    async def detain(self, cancel_request: asyncio.Event) -> None:
        """The server's side: waits for the release, unless the client cancels first."""
        released: asyncio.Future[Any] = asyncio.wrap_future(self._released)
        interrupted = asyncio.ensure_future(cancel_request.wait())
        self._reached.set()
        try:
            await asyncio.wait([released, interrupted], return_when=asyncio.FIRST_COMPLETED)
        finally:
            released.cancel()
            interrupted.cancel()
        if cancel_request.is_set():
            raise cancelled()


class PartialFailure(NamedTuple):
    rows: int
    sqlstate: str
    message: str

    def error(self) -> ServerError:
        return ServerError(self.sqlstate, self.message)


class _Triggers(Generic[Subject, Effect]):
    """The faults that can fire at one place. The oldest that matches wins."""

    def __init__(self) -> None:
        self.armed: list[tuple[Fault, Callable[[Subject], object], Effect]] = []

    def arm(self, fault: Fault, matches: Callable[[Subject], object], effect: Effect) -> Fault:
        self.armed.append((fault, matches, effect))
        return fault

    def fire(self, subject: Subject) -> Effect | None:
        for fault, matches, effect in tuple(self.armed):
            if matches(subject) and fault._fires():
                return effect
        return None


class Faults:
    """Each fault lets `skip` matches pass and then fires `times` times (None: until disarmed).

    A pattern is a regular expression, searched for in a statement's text without regard to case.
    START_REPLICATION is a statement like any other.
    """

    def __init__(self) -> None:
        self._logins: _Triggers[Connection, tuple[str, str]] = _Triggers()
        self._statements: _Triggers[str, tuple[str, str]] = _Triggers()
        self._writes: _Triggers[str, PartialFailure] = _Triggers()
        self._replies: _Triggers[str, bool] = _Triggers()
        self._holds: _Triggers[str, Hold] = _Triggers()
        self._payloads: _Triggers[Payload, Damage] = _Triggers()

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
            await hold.detain(cancel_request)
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
