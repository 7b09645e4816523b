"""DuckDB's PostgreSQL extension, which reads page ranges in parallel."""

import pyarrow as pa

from benchmarks.clients.duckdb_shell import attach, database
from benchmarks.clients.scan import measure_scan
from benchmarks.clients.task import TABLE


def read() -> pa.Table:
    attach(", READ_ONLY")
    return database.sql(f"FROM {TABLE}").to_arrow_table()


measure_scan(read)
