"""Runs a command beside private servers.

The PG* variables point at a PostgreSQL, and TAILRACE_SANDBOX_2_1 and its like hold the connection
strings of a Hologres sandbox for each engine.
"""

import os
import subprocess
import sys
from contextlib import ExitStack

from psycopg.conninfo import make_conninfo

from tailrace.sandbox import Sandbox
from tailrace.sandbox.postgres import PostgresServer

ENGINES = ("2.1", "3.1", "4.0")


def main(command: list[str]) -> int:
    # The caller's own PGSERVICE or PGHOSTADDR would lead the command to another server.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    with ExitStack() as servers:
        variables = servers.enter_context(PostgresServer()).environment()
        for engine in ENGINES:
            sandbox = servers.enter_context(Sandbox(engine))
            variables[f"TAILRACE_SANDBOX_{engine.replace('.', '_')}"] = make_conninfo(
                sandbox.uri(), sslmode="disable"
            )
        return subprocess.call(command, env=inherited | variables)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
