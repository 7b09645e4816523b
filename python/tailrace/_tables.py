"""Batches as pyarrow and pandas tables. Importing this imports pyarrow, so it is done late."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from tailrace import _native

if TYPE_CHECKING:
    import pandas as pd

Column: TypeAlias = pa.Array | pa.ChunkedArray


def schema_of(frame: _native.DataFrame) -> pa.Schema:
    return pa.schema(frame)


def to_arrow(batches: Iterable[_native.Batch], schema: pa.Schema | None = None) -> pa.Table:
    return pa.Table.from_batches([pa.record_batch(batch) for batch in batches], schema)


def to_reader(batches: Iterable[_native.Batch], schema: pa.Schema) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_batches(schema, (pa.record_batch(one) for one in batches))


def to_pandas(batches: Sequence[_native.Batch], schema: pa.Schema | None = None) -> pd.DataFrame:
    """Like pyarrow's own conversion, but for the columns in which that would alter a value."""
    import pandas as pd

    table = to_arrow(batches, schema)
    exact: dict[int, Any] = {}
    for index, column in enumerate(table.columns):
        if (series := exact_series(column, partial(_objects, batches, index))) is not None:
            exact[index] = series

    if len(exact) == table.num_columns:
        frame = pd.DataFrame(index=pd.RangeIndex(table.num_rows))
    else:
        frame = table.select([i for i in range(table.num_columns) if i not in exact]).to_pandas()
    for index, series in exact.items():
        frame.insert(index, table.field(index).name, series)
    return frame


def exact_series(column: Column, objects: Callable[[], list[Any]]) -> pd.Series | None:
    """None if pyarrow's own conversion alters no value."""
    import pandas as pd

    if pa.types.is_integer(column.type) and column.null_count:
        dtype = pd.api.types.pandas_dtype(f"Int{column.type.bit_width}")
        return column.to_pandas(types_mapper={column.type: dtype}.get)
    return pd.Series(objects(), dtype=object) if _needs_objects(column) else None


def _objects(batches: Sequence[_native.Batch], index: int) -> list[Any]:
    return [value for batch in batches for value in batch.column(index)]


def _needs_objects(column: Column) -> bool:
    if pa.types.is_floating(column.type) and column.null_count:
        return bool(column.is_null(nan_is_null=True) != column.is_null())
    return bool(pa.types.is_nested(column.type) or pa.types.is_date(column.type))
