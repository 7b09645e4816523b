"""The columns that a vectorised function takes and gives. Importing this imports pandas."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tailrace import _native, _tables
from tailrace._arrays import are_plain_numbers, exact_array
from tailrace._hints import FuncType, frame_of
from tailrace.datatype import DataType
from tailrace.errors import DataError
from tailrace.expressions import lit


class Vectors:
    def __init__(
        self, name: str, result: DataType, func_type: FuncType, *, maps_rows: bool
    ) -> None:
        self._name = name
        self._result = pa.schema(frame_of(lit(None, result.nullable())._native)).field(0).type
        self._is_pandas = func_type == "pandas"
        self._maps_rows = maps_rows

    def arguments(self, batch: _native.Batch) -> list[Any]:
        rows = pa.record_batch(batch)
        columns = rows.columns
        if self._is_pandas:
            columns = [_to_pandas(one, partial(batch.column, i)) for i, one in enumerate(columns)]
        return [dict(zip(rows.schema.names, columns, strict=True))] if self._maps_rows else columns

    def export(self, result: Any, rows: int) -> tuple[object, object]:
        """As the capsules of a record batch."""
        if self._maps_rows:
            columns = self._fields(result, self._result, rows)
        else:
            columns = [self._column(result, self._result, rows)]
        # A copy, as the function may reuse its memory, and freeing NumPy's would take the GIL.
        copies = [pa.concat_arrays([column]) for column in columns]
        exported = pa.record_batch(copies, names=[str(i) for i in range(len(copies))])
        return exported.__arrow_c_array__()  # type: ignore[no-any-return]

    def _fields(self, result: Any, struct: pa.StructType, rows: int) -> list[pa.Array]:
        if isinstance(result, pa.Table | pa.RecordBatch):
            result = dict(zip(result.schema.names, result.columns, strict=True))
        if not isinstance(result, Mapping | pd.DataFrame):
            raise self._wrong_kind(result, "a dict of columns")
        for field in struct:
            if field.name not in result:
                raise ValueError(f"The function {self._name} returned no column '{field.name}'.")
        return [self._column(result[field.name], field.type, rows) for field in struct]

    def _column(self, values: Any, declared: pa.DataType, rows: int) -> pa.Array:
        if pa.types.is_struct(declared) and isinstance(values, Mapping | pd.DataFrame):
            names = [field.name for field in declared]
            return pa.StructArray.from_arrays(self._fields(values, declared, rows), names)
        if not isinstance(values, _COLUMNS):
            raise self._wrong_kind(values, "a column, such as a Series or an Array,")
        if len(values) != rows:
            raise ValueError(
                f"The function {self._name} gave {len(values)} results for {rows} rows."
            )
        try:
            return _to_arrow(f"The results of {self._name}", values, declared)
        except (pa.ArrowException, OverflowError) as error:
            message = f"The function {self._name} returned values that do not fit {declared}"
            raise DataError(f"{message}: {error}") from None

    def _wrong_kind(self, result: object, needed: str) -> TypeError:
        kind = type(result).__name__
        return TypeError(f"The function {self._name} must return {needed} and not {kind}.")


_COLUMNS = (
    pa.Array,
    pa.ChunkedArray,
    pd.Series,
    pd.Index,
    pd.api.extensions.ExtensionArray,
    np.ndarray,
    list,
)


def _to_pandas(column: pa.Array, objects: Callable[[], list[Any]]) -> pd.Series | pd.DataFrame:
    if pa.types.is_struct(column.type):
        rows = cache(objects)
        fields = {
            field.name: _to_pandas(values, partial(_field_of, rows, field.name))
            for field, values in zip(column.type, column.flatten(), strict=True)
        }
        return pd.concat(fields, axis=1)
    series = _tables.exact_series(column, objects)
    # Arrow's own memory cannot be written to.
    return column.to_pandas().copy() if series is None else series


def _field_of(rows: Callable[[], list[Any]], name: str) -> list[Any]:
    return [None if row is None else row[name] for row in rows()]


def _to_arrow(subject: str, values: Any, declared: pa.DataType) -> pa.Array:
    """In the values' own type, for the engine to judge: Arrow would take a number for a time."""
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        shape = declared if pa.types.is_nested(declared) else None
        values = exact_array(subject, values, shape, from_pandas=True)
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if values.null_count == len(values):
        return pa.nulls(len(values), declared)
    # pandas turns integers into floats freely. The cast is checked.
    return values.cast(declared) if are_plain_numbers(values.type, declared) else values
