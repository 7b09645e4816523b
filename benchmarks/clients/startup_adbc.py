"""ADBC's first row."""

from adbc_driver_postgresql import dbapi

from benchmarks.clients.meter import cpu_s, peak_mb, report
from benchmarks.clients.task import QUERY, URI

with dbapi.connect(URI, autocommit=True) as connection, connection.cursor() as cursor:
    cursor.execute(f"{QUERY} LIMIT 1")
    report(first_id=cursor.fetchone()[0], cpu_s=cpu_s(), peak_mb=peak_mb())
