"""tailrace, with its default options."""

import tailrace as pf
from benchmarks.clients.objects import measure
from benchmarks.clients.task import TABLE, URI


def frame() -> pf.DataFrame:
    return pf.read_postgres(URI, table_name=TABLE, binlog=False)


measure(
    collect=lambda: frame().collect(),
    iter_rows=lambda: frame().iter_rows(),
    to_pandas=lambda: frame().to_pandas(),
)
