"""Runs a command with the PG* variables pointing at a private server."""

import os
import subprocess
import sys

from scripts.support.postgres_server import PostgresServer


def main(command: list[str]) -> int:
    # The caller's own PGSERVICE or PGHOSTADDR would lead the command to another server.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    with PostgresServer() as server:
        return subprocess.call(command, env=inherited | server.environment())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
