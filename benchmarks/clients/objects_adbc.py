"""ADBC, through pyarrow's conversions. It leaves `numeric` as text."""

from typing import Any

from adbc_driver_postgresql import dbapi

from benchmarks.clients.objects import measure
from benchmarks.clients.task import QUERY, URI

open_cursors: list[Any] = []


def cursor() -> Any:
    open_cursors.append(dbapi.connect(URI, autocommit=True).cursor())
    open_cursors[0].execute(QUERY)
    return open_cursors[0]


measure(
    collect=lambda: cursor().fetchall(),
    iter_rows=lambda: (row for batch in cursor().fetch_record_batch() for row in batch.to_pylist()),
    to_pandas=lambda: cursor().fetch_df(),
)
