"""The folder in which a sandbox keeps its data between runs."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from tailrace._locking import exclusively
from tailrace.errors import SetupError
from tailrace.sandbox.postgres import server_account

# Raise this with any change to the manifest, or to what the files in hologres/sql install.
FORMAT = 1


class DataFolder:
    """Holds `postgres/`, and a manifest that is written last, once the databases are complete."""

    def __init__(self, path: Path) -> None:
        self.postgres = path / "postgres"
        self._manifest = path / "sandbox.json"

    def saved_password(self) -> str | None:
        """The password of an earlier run, or None if the folder is new."""
        if not self._manifest.exists():
            return None
        with read_manifest(self._manifest, FORMAT) as manifest:
            return str(manifest["password"])

    def save(self, password: str) -> None:
        self._manifest.touch(mode=0o600)
        self._manifest.write_text(json.dumps({"format": FORMAT, "password": password}) + "\n")


@contextmanager
def read_manifest(path: Path, known_format: int) -> Iterator[dict[str, Any]]:
    """A failure to make sense of the manifest inside the block is reported as damage."""
    try:
        manifest = json.loads(path.read_text())
        if manifest["format"] != known_format:
            raise SetupError(
                f"{path.parent} has sandbox format {manifest['format']} and this "
                f"version of tailrace reads format {known_format}: choose a new folder"
            )
        yield manifest
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise SetupError(f"{path} is damaged: choose a new folder") from error


def locked(path: Path) -> AbstractContextManager[None]:
    """Makes a folder if need be, and keeps other sandboxes out of it."""
    path.mkdir(parents=True, exist_ok=True)
    return exclusively(path, f"another sandbox is running in {path}")


@contextmanager
def claimed(path: Path) -> Iterator[DataFolder]:
    """Opens a new, empty or earlier data folder for this process alone."""
    with locked(path):
        folder = DataFolder(path)
        is_new = folder.saved_password() is None
        if is_new and any(path.iterdir()):
            raise SetupError(f"{path} is not empty and holds no sandbox: choose a new folder")
        if not is_new and not (folder.postgres / "PG_VERSION").exists():
            raise SetupError(f"{folder.postgres} is damaged: choose a new folder")
        if subprocess.run(["test", "-x", path], check=False, **server_account()).returncode != 0:
            raise SetupError(
                f"PostgreSQL does not run as root, and its own account cannot enter {path}: "
                "choose a folder that other users may enter, such as one under /var/tmp"
            )
        try:
            yield folder
        finally:
            if folder.saved_password() is None:  # The first start failed half-way.
                shutil.rmtree(folder.postgres, ignore_errors=True)
