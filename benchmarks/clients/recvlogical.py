"""The command line of pg_recvlogical."""

import os

from benchmarks.clients.task import SLOT
from tailrace.sandbox.postgres import postgres_program


def recvlogical(*arguments: str) -> list[str]:
    program = str(postgres_program("pg_recvlogical"))
    source = [f"--dbname={os.environ['PGDATABASE']}", f"--slot={SLOT}"]
    return [program, *source, "--start", "--no-loop", "--fsync-interval=0", *arguments]
