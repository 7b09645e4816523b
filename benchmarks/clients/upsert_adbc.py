"""ADBC, which cannot upsert: binary COPY into a temporary table, then one statement."""

import pyarrow as pa
from adbc_driver_postgresql import dbapi

from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.task import INPUT, URI
from benchmarks.clients.upsert import upsert_from


def fetch_input() -> pa.Table:
    with dbapi.connect(URI) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {INPUT}")
        table = cursor.fetch_arrow_table()
    # ADBC gives `numeric` as text.
    columns = [
        each.cast(pa.string()).cast(pa.decimal128(38, 10))
        if isinstance(each.type, pa.OpaqueType)
        else each
        for each in table.columns
    ]
    return pa.table(columns, names=table.column_names)


rows = fetch_input()
stopwatch = Stopwatch()
with dbapi.connect(URI) as connection, connection.cursor() as cursor:
    cursor.adbc_ingest("staged", rows, temporary=True)
    cursor.execute(upsert_from("staged", rows.column_names))
    connection.commit()
    report(**stopwatch.read())
