"""What a test can change about the stand-in: its limits, and behaviour that is undocumented."""

from dataclasses import dataclass, fields
from typing import Literal

from tailrace.sandbox._choices import check_choice


@dataclass(slots=True)
class Switches:
    """Each may be assigned while the sandbox runs. The limits are the service's; None lifts one."""

    download_sessions: int | None = 200
    """Per table in five minutes."""

    upload_sessions: int | None = 500
    """Per table in five minutes."""

    blocks: int | None = 500
    """Per table in five minutes."""

    commits: int | None = 75
    """Per table in 15 seconds."""

    slots: int | None = None
    """The most tunnel requests at a time."""

    bytes_per_second: int | None = None
    """For each request's body and each answer's. The service allows 10,000,000."""

    idle_timeout: float | None = 120
    """Seconds after which a connection that neither sends nor takes anything is closed."""

    max_field_size: int = 8 << 20
    """The most bytes in an uploaded STRING or BINARY."""

    page_size: int = 1000
    """The most partitions in one answer."""

    pending_polls: int = 0
    """How many answers say that a session is not ready yet, or an upsert not yet committed."""

    signatures: Literal["both", "v2", "v4"] = "both"
    """Which the metadata service accepts. The tunnel always takes V2."""

    stream_slots: int = 2
    """The slots of a stream upload that asks for no number."""

    hasher: Literal["default", "legacy"] = "default"
    """The hash that upsert sessions ask for."""

    delta_downloads: bool = True
    """Whether a Delta table can be read without the Storage API."""

    exact_filters: bool = True
    """Whether the Storage API applies a predicate, or checks it and then returns every row."""

    def reset(self) -> None:
        for field in fields(self):
            setattr(self, field.name, field.default)

    def __setattr__(self, name: str, value: object) -> None:
        check_choice(Switches, name, value)
        object.__setattr__(self, name, value)
