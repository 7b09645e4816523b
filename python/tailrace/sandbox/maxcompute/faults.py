"""Failures on demand. Tests arm them on their own thread; the server fires them on its threads."""

import asyncio
import fnmatch
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypedDict, Unpack

from tailrace.sandbox.faults import Damage, Fault, Hold, Triggers
from tailrace.sandbox.maxcompute.messages import OPERATIONS, Request, ServiceError


class When(TypedDict, total=False):
    times: int | None
    skip: int
    table: str
    where: Callable[[Request], object]


@dataclass(frozen=True)
class Effect:
    """What happens to one request."""

    error: ServiceError | None = None
    after: bool = False
    """Whether the request takes effect before the error or the hold."""
    damage_request: Damage | None = None
    damage_answer: Damage | None = None
    offset: int | None = None
    """The byte of the answer's body at which the hold or the break comes."""
    breaks: bool = False
    resets: bool = False
    hold: Hold | None = None

    def interrupt(self) -> None:
        if self.hold:
            asyncio.run(self.hold.detain(asyncio.Event()))
        if self.error:
            raise self.error
        if self.breaks:
            raise ConnectionResetError if self.resets else ConnectionAbortedError


class Faults:
    """Each fault lets `skip` matches pass and then fires `times` times (None: until disarmed).

    An operation is one of OPERATIONS, or a pattern such as "download.*". `table` and `where`, a
    function of the Request, narrow the match. Only the oldest fault that matches fires.
    """

    def __init__(self) -> None:
        self._triggers: Triggers[Request, Effect] = Triggers()
        self._lock = threading.Lock()

    def fail(
        self,
        operation: str,
        code: str,
        message: str = "Injected by the sandbox.",
        *,
        status: int | None = None,
        after: bool = False,
        **when: Unpack[When],
    ) -> Fault:
        """Answers with an error instead of acting or, with `after`, having acted."""
        error = ServiceError(code, message, status=status)
        return self._arm(operation, Effect(error, after), when)

    def throttle(
        self, operation: str, *, retry_after: int | None = None, **when: Unpack[When]
    ) -> Fault:
        headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
        error = ServiceError("FlowExceeded", "Your flow quota is exceeded.", headers=headers)
        return self._arm(operation, Effect(error), when)

    def cut(
        self,
        operation: str,
        offset: int | None = None,
        *,
        after: bool = False,
        **when: Unpack[When],
    ) -> Fault:
        """Closes the connection at an offset in the answer's body, or else with no answer."""
        return self._arm(operation, Effect(after=after, offset=offset, breaks=True), when)

    def reset(
        self,
        operation: str,
        offset: int | None = None,
        *,
        after: bool = False,
        **when: Unpack[When],
    ) -> Fault:
        """As `cut`, with a TCP reset."""
        effect = Effect(after=after, offset=offset, breaks=True, resets=True)
        return self._arm(operation, effect, when)

    def hold(
        self,
        operation: str,
        offset: int | None = None,
        *,
        after: bool = False,
        **when: Unpack[When],
    ) -> Hold:
        """Keeps a request, or its answer from an offset on, waiting until the hold is released."""
        fault = _fault(when)
        hold = Hold(fault, reply=after)
        effect = Effect(after=after, offset=offset, hold=hold)
        self._triggers.arm(fault, _matcher(operation, when), effect)
        return hold

    def damage(self, operation: str, damage: Damage, **when: Unpack[When]) -> Fault:
        """Changes the answer's body, after compression. The HTTP around it stays valid."""
        return self._arm(operation, Effect(damage_answer=damage), when)

    def damage_upload(self, operation: str, damage: Damage, **when: Unpack[When]) -> Fault:
        """Changes the request's body as it arrives."""
        return self._arm(operation, Effect(damage_request=damage), when)

    def clear(self) -> None:
        for _, _, effect in self._triggers.armed:
            if effect.hold:
                effect.hold.release()
        self._triggers.armed.clear()

    def on_request(self, request: Request) -> Effect:
        """The server's side."""
        with self._lock:
            effect = self._triggers.fire(request)
        request.faulted = effect is not None
        return effect or Effect()

    def _arm(self, operation: str, effect: Effect, when: When) -> Fault:
        return self._triggers.arm(_fault(when), _matcher(operation, when), effect)


def _fault(when: When) -> Fault:
    if unknown := when.keys() - When.__optional_keys__:
        raise TypeError(f"a fault takes times, skip, table and where, not {min(unknown)}")
    return Fault(when.get("times", 1), when.get("skip", 0))


def _matcher(pattern: str, when: When) -> Callable[[Request], object]:
    operations = fnmatch.filter(OPERATIONS, pattern)
    if not operations:
        raise ValueError(f"{pattern!r} matches none of the operations: {', '.join(OPERATIONS)}")
    where = when.get("where", lambda _: True)
    return lambda request: (
        request.operation in operations
        and when.get("table", request.table) == request.table
        and where(request)
    )
