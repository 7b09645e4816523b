"""Column types, and the form in which their values are kept.

Values are kept as they travel, so that none is lost or rounded: text as bytes, dates and datetimes
as counts since the epoch, timestamps as `Seconds`, a map as a dict and a struct as a tuple.
"""

import re
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

Row = tuple[Any, ...]

INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
TEXTS = ("string", "varchar", "char", "json")
TIMESTAMPS = ("timestamp", "timestamp_ntz")
IN_SECONDS = (*TIMESTAMPS, "interval_day_time")

_SCALARS = {
    *INTEGER_BITS,
    *TEXTS,
    *IN_SECONDS,
    *("boolean", "float", "double", "decimal", "binary", "date", "datetime", "interval_year_month"),
}
_SIZE_COUNTS = {"decimal": (0, 2), "varchar": (1,), "char": (1,)}
_CHILD_COUNTS = {"array": 1, "map": 2}
_TOKEN = re.compile(r"`(?:[^`]|``)*`|\w+|\S")


class Seconds(NamedTuple):
    """A time since the epoch, or an interval."""

    seconds: int
    nanoseconds: int

    @classmethod
    def of(cls, nanoseconds: int) -> Self:
        return cls(*divmod(nanoseconds, 10**9))

    @property
    def in_nanoseconds(self) -> int:
        return self.seconds * 10**9 + self.nanoseconds

    # With these two, PyODPS writes it as it would a pandas.Timedelta, but over the full range.

    @property
    def days(self) -> int:
        return 0

    @property
    def microseconds(self) -> int:
        return 0


@dataclass(frozen=True)
class Type:
    kind: str
    sizes: tuple[int, ...] = ()
    children: tuple["Type", ...] = ()
    names: tuple[str, ...] = ()

    @staticmethod
    def parse(text: str) -> "Type":
        tokens = deque(_TOKEN.findall(text))
        try:
            parsed = _parse(tokens)
            _require(not tokens)
        except (IndexError, ValueError):
            raise ValueError(
                f"{text!r} is not a MaxCompute type, such as bigint, decimal(12,2) or array<string>"
            ) from None
        return parsed

    @property
    def digits(self) -> tuple[int, ...]:
        """A decimal's precision and scale. One without them is of the legacy kind."""
        return self.sizes or (54, 18)

    def holds(self, kind: str) -> bool:
        return self.kind == kind or any(child.holds(kind) for child in self.children)

    def __str__(self) -> str:
        parts = [str(part) for part in (*self.children, *self.sizes)]
        if self.names:
            parts = [f"{_quote(name)}:{part}" for name, part in zip(self.names, parts, strict=True)]
        if not parts:
            return self.kind
        return self.kind + ("({})" if self.sizes else "<{}>").format(",".join(parts))


class Column(NamedTuple):
    name: str
    type: Type
    nullable: bool = True


def unquote(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def _quote(name: str) -> str:
    return name if name.isidentifier() and name.isascii() else f"`{name.replace('`', '``')}`"


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _parse(tokens: deque[str]) -> Type:
    kind = tokens.popleft().lower()
    if kind in _SCALARS:
        sizes = _sizes(tokens, "(") if tokens and tokens[0] == "(" else ()
        _require(len(sizes) in _SIZE_COUNTS.get(kind, (0,)))
        _require(kind != "decimal" or not sizes or sizes[1] <= sizes[0] <= 38)
        return Type(kind, sizes)
    if kind == "vector":
        _require(tokens.popleft() == "(")
        element, sizes = _parse(tokens), _sizes(tokens, ",")
        _require(element.kind in ("float", "double") and len(sizes) == 1)
        return Type(kind, sizes, (element,))
    children: list[Type] = []
    names = []
    while (mark := tokens.popleft()) == ("," if children else "<"):
        if kind == "struct":
            names.append(unquote(tokens.popleft()))
            _require(tokens.popleft() == ":")
        children.append(_parse(tokens))
    _require(mark == ">" and (names or len(children) == _CHILD_COUNTS.get(kind)))
    return Type(kind, (), tuple(children), tuple(names))


def _sizes(tokens: deque[str], opening: str) -> tuple[int, ...]:
    sizes: list[int] = []
    while (mark := tokens.popleft()) == ("," if sizes else opening):
        sizes.append(int(tokens.popleft()))
    _require(mark == ")")
    return tuple(sizes)
