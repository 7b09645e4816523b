"""What all requests share: tables, sessions, the clock and the limits."""

import secrets
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tailrace.sandbox.maxcompute.accounts import OWNER, Accounts
from tailrace.sandbox.maxcompute.datatypes import Column
from tailrace.sandbox.maxcompute.folder import ProjectFolder
from tailrace.sandbox.maxcompute.messages import REST, Request, ServiceError
from tailrace.sandbox.maxcompute.switches import Switches
from tailrace.sandbox.maxcompute.tables import Partition, Table, Values

PROJECT = "sandbox"
SHARED_QUOTA = "pay-as-you-go"
DAY = 24 * 3600

_WINDOWS = {"download_sessions": 300, "upload_sessions": 300, "blocks": 300, "commits": 15}


@dataclass(eq=False, kw_only=True)
class Session:
    table: Table
    partition: Values | None = None
    """If it has one, every request must name it."""
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    expires: float = 0
    pending: int = 0
    columns: list[Column] = field(init=False)

    def __post_init__(self) -> None:
        self.columns = self.table.columns

    def poll(self) -> bool:
        """Whether this answer says that the wait is over."""
        self.pending -= 1
        return self.pending < 0

    def schema(self, *extra: Column) -> dict[str, Any]:
        def describe(columns: list[Column], first_id: int) -> list[dict[str, Any]]:
            return [
                {"name": name, "type": str(kind), "comment": "", "nullable": null, "column_id": id_}
                for id_, (name, kind, null) in enumerate(columns, first_id)
            ]

        columns = describe([*self.columns, *extra], 1)
        return {"columns": columns, "partitionKeys": describe(self.table.levels, len(columns) + 1)}

    def require_unchanged(self, snapshot: dict[Values, Partition]) -> None:
        if any(self.table.partitions.get(values) is not snapshot[values] for values in snapshot):
            raise ServiceError(
                "TableModified", "The table has been modified since the download was initiated."
            )


S = TypeVar("S", bound=Session)


class Project:
    def __init__(self) -> None:
        self.switches = Switches()
        self.accounts = Accounts(self.switches)
        self.lock = threading.RLock()
        self.tables: dict[str, Table] = {}
        self.tunnels: dict[str, str] = {}
        """The address for each quota. That of no quota is under the empty name."""
        self.instances: dict[str, tuple[str, str]] = {}
        """By id, the name of its task, and why that failed or else nothing."""
        self.folder: ProjectFolder | None = None
        self.clock_offset = 0.0
        self._sessions: dict[str, Session] = {}
        self._events: defaultdict[tuple[str, str], deque[float]] = defaultdict(deque)

    @contextmanager
    def changing(self) -> Iterator[None]:
        with self.lock:
            yield
            if self.folder:
                self.folder.save(self.accounts.keys[OWNER].secret, self.tables.values())

    def clear(self) -> None:
        with self.changing():
            for collection in (self.tables, self.instances, self._sessions, self._events):
                collection.clear()

    def now(self) -> float:
        return time.time() + self.clock_offset

    def table(self, request: Request) -> Table:
        if table := self.tables.get(request.table):
            return table
        code = "NoSuchObject" if request.service == REST else "NoSuchTable"
        raise ServiceError(code, f"Table not found - '{PROJECT}.{request.table}'.")

    def partition(self, request: Request, *, create: bool = False) -> tuple[Table, Values]:
        """The table and the existing partition that a request names."""
        table = self.table(request)
        values = parse_partition(table, request.partition)
        if create and values not in table.partitions:
            with self.changing():
                table.partitions.setdefault(values, Partition())
        if values not in table.partitions:
            code = "NoSuchObject" if request.service == REST else "NoSuchPartition"
            raise ServiceError(code, "The specified partition does not exist.")
        return table, values

    def count(self, limit: str, table: Table) -> None:
        """Counts an event against the switch of that name."""
        most, window = getattr(self.switches, limit), _WINDOWS[limit]
        with self.lock:
            times = self._events[limit, table.name]
            while times and times[0] <= self.now() - window:
                times.popleft()
            if most is not None and len(times) >= most:
                what = limit.replace("_", " ")
                raise ServiceError("FlowExceeded", f"Over {most} {what} in {window} seconds.")
            times.append(self.now())

    def open(self, session: S, *, lifetime: float = DAY) -> S:
        session.expires = self.now() + lifetime
        session.pending = self.switches.pending_polls
        with self.lock:  # An expired session is still recognised for a day.
            for old in [old for old in self._sessions.values() if old.expires < self.now() - DAY]:
                del self._sessions[old.id]
            self._sessions[session.id] = session
        return session

    def session(self, request: Request, kind: type[S], session_id: str, missing: str) -> S:
        session = self._sessions.get(session_id)
        if not isinstance(session, kind) or session.table.name != request.table:
            raise ServiceError(missing, "The specified session does not exist.")
        if session.partition and session.partition != parse_partition(
            session.table, request.partition
        ):
            raise ServiceError("InvalidPartitionSpec", "The session is of another partition.")
        return session

    def has_expired(self, session: Session) -> bool:
        return self.now() >= session.expires


def parse_partition(table: Table, spec: str, *, complete: bool = True) -> Values:
    try:
        return table.parse_partition(spec, complete=complete)
    except ValueError as error:
        code = "InvalidPartitionSpec" if spec else "MissingPartitionSpec"
        raise ServiceError(code, str(error)) from None


def require_status(status: str, *allowed: str) -> None:
    if status not in allowed:
        raise ServiceError("StatusConflict", f"The session is {status}.")


def require_managed(table: Table) -> None:
    if table.kind != "MANAGED_TABLE":
        raise ServiceError("MethodNotAllowed", f"The tunnel does not serve a {table.kind}.")
