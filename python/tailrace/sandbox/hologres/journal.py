"""A record of what clients sent, for tests to assert on."""

from collections import deque
from dataclasses import dataclass
from typing import Literal

Route = Literal["gateway", "frontend", "fixed_frontend"]

_KEPT = 20_000  # A sandbox may run for days.


@dataclass(eq=False)
class Connection:
    """One attempt to log in."""

    parameters: dict[str, str]
    """The start-up parameters, as sent."""
    route: Route
    """The port that the client dialled: the endpoint, or that of a direct connection."""
    tls: bool
    fixed: bool
    replication: bool
    open: bool = True


@dataclass(frozen=True)
class Statement:
    """One query, or one execution of a prepared statement, as the client wrote it."""

    text: str
    connection: Connection


class Journal:
    def __init__(self) -> None:
        self.connections: deque[Connection] = deque(maxlen=_KEPT)
        self.statements: deque[Statement] = deque(maxlen=_KEPT)

    def clear(self) -> None:
        self.connections.clear()
        self.statements.clear()
