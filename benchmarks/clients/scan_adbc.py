"""ADBC, which reads binary COPY on one connection and has no partitioned read for PostgreSQL."""

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from benchmarks.clients.scan import measure_scan
from benchmarks.clients.task import QUERY, URI


def read() -> pa.Table:
    with dbapi.connect(URI, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute(QUERY)
        return cursor.fetch_arrow_table()


measure_scan(read)
