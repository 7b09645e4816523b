"""What a test can change about the stand-in: its release, and behaviour that is undocumented."""

import re
from dataclasses import dataclass, fields
from enum import Enum
from typing import Literal, NamedTuple, Self

from tailrace.sandbox._choices import check_choice
from tailrace.sandbox.hologres.wire import unsupported

DEFAULT_ENGINE = "4.0"


class Feature(Enum):
    """Each value is a description, and the first release that has the feature."""

    FIXED_CONNECTIONS = "fixed connections", (1, 3, 0)
    STREAM_COPY = "COPY with stream_mode", (1, 3, 17)
    SLOTLESS_BINLOG = "reading the binlog without a slot", (2, 1, 0)
    FIXED_TIMES = "fixed plans for time and timetz", (2, 2, 0)
    BULK_UPSERT = "on_conflict without stream_mode", (2, 2, 26)
    PARTITION_TIME_FORMAT = "time_format", (3, 0, 12)
    FIXED_UNNEST_GET = "fixed plans for IN (SELECT unnest(...))", (3, 0, 16)
    ARROW = "Arrow export", (3, 0, 24)
    FIXED_FRONTEND_PORT = "fixed_frontend_port", (3, 1, 0)
    GENERATED_COLUMNS = "generated columns", (3, 1, 0)
    LOGICAL_PARTITIONS = "logical partitions", (3, 1, 0)
    FIXED_STREAM_COPY = "COPY on fixed connections", (3, 1, 0)
    STREAM_COPY_TO_PARENT = "COPY into a partitioned table", (3, 1, 0)
    PARTIAL_BULK_UPSERT = "on_conflict for some columns without stream_mode", (3, 1, 0)
    FIXED_EXPRESSIONS = "fixed plans for expressions", (3, 2, 0)
    BINLOG_PROJECTION = "binlog projection", (3, 2, 0)
    BINLOG_COMPRESSION = "binlog compression", (3, 2, 0)
    BINLOG_FILTERS = "binlog filters", (4, 0, 0)
    CONSUMER_GROUPS = "consumer groups", (4, 0, 0)
    FIXED_CONNECTION_ID = "hg_fixed_conn_id", (4, 0, 0)
    FIXED_DELETE_EXPRESSIONS = "fixed plans for expressions in a DELETE", (4, 0, 0)
    BINARY_ROW_COPY = "COPY with binaryrow or schema_version", (4, 1, 0)


class Engine(NamedTuple):
    """A Hologres release."""

    major: int
    minor: int
    patch: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """A release without a patch number stands for the last of its line."""
        match = re.fullmatch(r"(\d+)\.(\d+)(?:\.(\d+))?", text)
        if match is None:
            raise ValueError(f"an engine version looks like 3.1 or 3.0.24, not {text!r}")
        return cls(*map(int, match.groups(default="99")))

    def has(self, feature: Feature) -> bool:
        return self >= feature.value[1]

    def lacks(self, feature: Feature) -> str:
        """The sentence that explains a refusal."""
        description, first = feature.value
        return f"Hologres {self} lacks {description}, which came with {Engine(*first)}"

    def require(self, feature: Feature) -> None:
        if not self.has(feature):
            raise unsupported(self.lacks(feature))

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


@dataclass(slots=True)
class Switches:
    """Each may be assigned while the sandbox runs."""

    engine_version: str = DEFAULT_ENGINE
    """Applies to connections opened afterwards."""

    compute_groups: tuple[str, ...] = ("init_warehouse",)
    """What may follow the `@` in a database name."""

    direct_connections: bool = True
    """Whether the front ends' own ports can be reached."""

    max_wal_senders: int | None = None
    """The most binlog connections at a time, not counting fixed ones."""

    upsert_events: Literal["update", "delete_insert"] = "update"
    """Whether an upsert that replaces a row is sent as events 3 and 7, or as 2 and 5."""

    heartbeats: bool = False
    """Whether an idle stream sends records of type 27 rather than empty batches."""

    idle_interval: float | None = 0.2
    """Seconds between the messages of an idle stream. None makes it silent."""

    orphaned_streams: Literal["fail", "idle"] = "fail"
    """What an open stream does once its table is truncated, dropped or no longer logged."""

    arrow_framing: Literal["legacy", "current"] = "legacy"
    """Arrow IPC as it was before 0.15, which the Java client needs, or as it is today."""

    arrow_batch_rows: int = 4096
    """The most rows in one Arrow payload."""

    @property
    def engine(self) -> Engine:
        return Engine.parse(self.engine_version)

    def copy_from(self, other: Self) -> None:
        for field in fields(self):
            setattr(self, field.name, getattr(other, field.name))

    def __setattr__(self, name: str, value: object) -> None:
        check_choice(Switches, name, value)
        if name == "engine_version":
            value = str(value)
            Engine.parse(value)
        object.__setattr__(self, name, value)
