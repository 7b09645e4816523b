"""Formulas over one row. Logic is three-valued, as in SQL."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NoReturn

from tailrace import _native
from tailrace._values import native_value
from tailrace.datatype import DataType, native_type

__all__ = ["Expression", "and_", "col", "lit", "not_", "or_"]


class Expression:
    """Made by `col` and `lit`. Names and types are checked when a frame is given it."""

    __slots__ = ("_native",)
    # Makes NumPy's scalars defer to the reflected comparisons here.
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, native: _native.Expression) -> None:
        self._native = native

    def alias(self, name: str) -> Expression:
        return Expression(self._native.alias(name))

    def __eq__(self, other: object) -> Expression:  # type: ignore[override]
        return Expression(self._native.equal(_operand(other)))

    def __ne__(self, other: object) -> Expression:  # type: ignore[override]
        return Expression(self._native.not_equal(_operand(other)))

    def __lt__(self, other: object) -> Expression:
        return Expression(self._native.less(_operand(other)))

    def __le__(self, other: object) -> Expression:
        return Expression(self._native.less_equal(_operand(other)))

    def __gt__(self, other: object) -> Expression:
        return Expression(self._native.greater(_operand(other)))

    def __ge__(self, other: object) -> Expression:
        return Expression(self._native.greater_equal(_operand(other)))

    def __and__(self, other: object) -> Expression:
        return Expression(self._native.and_(_operand(other)))

    def __or__(self, other: object) -> Expression:
        return Expression(self._native.or_(_operand(other)))

    __rand__ = __and__
    __ror__ = __or__

    def __invert__(self) -> Expression:
        return Expression(self._native.not_())

    def between(self, lower_bound: object, upper_bound: object) -> Expression:
        """Includes both bounds."""
        return Expression(self._native.between(_operand(lower_bound), _operand(upper_bound)))

    def not_between(self, lower_bound: object, upper_bound: object) -> Expression:
        return ~self.between(lower_bound, upper_bound)

    def in_(self, *elements: object) -> Expression:
        """NULL if this is NULL, or if nothing matches and an element is NULL."""
        match elements:
            case (Iterable() as many,) if not isinstance(many, str | bytes | bytearray):
                elements = tuple(many)
        return Expression(self._native.in_([_operand(element) for element in elements]))

    @property
    def is_null(self) -> Expression:
        return Expression(self._native.is_null())

    @property
    def is_not_null(self) -> Expression:
        return ~self.is_null

    @property
    def is_true(self) -> Expression:
        return Expression(self._native.is_true())

    @property
    def is_not_true(self) -> Expression:
        return ~self.is_true

    @property
    def is_false(self) -> Expression:
        return Expression(self._native.is_false())

    @property
    def is_not_false(self) -> Expression:
        return ~self.is_false

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "An expression has no truth value. Use &, | and ~ in place of and, or and not, with "
            "each comparison in parentheses, and between() in place of a < x < b."
        )

    def __repr__(self) -> str:
        return str(self._native)


def col(name: str) -> Expression:
    """The column of this name, in whichever frame is given the expression."""
    if not isinstance(name, str):
        raise TypeError(f"A column's name is a string, not {type(name).__name__}.")
    return Expression(_native.Expression.column(name))


def lit(value: object, data_type: DataType | None = None) -> Expression:
    """A constant, of the value's own type or of `data_type`, which it must fit."""
    constant = native_value(value)
    if data_type is None:
        return Expression(_native.Expression.constant(constant))
    return Expression(_native.Expression.typed_constant(constant, native_type(data_type)))


def and_(predicate: object, *predicates: object) -> Expression:
    return functools.reduce(Expression.__and__, predicates, as_expression(predicate))


def or_(predicate: object, *predicates: object) -> Expression:
    return functools.reduce(Expression.__or__, predicates, as_expression(predicate))


def not_(predicate: object) -> Expression:
    return ~as_expression(predicate)


def as_expression(value: object) -> Expression:
    return value if isinstance(value, Expression) else lit(value)


def _operand(value: object) -> _native.Expression:
    return as_expression(value)._native
