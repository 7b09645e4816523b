"""DuckDB with its PostgreSQL extension. As a program, it runs one statement on the server."""

import sys
import sysconfig
from pathlib import Path

import duckdb

from benchmarks.clients.task import URI

(_extension,) = Path(sysconfig.get_path("purelib")).glob("*/extensions/*/postgres_scanner.duck*")
database = duckdb.connect(config={"preserve_insertion_order": False})
database.load_extension(str(_extension))


def attach(options: str = "") -> None:
    database.execute(f"ATTACH '{URI}' AS server (TYPE postgres, SCHEMA 'public'{options})")
    database.execute("USE server.public")


if __name__ == "__main__":
    attach()
    database.execute(sys.argv[1])
