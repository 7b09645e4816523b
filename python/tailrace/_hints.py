"""What a function's annotations, or a `return_dtype`, say of its types."""

import contextlib
import datetime as dt
import decimal
import functools
import inspect
import re
import types
import typing
from collections.abc import Callable
from typing import Any, Literal, get_args, get_origin

from tailrace import _native
from tailrace.datatype import DataType

FuncType = Literal["general", "pandas", "arrow"]

_PLAIN_TYPES = {
    bool: DataType.bool(),
    int: DataType.int64(),
    float: DataType.float64(),
    str: DataType.string(),
    bytes: DataType.binary(),
    bytearray: DataType.binary(),
    decimal.Decimal: DataType.decimal(38, 18),
    dt.date: DataType.date(),
    dt.time: DataType.time(6),
    dt.datetime: DataType.timestamp(),
}
_VECTORS: dict[FuncType, str] = {
    "pandas": r"(pd|pandas)\.[\w.]*\b(Series|DataFrame)",
    "arrow": r"(pa|pyarrow)\.[\w.]*Array",
}


def hints_of(function: Callable[..., Any]) -> dict[str, object]:
    """By parameter, and under "return". One that cannot be resolved stays as its text."""
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    hints = dict(getattr(function, "__annotations__", {}))
    for name, hint in hints.items():
        with contextlib.suppress(NameError, AttributeError, SyntaxError, TypeError):
            alone = types.SimpleNamespace(__annotations__={name: hint})
            hints |= typing.get_type_hints(alone, getattr(function, "__globals__", {}))
    return hints


def func_type_of(hints: dict[str, object]) -> FuncType:
    """By the names of the hints, so as to import neither library."""
    for hint in hints.values():
        outer = get_origin(hint) or hint
        name = f"{outer.__module__}.{outer.__name__}" if isinstance(outer, type) else str(outer)
        for func_type, pattern in _VECTORS.items():
            if re.fullmatch(pattern, name):
                return func_type
    return "general"


def data_type_of(hint: object, within: tuple[object, ...] = ()) -> DataType:
    """Of a DataType, a type in SQL, or a Python type, which is taken to be nullable."""
    if isinstance(hint, DataType):
        return hint
    if isinstance(hint, str) and not within:
        null = _native.Expression.parse(f"CAST(NULL AS {hint})")
        return DataType(frame_of(null).schema[0].type)
    if isinstance(hint, type) and hint in _PLAIN_TYPES:
        return _PLAIN_TYPES[hint]
    inner = (*within, hint)
    parts = [part for part in get_args(hint) if part is not types.NoneType]
    if get_origin(hint) in (typing.Union, types.UnionType) and len(parts) == 1:
        return data_type_of(parts[0], inner)
    if get_origin(hint) is list and len(parts) == 1:
        return DataType.list(data_type_of(parts[0], inner))
    if get_origin(hint) is dict and len(parts) == 2:
        return DataType.map(data_type_of(parts[0], inner), data_type_of(parts[1], inner))
    if _is_typed_dict(hint) and hint not in within:
        fields = typing.get_type_hints(hint)
        return DataType.struct({name: data_type_of(one, inner) for name, one in fields.items()})
    raise TypeError(f"No column type corresponds to {hint!r}. Pass a DataType as return_dtype.")


def frame_of(constant: _native.Expression) -> _native.DataFrame:
    """With this one column and no rows, to ask the engine for its type."""
    import pyarrow as pa

    empty = pa.table({"none": pa.nulls(0)})
    return _native.from_arrow(empty.__arrow_c_stream__(), True, []).select([constant])


def typed_dict_keys(hint: object) -> dict[str, bool]:
    """The keys of each TypedDict in a hint, and whether every one of those requires it."""
    keys: dict[str, bool] = {}
    parts = get_args(hint)
    if _is_typed_dict(hint):
        fields = typing.get_type_hints(hint, include_extras=True)
        for name, field in fields.items():
            # __required_keys__ cannot see into annotations that are postponed.
            by_default = name in hint.__required_keys__  # type: ignore[attr-defined]
            marked = {typing.Required: True, typing.NotRequired: False}
            keys[name] = marked.get(get_origin(field), by_default)
        parts = tuple(fields.values())
    for part in parts:
        for name, is_required in typed_dict_keys(part).items():
            keys[name] = keys.get(name, True) and is_required
    return keys


def _is_typed_dict(hint: object) -> bool:
    """Unlike `typing.is_typeddict`, this knows those of `typing_extensions` too."""
    return isinstance(hint, type) and hasattr(hint, "__required_keys__")
