"""Frames of the program's own data. It reaches the engine as Arrow."""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any

from tailrace import _native
from tailrace._options import names
from tailrace.dataframe import DataFrame
from tailrace.errors import UnsupportedError

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


def from_arrow(
    table: Any, schema: list[str] | None = None, watermark: tuple[str, str] | None = None
) -> DataFrame:
    """A frame of anything with `__arrow_c_stream__`, such as a pyarrow, Polars or DuckDB table.

    What has a length is kept, with no copy where its layout allows. Any other stream is read by
    the first action as it goes, and so may be larger than memory.

    Args:
        schema: New names for the columns, by position.
    """
    if watermark is not None:
        raise UnsupportedError("tailrace has no event time, so it takes no watermark.")
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"A {type(table).__name__} is not an Arrow table or stream.")
    renamed = [] if schema is None else names("schema", schema)
    is_kept = isinstance(table, Sized)
    return DataFrame(_native.from_arrow(table.__arrow_c_stream__(), is_kept, renamed))


def from_pandas(
    pdf: pd.DataFrame, schema: list[str] | None = None, watermark: tuple[str, str] | None = None
) -> DataFrame:
    """A frame of the columns as they are now, without the index. NaN and NaT become NULL.

    Args:
        schema: New names for the columns, by position.
    """
    import pandas as pd

    if not isinstance(pdf, pd.DataFrame):
        raise TypeError(f"pdf must be a pandas.DataFrame, not {type(pdf).__name__}.")
    # Arrow would share NumPy's memory, which the program may go on to change.
    columns = [(str(name), values.copy()) for name, values in pdf.items()]
    return from_arrow(_table(columns), schema, watermark)


def from_dict(
    data: Mapping[str, Sequence[Any]],
    schema: list[str] | None = None,
    watermark: tuple[str, str] | None = None,
) -> DataFrame:
    """A frame of each column's values, whose types are inferred.

    Args:
        schema: The columns to take, in this order; all by default.
    """
    if not isinstance(data, Mapping):
        raise TypeError(f"data must be a dict of columns, not {type(data).__name__}.")
    chosen = names("schema", schema) if schema is not None else names("data", list(data))
    for name in chosen:
        if name not in data:
            raise ValueError(f"data has no column '{name}'.")
        if not _is_sequence(data[name]):
            raise TypeError(f"The column '{name}' must be a list or a tuple of values.")
    lengths = {len(data[name]) for name in chosen}
    if len(lengths) > 1 or lengths == {0}:
        raise ValueError("The columns must be equally long, and not empty.")
    return from_arrow(_table([(name, data[name]) for name in chosen]), None, watermark)


def from_records(
    data: Sequence[Sequence[Any] | Mapping[str, Any]],
    schema: list[str] | None = None,
    watermark: tuple[str, str] | None = None,
) -> DataFrame:
    """A frame of dicts, named tuples or tuples, whose types are inferred.

    Args:
        schema: The names of a tuple's values; or the fields to take of dicts and named tuples.
    """
    if not _is_sequence(data):
        raise TypeError(f"data must be a list of records, not {type(data).__name__}.")
    if not data:
        raise ValueError("data cannot be empty, as the types come from its values.")
    first = _as_fields(data[0])
    if schema is None and not isinstance(first, Mapping):
        raise ValueError("schema must name the values of records that are tuples or lists.")
    chosen = names("schema", schema if schema is not None else list(first))
    rows = [
        _values_of(record, index, chosen, exactly=schema is None)
        for index, record in enumerate(data)
    ]
    return from_dict(dict(zip(chosen, zip(*rows, strict=True), strict=True)), None, watermark)


def range(start_or_end: int, end: int | None = None, step: int = 1) -> DataFrame:  # noqa: A001
    """A frame of one `int64` column, `id`, with the numbers of Python's `range`."""
    import numpy as np
    import pyarrow as pa

    ids = builtins.range(*((0, start_or_end) if end is None else (start_or_end, end)), step)
    if ids and not all(-(2**63) <= bound < 2**63 for bound in (ids[0], ids[-1])):
        raise ValueError("The numbers of a range must fit int64().")
    # Modulo 2**64, since the step need not fit. NumPy's own bounds are rounded through floats.
    numbers = np.arange(len(ids), dtype=np.uint64)
    numbers *= np.uint64(ids.step % 2**64)
    numbers += np.uint64(ids.start % 2**64)
    return from_arrow(pa.table({"id": numbers.view(np.int64)}))


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes | bytearray)


def _as_fields(record: Any) -> Any:
    return record._asdict() if hasattr(record, "_asdict") else record


def _values_of(record: object, index: int, chosen: list[str], *, exactly: bool) -> Sequence[Any]:
    fields = _as_fields(record)
    if isinstance(fields, Mapping):
        if any(name not in fields for name in chosen) or (exactly and len(fields) > len(chosen)):
            raise ValueError(f"Record {index} has the fields {list(fields)}, and not {chosen}.")
        return [fields[name] for name in chosen]
    if not _is_sequence(fields):
        raise TypeError(f"Record {index} is a {type(record).__name__}, not a dict or a tuple.")
    if len(fields) != len(chosen):
        raise ValueError(f"Record {index} has {len(fields)} values, for {len(chosen)} columns.")
    return list(fields)


def _table(columns: list[tuple[str, Any]]) -> pa.Table:
    import pyarrow as pa

    from tailrace._arrays import exact_array

    arrays = []
    for name, values in columns:
        try:
            arrays.append(exact_array(f"The values of '{name}'", values))
        except (pa.ArrowException, OverflowError) as error:
            raise TypeError(f"The values of '{name}' are not of one type: {error}") from error
    return pa.Table.from_arrays(arrays, [name for name, _ in columns])
