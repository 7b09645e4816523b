"""Checks and conversions that a frame's methods share."""

from tailrace import _native
from tailrace._expression import SortOrder
from tailrace._job import ANY_SIZE
from tailrace.expressions import Expression, and_, as_expression, col

Key = tuple[_native.Expression, str]


def as_column(column: object) -> Expression:
    if not isinstance(column, str | Expression):
        raise TypeError(f"A column is a name or an expression, not {type(column).__name__}.")
    return col(column) if isinstance(column, str) else column


def listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


def named_columns(columns: object, named: dict[str, object]) -> list[_native.Expression]:
    """Names, expressions or lists of them, and then the expressions or constants by keyword."""
    chosen = [as_column(column) for group in listed(columns) for column in listed(group)]
    chosen += [as_expression(value).alias(name) for name, value in named.items()]
    return [column._native for column in chosen]


def join_keys(
    keyword: str, shared: object, left: object, right: object
) -> tuple[list[Key], _native.Expression | None]:
    """Each value with the name of the column that must equal it, and what else must hold."""
    if (shared is None) == (left is None) or (left is None) != (right is None):
        raise ValueError(f"Give either {keyword}, or both left_{keyword} and right_{keyword}.")
    keys, conditions = [], []
    if shared is not None:
        for key in listed(shared):
            if isinstance(key, str):
                keys.append((col(key)._native, key))
            else:
                conditions.append(as_column(key))
    elif len(listed(left)) != len(listed(right)):
        raise ValueError(f"left_{keyword} and right_{keyword} must be equally long.")
    else:
        for value, other in zip(listed(left), listed(right), strict=True):
            if isinstance(other, str):
                keys.append((as_column(value)._native, other))
            else:
                conditions.append(as_column(value) == as_column(other))
    if not keys and not conditions:
        raise ValueError("A join needs a key, and the list of them is empty.")
    return keys, and_(*conditions)._native if conditions else None


def sort_keys(order_by: object, nulls_first: object, *, keep_last: bool) -> list[_native.SortKey]:
    if order_by is None:
        if nulls_first is not None:
            raise ValueError("nulls_first needs order_by.")
        return []
    values = [
        value if isinstance(value, SortOrder) else as_column(value).asc
        for value in listed(order_by)
    ]
    flags = nulls_first if isinstance(nulls_first, list | tuple) else [nulls_first] * len(values)
    if not all(isinstance(flag, bool | None) for flag in flags):
        raise TypeError("nulls_first must be a bool or a list of them.")
    if not values or len(flags) != len(values):
        raise ValueError("order_by cannot be empty, and a list in nulls_first must be as long.")
    # To the vendor, "first" is the end that is kept, whichever that is.
    return [
        _native.SortKey(
            value.expression._native, value.descending, flag if flag is None else flag != keep_last
        )
        for value, flag in zip(values, flags, strict=True)
    ]


def count(name: str, value: object, *, minimum: int, maximum: int = ANY_SIZE) -> int:
    if isinstance(value, bool) or not isinstance(value, int):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}.")
    if not minimum <= value <= maximum:
        raise ValueError(f"{name} must be from {minimum} to {maximum}, not {value}.")
    return value
