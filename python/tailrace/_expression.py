"""The class `Expression`. The engine declares each function; this gives it its Python spelling."""

from __future__ import annotations

import datetime as dt
import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NoReturn

from tailrace import _native
from tailrace._enums import JsonValueOnEmptyOrError, TimeIntervalUnit
from tailrace._values import native_value
from tailrace.datatype import DataType, native_type
from tailrace.errors import UnsupportedError

# As pandas, Polars and Spark have them.
_SPELLED_ELSEWHERE = {"mean": "avg", "isin": "in_", "is_in": "in_", "astype": "cast"}


class _Property:
    """An operation with no arguments of the user's, which Flink writes without parentheses."""

    def __init__(self, function: str, *arguments: object) -> None:
        self._function = function
        self._arguments = arguments

    def __get__(self, instance: Expression | None, owner: type) -> Expression:
        if instance is None:
            return self  # type: ignore[return-value]
        return apply(self._function, instance, *self._arguments)


@dataclass(frozen=True, eq=False)
class SortOrder:
    """What `asc` and `desc` give, for an `order_by`."""

    expression: Expression
    descending: bool


class Expression:
    """Made by `col` and `lit`. Names and types are checked when a frame is given it."""

    __slots__ = ("_native",)
    # Makes NumPy's scalars defer to the reflected operators here.
    __array_ufunc__ = None
    __hash__ = None  # type: ignore[assignment]
    # Python would otherwise iterate for ever through __getitem__.
    __iter__ = None

    def __init__(self, native: _native.Expression) -> None:
        self._native = native

    def alias(self, name: str) -> Expression:
        return Expression(self._native.alias(name))

    @property
    def asc(self) -> SortOrder:
        return SortOrder(self, descending=False)

    @property
    def desc(self) -> SortOrder:
        return SortOrder(self, descending=True)

    # Comparisons and logic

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

    def then(self, if_true: object, if_false: object) -> Expression:
        """A branch raises no error for the rows that do not take it. NULL takes the second."""
        return apply("CASE", self, if_true, if_false)

    def if_null(self, null_replacement: object) -> Expression:
        return apply("IFNULL", self, null_replacement)

    def cast(self, data_type: DataType) -> Expression:
        """A value that does not fit is a `DataError`."""
        return apply("CAST", self, null_of(data_type))

    def try_cast(self, data_type: DataType) -> Expression:
        """A value that does not fit gives NULL."""
        return apply("TRY_CAST", self, null_of(data_type))

    # Aggregates

    count = _Property("COUNT")
    sum = _Property("SUM")
    sum0 = _Property("SUM0")
    avg = _Property("AVG")
    min = _Property("MIN")
    max = _Property("MAX")

    @property
    def distinct(self) -> Expression:
        """Of an aggregate, as in `col("a").count.distinct`: each value counts once."""
        return Expression(self._native.distinct())

    # The engine refuses these by name.
    first_value = _Property("FIRST_VALUE")
    last_value = _Property("LAST_VALUE")
    stddev_pop = _Property("STDDEV_POP")
    stddev_samp = _Property("STDDEV_SAMP")
    var_pop = _Property("VAR_POP")
    var_samp = _Property("VAR_SAMP")
    collect = _Property("COLLECT")
    array_agg = _Property("ARRAY_AGG")

    def list_agg(self, separator: object = None) -> Expression:
        return apply("LISTAGG", self, *given(separator))

    def over(self, *_window: object, **_named: object) -> NoReturn:
        raise UnsupportedError("Aggregates over windows are not supported. Use group_by().agg().")

    # Numbers

    def __add__(self, other: object) -> Expression:
        return apply("+", self, other)

    def __radd__(self, other: object) -> Expression:
        return apply("+", other, self)

    def __sub__(self, other: object) -> Expression:
        return apply("-", self, other)

    def __rsub__(self, other: object) -> Expression:
        return apply("-", other, self)

    def __mul__(self, other: object) -> Expression:
        return apply("*", self, other)

    def __rmul__(self, other: object) -> Expression:
        return apply("*", other, self)

    def __truediv__(self, other: object) -> Expression:
        """The quotient of integers is an integer, cut toward zero."""
        return apply("/", self, other)

    def __rtruediv__(self, other: object) -> Expression:
        return apply("/", other, self)

    def __mod__(self, other: object) -> Expression:
        """It has the sign of the dividend."""
        return apply("%", self, other)

    def __rmod__(self, other: object) -> Expression:
        return apply("%", other, self)

    def __pow__(self, other: object) -> Expression:
        return apply("POWER", self, other)

    def __rpow__(self, other: object) -> Expression:
        return apply("POWER", other, self)

    def __neg__(self) -> Expression:
        return apply("NEGATIVE", self)

    def __abs__(self) -> Expression:
        return self.abs

    abs = _Property("ABS")
    sign = _Property("SIGN")
    sqrt = _Property("SQRT")
    exp = _Property("EXP")
    ln = _Property("LN")
    log2 = _Property("LOG2")
    log10 = _Property("LOG10")
    sin = _Property("SIN")
    cos = _Property("COS")
    tan = _Property("TAN")
    cot = _Property("COT")
    asin = _Property("ASIN")
    acos = _Property("ACOS")
    atan = _Property("ATAN")
    sinh = _Property("SINH")
    cosh = _Property("COSH")
    tanh = _Property("TANH")
    degrees = _Property("DEGREES")
    radians = _Property("RADIANS")

    def log(self, base: object = None) -> Expression:
        return apply("LOG", *given(base), self)

    def round(self, places: object) -> Expression:
        """Half away from zero."""
        return apply("ROUND", self, places)

    def truncate(self, n: object = 0) -> Expression:
        return apply("TRUNCATE", self, n)

    def floor(self, time_interval_unit: TimeIntervalUnit | None = None) -> Expression:
        """Of a number, or of a date or time if there is a unit."""
        return apply("FLOOR", self, *map(name_of, given(time_interval_unit)))

    def ceil(self, time_interval_unit: TimeIntervalUnit | None = None) -> Expression:
        return apply("CEIL", self, *map(name_of, given(time_interval_unit)))

    # Text

    char_length = _Property("CHAR_LENGTH")
    upper_case = _Property("UPPER")
    lower_case = _Property("LOWER")
    init_cap = _Property("INITCAP")
    md5 = _Property("MD5")
    sha1 = _Property("SHA1")
    sha224 = _Property("SHA224")
    sha256 = _Property("SHA256")
    sha384 = _Property("SHA384")
    sha512 = _Property("SHA512")

    def substring(self, begin_index: object, length: object = None) -> Expression:
        """Counts characters from 1, or from the end if `begin_index` is negative."""
        return apply("SUBSTRING", self, begin_index, *given(length))

    substr = substring

    def left(self, length: object) -> Expression:
        return apply("LEFT", self, length)

    def right(self, length: object) -> Expression:
        return apply("RIGHT", self, length)

    def concat(self, other: object) -> Expression:
        return apply("CONCAT", self, other)

    def trim(self, character: object = None) -> Expression:
        """Removes any of these characters, or else spaces, from both ends."""
        return apply("BTRIM", self, *given(character))

    def trim_leading(self, character: object = None) -> Expression:
        return apply("LTRIM", self, *given(character))

    def trim_trailing(self, character: object = None) -> Expression:
        return apply("RTRIM", self, *given(character))

    def replace(self, search: object = None, replacement: object = None) -> Expression:
        return apply("REPLACE", self, search, replacement)

    def position(self, haystack: object = None) -> Expression:
        """Where this is found in `haystack`, from 1, or 0 if it is not."""
        return apply("POSITION", self, haystack)

    def lpad(self, length: object, pad: object) -> Expression:
        return apply("LPAD", self, length, pad)

    def rpad(self, length: object, pad: object) -> Expression:
        return apply("RPAD", self, length, pad)

    def split_index(self, separator: object, index: object) -> Expression:
        """The part at `index`, from 0."""
        return apply("SPLIT_INDEX", self, separator, index)

    def like(self, pattern: object = None) -> Expression:
        return apply("LIKE", self, pattern)

    def similar(self, pattern: object = None) -> Expression:
        return apply("SIMILAR", self, pattern)

    def regexp(self, regex: object) -> Expression:
        """True if any part matches."""
        return apply("REGEXP", self, regex)

    def regexp_extract(self, regex: object, extract_index: object = None) -> Expression:
        """A group of the first match, or else all of it."""
        return apply("REGEXP_EXTRACT", self, regex, *given(extract_index))

    def regexp_replace(self, regex: object, replacement: object) -> Expression:
        """Replaces every match. The replacement is plain text: `$1` is not a group."""
        return apply("REGEXP_REPLACE", self, regex, replacement)

    def json_value(
        self,
        path: str,
        returning_type: DataType | None = None,
        on_empty: JsonValueOnEmptyOrError = JsonValueOnEmptyOrError.NULL,
        default_on_empty: object = None,
        on_error: JsonValueOnEmptyOrError = JsonValueOnEmptyOrError.NULL,
        default_on_error: object = None,
    ) -> Expression:
        """The scalar at a path such as `$.items[0].name`, as text unless a type is given."""
        wanted = null_of(returning_type or DataType.string())
        fallbacks = name_of(on_empty), default_on_empty, name_of(on_error), default_on_error
        return apply("JSON_VALUE", self, path, wanted, *fallbacks)

    # Dates and times

    @property
    def to_date(self) -> Expression:
        return self.cast(DataType.date())

    @property
    def to_time(self) -> Expression:
        return self.cast(DataType.time())

    @property
    def to_timestamp(self) -> Expression:
        return self.cast(DataType.timestamp(3))

    def extract(self, time_interval_unit: TimeIntervalUnit) -> Expression:
        return apply("EXTRACT", name_of(time_interval_unit), self)

    # An interval of this many units. For the year of a date, see `extract`.
    year = years = _Property("INTERVAL", "YEAR")
    quarter = quarters = _Property("INTERVAL", "QUARTER")
    month = months = _Property("INTERVAL", "MONTH")
    week = weeks = _Property("INTERVAL", "WEEK")
    day = days = _Property("INTERVAL", "DAY")
    hour = hours = _Property("INTERVAL", "HOUR")
    minute = minutes = _Property("INTERVAL", "MINUTE")
    second = seconds = _Property("INTERVAL", "SECOND")
    milli = millis = _Property("INTERVAL", "MILLISECOND")

    # Lists, maps and structs

    cardinality = _Property("CARDINALITY")
    flatten = _Property("FLATTEN")

    def at(self, index: object) -> Expression:
        """A list's element, counted from 1, or a map's value. NULL if there is none."""
        return apply("AT", self, index)

    __getitem__ = at

    def get(self, name_or_index: str | int) -> Expression:
        """A struct's field, by name or counted from 0."""
        return apply("GET", self, name_or_index)

    def __getattr__(self, name: str) -> Expression:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Attribute(self, name)

    def __call__(self, *_arguments: object, **_named: object) -> NoReturn:
        raise TypeError(
            f"{self} is an expression, and cannot be called. Operations such as sum and is_null "
            "take no parentheses."
        )

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "An expression has no truth value. Use &, | and ~ in place of and, or and not, with "
            "each comparison in parentheses, and between() in place of a < x < b."
        )

    def __repr__(self) -> str:
        return str(self._native)


class _Attribute(Expression):
    """An unknown attribute: a struct's field, unless it turns out to be a mistake."""

    __slots__ = ("_problem",)

    def __init__(self, owner: Expression, name: str) -> None:
        known = [one for one in vars(Expression) if not one.startswith("_")]
        self._problem = f"The operation '{name}' is unknown or not supported."
        self._problem += suggestion(_SPELLED_ELSEWHERE.get(name, name), known)
        super().__init__(apply("GET", owner, name, self._problem)._native)

    def __call__(self, *_arguments: object, **_named: object) -> NoReturn:
        raise UnsupportedError(self._problem)


def lit(value: object, data_type: DataType | None = None) -> Expression:
    """A constant, of the value's own type or of `data_type`, which it must fit."""
    if isinstance(value, dt.timedelta) and data_type is None:
        return _interval(value)
    constant = native_value(value)
    if data_type is None:
        return Expression(_native.Expression.constant(constant))
    return Expression(_native.Expression.typed_constant(constant, native_type(data_type)))


def null_of(data_type: DataType) -> Expression:
    native_type(data_type)  # Refuses what is not a type.
    return lit(None, data_type.nullable())


def as_expression(value: object) -> Expression:
    return value if isinstance(value, Expression) else lit(value)


def apply(function: str, *arguments: object) -> Expression:
    """Calls the engine's function of this name."""
    return Expression(_native.Expression.call(function, [_operand(one) for one in arguments]))


def given(*optional: object) -> list[object]:
    return [argument for argument in optional if argument is not None]


def suggestion(name: str, known: list[str]) -> str:
    """A sentence to add to an error, if a known name is near."""
    return "".join(f" Did you mean '{one}'?" for one in difflib.get_close_matches(name, known, n=1))


def name_of(choice: object) -> str:
    if not isinstance(choice, Enum):
        raise TypeError(f"Expected a member of one of tailrace.expressions' enums, not {choice!r}.")
    return choice.name


def _interval(length: dt.timedelta) -> Expression:
    """In the largest unit that is exact, which reads best in a plan."""
    if getattr(length, "nanoseconds", 0):
        raise ValueError(f"An interval cannot hold the nanoseconds of {length}. Round it first.")
    for unit, step in (("DAY", dt.timedelta(days=1)), ("SECOND", dt.timedelta(seconds=1))):
        if not length % step:
            return apply("INTERVAL", length // step, unit)
    return apply("INTERVAL", length // dt.timedelta(microseconds=1), "MICROSECOND")


def _operand(value: object) -> _native.Expression:
    return as_expression(value)._native
