"""Formulas over one row, with Flink's types and values. Logic is three-valued, as in SQL."""

import functools

from tailrace import _native
from tailrace._enums import JsonValueOnEmptyOrError, TimeIntervalUnit, TimePointUnit
from tailrace._expression import (
    Expression,
    SortOrder,
    apply,
    as_expression,
    given,
    lit,
    name_of,
    null_of,
)
from tailrace.datatype import DataType

__all__ = [
    "Expression",
    "JsonValueOnEmptyOrError",
    "SortOrder",
    "TimeIntervalUnit",
    "TimePointUnit",
    "and_",
    "as_expression",
    "atan2",
    "call_sql",
    "coalesce",
    "col",
    "concat",
    "concat_ws",
    "convert_tz",
    "current_date",
    "current_time",
    "current_timestamp",
    "date_format",
    "e",
    "from_unixtime",
    "if_then_else",
    "lit",
    "local_time",
    "local_timestamp",
    "log",
    "negative",
    "not_",
    "null_of",
    "or_",
    "pi",
    "timestamp_diff",
    "to_date",
    "to_timestamp",
    "to_timestamp_ltz",
    "unix_timestamp",
]


def col(name: str) -> Expression:
    """The column of this name, in whichever frame is given the expression."""
    if not isinstance(name, str):
        raise TypeError(f"A column's name is a string, not {type(name).__name__}.")
    return Expression(_native.Expression.column(name))


def call_sql(sql_expression: str) -> Expression:
    """An expression in Flink's SQL, such as `CASE WHEN amount > 100 THEN 'large' END`."""
    if not isinstance(sql_expression, str):
        raise TypeError(f"SQL is a string, not {type(sql_expression).__name__}.")
    return Expression(_native.Expression.parse(sql_expression))


def and_(predicate: object, *predicates: object) -> Expression:
    return functools.reduce(Expression.__and__, predicates, as_expression(predicate))


def or_(predicate: object, *predicates: object) -> Expression:
    return functools.reduce(Expression.__or__, predicates, as_expression(predicate))


def not_(expression: object) -> Expression:
    return ~as_expression(expression)


def if_then_else(condition: object, if_true: object, if_false: object) -> Expression:
    """A branch raises no error for the rows that do not take it. NULL takes the second."""
    return as_expression(condition).then(if_true, if_false)


def coalesce(*args: object) -> Expression:
    """The first that is not NULL."""
    return apply("COALESCE", *args)


def negative(v: object) -> Expression:
    return -as_expression(v)


def log(v: object, base: object = None) -> Expression:
    return as_expression(v).log(base)


def atan2(y: object, x: object) -> Expression:
    return apply("ATAN2", y, x)


def pi() -> Expression:
    return apply("PI")


def e() -> Expression:
    return apply("E")


def concat(first: object, *others: object) -> Expression:
    """NULL if any part is."""
    return apply("CONCAT", first, *others)


def concat_ws(separator: object, first: object, *others: object) -> Expression:
    """Leaves out the parts that are NULL."""
    return apply("CONCAT_WS", separator, first, *others)


def current_timestamp() -> Expression:
    return apply("CURRENT_TIMESTAMP")


def current_date() -> Expression:
    return apply("CURRENT_DATE")


def current_time() -> Expression:
    return apply("CURRENT_TIME")


def local_timestamp() -> Expression:
    return apply("LOCALTIMESTAMP")


def local_time() -> Expression:
    return apply("LOCALTIME")


def date_format(timestamp: object, format: object) -> Expression:  # noqa: A002
    """By a pattern of Java's, such as `yyyy-MM-dd HH:mm`."""
    return apply("DATE_FORMAT", timestamp, format)


def from_unixtime(unixtime: object, format: object = None) -> Expression:  # noqa: A002
    """Seconds since 1970, as text in `table.local-time-zone`."""
    return apply("FROM_UNIXTIME", unixtime, *given(format))


def unix_timestamp(date_str: object, format: object = None) -> Expression:  # noqa: A002
    """Text in `table.local-time-zone` as seconds since 1970, or NULL if it cannot be read."""
    return apply("UNIX_TIMESTAMP", date_str, *given(format))


def to_date(date_str: object, format: object = None) -> Expression:  # noqa: A002
    """NULL if it cannot be read."""
    return apply("TO_DATE", date_str, *given(format))


def to_timestamp(timestamp_str: object, format: object = None) -> Expression:  # noqa: A002
    """NULL if it cannot be read."""
    return apply("TO_TIMESTAMP", timestamp_str, *given(format))


def to_timestamp_ltz(numeric_epoch_time: object, precision: object) -> Expression:
    """From seconds since 1970 if `precision` is 0, or from milliseconds if it is 3."""
    instant = apply("TO_TIMESTAMP_LTZ", numeric_epoch_time, precision)
    # In SQL the result always has milliseconds.
    in_seconds = isinstance(precision, int) and precision == 0
    return instant.cast(DataType.timestamp_ltz(0)) if in_seconds else instant


def timestamp_diff(
    time_point_unit: TimePointUnit, time_point1: object, time_point2: object
) -> Expression:
    """The whole units from the first to the second."""
    return apply("TIMESTAMPDIFF", name_of(time_point_unit), time_point1, time_point2)


def convert_tz(date_str: object, tz_from: object, tz_to: object) -> Expression:
    """Text such as `2026-01-15 23:59:59`, as the clocks of another zone show it."""
    return apply("CONVERT_TZ", date_str, tz_from, tz_to)
