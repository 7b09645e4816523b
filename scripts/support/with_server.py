"""Runs a command beside private servers.

The PG* variables point at a PostgreSQL, and TAILRACE_SANDBOX_2_1 and its like hold the connection
strings of a Hologres sandbox for each engine. TAILRACE_SANDBOX_ODPS holds the connection arguments
of a MaxCompute sandbox as JSON; docs/sandbox-maxcompute.md says how to steer that over HTTP.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

from psycopg.conninfo import make_conninfo

from tailrace.sandbox import Sandbox
from tailrace.sandbox.maxcompute import MaxComputeSandbox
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
        odps = servers.enter_context(MaxComputeSandbox())
        variables["TAILRACE_SANDBOX_ODPS"] = json.dumps(odps.login())
        return subprocess.call(command, env=inherited | variables)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
