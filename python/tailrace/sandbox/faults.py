"""What the stand-ins' faults are made of. Tests arm them; the servers' threads fire them."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, Self, TypeVar

Damage = Callable[[bytes], bytes]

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
        """The server's side: waits for the release, or until the client cancels."""
        released: asyncio.Future[Any] = asyncio.wrap_future(self._released)
        interrupted = asyncio.ensure_future(cancel_request.wait())
        self._reached.set()
        try:
            await asyncio.wait([released, interrupted], return_when=asyncio.FIRST_COMPLETED)
        finally:
            released.cancel()
            interrupted.cancel()


class Triggers(Generic[Subject, Effect]):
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
