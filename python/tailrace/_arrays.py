"""Python's objects as Arrow arrays, with no value altered. Importing this imports pyarrow.

By itself, Arrow would cut a datetime to a date and 1.5 to 1, drop nanoseconds, and take a naive
datetime for UTC or True for 1.
"""

import datetime as dt
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa


def exact_array(
    subject: str, values: Any, like: pa.DataType | None = None, *, from_pandas: bool | None = None
) -> pa.Array | pa.ChunkedArray:
    """In the shape of `like`. Where that would alter a part's values, they keep their own type."""
    array = pa.array(values, like, from_pandas=from_pandas)
    if str(getattr(values, "dtype", "object")) != "object":
        return array
    exact = _exact_type(subject, values, array.type)
    return array if exact == array.type else pa.array(values, exact, from_pandas=from_pandas)


def are_plain_numbers(*types: pa.DataType) -> bool:
    return all(pa.types.is_integer(one) or pa.types.is_floating(one) for one in types)


def _exact_type(subject: str, values: Iterable[Any], given: pa.DataType) -> pa.DataType:
    def exact(field: pa.Field, parts: Iterable[Any]) -> pa.Field:
        return field.with_type(_exact_type(subject, parts, field.type))

    if pa.types.is_list(given):
        return pa.list_(exact(given.value_field, _elements(values, given.value_type)))
    if pa.types.is_map(given):
        entries = list(_entries(values))
        keys = exact(given.key_field, _field(entries, 0, "key"))
        items = exact(given.item_field, _field(entries, 1, "value"))
        return pa.map_(keys, items)
    if pa.types.is_struct(given):
        rows = list(values)
        return pa.struct(exact(one, _field(rows, i, one.name)) for i, one in enumerate(given))
    if are_plain_numbers(given) or pa.types.is_temporal(given):
        return _own_type(subject, list(values), given)
    return given


def _elements(lists: Iterable[Any], given: pa.DataType) -> Iterator[Any]:
    # NumPy's arrays of these kinds hold nothing to look for, and may be long.
    harmless = "iuf" if pa.types.is_floating(given) else "iu" if pa.types.is_integer(given) else ""
    for one in lists:
        kind = getattr(getattr(one, "dtype", None), "kind", "O")
        if isinstance(one, Iterable) and kind not in harmless:
            yield from one


def _entries(maps: Iterable[Any]) -> Iterator[Any]:
    for one in maps:
        if isinstance(one, Mapping | list | tuple):
            yield from one.items() if isinstance(one, Mapping) else one


def _field(rows: Iterable[Any], index: int, name: str) -> Iterator[Any]:
    for row in rows:
        if isinstance(row, Mapping | list):  # A list holds pairs of names and values.
            yield (dict(row) if isinstance(row, list) else row).get(name)
        elif isinstance(row, tuple):
            yield row[index]


def _own_type(subject: str, values: list[Any], given: pa.DataType) -> pa.DataType:
    samples = _samples(values)
    kinds = {_kind(value) for value in samples} - {None}
    if len(kinds) > 1 or "times with a zone" in kinds:
        mixed = " and ".join(sorted(map(str, kinds)))
        raise TypeError(f"{subject} cannot be {mixed}. Make them all of one type.")
    for value in samples:
        if getattr(value, "nanosecond", 0) > 0:
            return pa.timestamp("ns", "UTC" if value.tzinfo else None)
    own = pa.array(values, from_pandas=True)
    if own.null_count == len(own):
        return given
    return own.cast(given).type if are_plain_numbers(own.type, given) else own.type


def _samples(values: list[Any]) -> list[Any]:
    """One value of each sort."""
    samples: dict[object, Any] = {}
    for value in values:
        if isinstance(value, dt.datetime | dt.time):
            samples[type(value), value.tzinfo is None, getattr(value, "nanosecond", 0) > 0] = value
        elif not (isinstance(value, float) and math.isnan(value)):
            samples[type(value)] = value
    return list(samples.values())


def _kind(value: object) -> str | None:
    """None for what Arrow judges well enough by itself."""
    match value:
        case bool() | np.bool_():
            return "Booleans"
        case numbers.Number():
            return "numbers"
        case dt.datetime() if value == value:  # NaT is not.
            return "datetimes with a zone" if value.tzinfo else "naive datetimes"
        case dt.time():
            return "times with a zone" if value.tzinfo else "times"
    return "dates" if type(value) is dt.date else None
