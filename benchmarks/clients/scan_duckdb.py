"""DuckDB's PostgreSQL extension, which reads page ranges in parallel."""

import sysconfig
from pathlib import Path

import duckdb
import pyarrow as pa

from benchmarks.clients.scan import measure_scan
from benchmarks.clients.task import TABLE, URI

# Loading the extension counts as an import.
(extension,) = Path(sysconfig.get_path("purelib")).rglob("postgres_scanner.duckdb_extension")
database = duckdb.connect(config={"preserve_insertion_order": False})
database.load_extension(str(extension))


def read() -> pa.Table:
    database.execute(f"ATTACH '{URI}' AS server (TYPE postgres, READ_ONLY, SCHEMA 'public')")
    return database.sql(f"FROM server.public.{TABLE}").to_arrow_table()


measure_scan(read)
