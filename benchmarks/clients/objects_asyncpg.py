"""asyncpg on uvloop. Its records serve as rows and as mappings."""

from collections.abc import Iterator

import asyncpg  # type: ignore[import-not-found]
import pandas as pd
import uvloop  # type: ignore[import-not-found]

from benchmarks.clients.objects import measure
from benchmarks.clients.task import QUERY, URI

run = uvloop.new_event_loop().run_until_complete


def collect() -> list[asyncpg.Record]:
    return run(run(asyncpg.connect(URI)).fetch(QUERY))  # type: ignore[no-any-return]


def iter_rows() -> Iterator[asyncpg.Record]:
    connection = run(asyncpg.connect(URI))
    run(connection.transaction().start())
    cursor = run(connection.cursor(QUERY))
    while records := run(cursor.fetch(10_000)):
        yield from records


def to_pandas() -> pd.DataFrame:
    records = collect()
    return pd.DataFrame.from_records(records, columns=list(records[0].keys()))


measure(collect=collect, iter_rows=iter_rows, to_pandas=to_pandas)
