"""What a sync keeps beside its checkpoints: the tables that its first run found."""

import json
import os
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from pathlib import Path

from tailrace._locking import exclusively
from tailrace.errors import ContinuityError

_FILE = "sync.json"
_VERSION = 1


@dataclass(frozen=True)
class Pair:
    source: str
    """The table's name as it was given. The checkpoints know the rest."""
    target: str
    """The table's identity, or a folder."""
    columns: list[str]


def locked(folder: Path) -> AbstractContextManager[None]:
    """The engine's own lock comes too late for what is done to the targets before the job."""
    return exclusively(folder, f"A sync is running with the state {folder}. Stop it first.")


def load(folder: Path) -> list[Pair] | None:
    """None before a first run has started."""
    file = folder / _FILE
    if not exists(folder):
        if has_checkpoints(folder):
            raise ContinuityError(f"{folder} holds another job's checkpoints. Name a new folder.")
        return None
    try:
        stored = json.loads(file.read_text())
        if stored["version"] != _VERSION:
            raise ContinuityError(f"{file} was written by a later tailrace. Upgrade this one.")
        return [Pair(**pair) for pair in stored["tables"]]
    except (KeyError, TypeError, ValueError):
        raise ContinuityError(f"{file} is damaged. Run tailrace retire, and start again.") from None


def exists(folder: Path) -> bool:
    return (folder / _FILE).exists()


def has_checkpoints(folder: Path) -> bool:
    return any(folder.glob("job-*"))


def save(folder: Path, pairs: list[Pair]) -> None:
    staged = folder / f".{_FILE}"
    with staged.open("w") as file:
        json.dump({"version": _VERSION, "tables": list(map(asdict, pairs))}, file)
        file.flush()
        os.fsync(file.fileno())
    staged.replace(folder / _FILE)  # The first checkpoint syncs the folder.


def forget(folder: Path) -> None:
    (folder / _FILE).unlink(missing_ok=True)
