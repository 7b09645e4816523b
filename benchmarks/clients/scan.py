"""Times a scan, then reduces its table to a checksum that all readers can agree on."""

import zlib
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.clients.meter import Stopwatch, report


def measure_scan(read: Callable[[], pa.Table]) -> None:
    stopwatch = Stopwatch()
    table = read()
    report(**stopwatch.read(), rows=table.num_rows, checksum=checksum(table))


def checksum(table: pa.Table) -> int:
    """The sum of the hashes of the rows as text, which does not depend on their order."""
    columns = [_comparable(column) for column in table.columns]
    total = 0
    for batch in pa.table(columns, names=table.column_names).to_batches(max_chunksize=16384):
        text = pa.BufferOutputStream()
        pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
        total += sum(map(zlib.crc32, text.getvalue().to_pybytes().splitlines()))
    return total


def _comparable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Undoes the readers' different choices of Arrow type. The casts fail on any loss."""
    if isinstance(column.type, pa.OpaqueType):  # ADBC gives `numeric` as text.
        return column.cast(pa.string()).cast(pa.decimal128(38, 10))
    if pa.types.is_decimal(column.type):
        return column.cast(pa.decimal128(38, 10))
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), ",")
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us")).cast(pa.int64())
    return column
