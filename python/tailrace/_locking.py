"""Keeping other processes out of a folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tailrace.errors import SetupError


@contextmanager
def exclusively(folder: Path, refusal: str) -> Iterator[None]:
    """Raises `refusal` if another holds the folder. A process that is killed lets go of it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(refusal) from None
        yield
    finally:
        os.close(descriptor)
