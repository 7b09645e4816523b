"""The Storage API's filters: SQL text as the Java SDK prints it, in three-valued logic."""

import operator
import re
from collections import deque
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from tailrace.sandbox.maxcompute.datatypes import (
    INTEGER_BITS,
    TEXTS,
    TIMESTAMPS,
    Column,
    Row,
    Seconds,
    unquote,
)

Test = Callable[[Row], bool | None]

_TOKEN = re.compile(
    r"""`(?:[^`]|``)*` | \w*'(?:[^'\\]|\\.)*' | -?\d[\d.]*(?:e[-+]?\d+)?\w*
        | [<>!]= | <> | \w+ | \S""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_NUMBER = re.compile(r"(-?\d+\.?\d*(?:e[-+]?\d+)?)(?:bd|[ylsfd])?", re.IGNORECASE)
_COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}
_FAMILIES = {
    **dict.fromkeys((*INTEGER_BITS, "decimal"), "number"),
    **dict.fromkeys(("float", "double"), "double"),
    **dict.fromkeys(TEXTS, "string"),
    **dict.fromkeys(("datetime", *TIMESTAMPS), "time"),
}
_EPOCH = datetime(1970, 1, 1)


class _Operand(NamedTuple):
    family: str
    value: Callable[[Row], Any]


def parse(text: str, columns: Sequence[Column]) -> Test:
    """Raises ValueError for text that it does not know, and for operands that do not compare."""
    parser = _Parser(text, columns)
    test = parser.any_of()
    parser.expect("")
    return test


class _Parser:
    def __init__(self, text: str, columns: Sequence[Column]) -> None:
        self._tokens = deque(_TOKEN.findall(text))
        self._columns = columns

    def any_of(self) -> Test:
        return _join(self._separated("or", self._all_of), decisive=True)

    def expect(self, word: str) -> None:
        if (found := self._next()).lower() != word:
            raise ValueError(f"expected {word or 'the end'} and found {found or 'the end'}")

    def _all_of(self) -> Test:
        return _join(self._separated("and", self._factor), decisive=False)

    def _factor(self) -> Test:
        if self._takes("not"):
            return _negate(self._factor())
        if self._takes("("):
            test = self.any_of()
            self.expect(")")
            return test
        left = self._operand()
        if self._takes("is"):
            wanted = not self._takes("not")
            self.expect("null")
            return lambda row: (left.value(row) is None) == wanted
        if self._tokens and self._tokens[0] in _COMPARISONS:
            return _compare(_COMPARISONS[self._next()], left, self._operand())
        negated = self._takes("not")
        self.expect("in")
        self.expect("(")
        members = self._separated(",", lambda: _compare(operator.eq, left, self._operand()))
        self.expect(")")
        test = _join(members, decisive=True)
        return _negate(test) if negated else test

    def _operand(self) -> _Operand:
        token = self._next()
        if literal := _literal(token):
            return _Operand(literal[0], lambda _: literal[1])
        for index, (name, kind, _) in enumerate(self._columns):
            if name == unquote(token).lower():
                value = (
                    _milliseconds(index) if kind.kind == "datetime" else operator.itemgetter(index)
                )
                return _Operand(_FAMILIES.get(kind.kind, kind.kind), value)
        raise ValueError(f"{token or 'the end'} is neither a column nor a constant")

    def _separated(self, separator: str, item: Callable[[], Test]) -> list[Test]:
        tests = [item()]
        while self._takes(separator):
            tests.append(item())
        return tests

    def _takes(self, word: str) -> bool:
        return bool(self._tokens and self._tokens[0].lower() == word and self._next())

    def _next(self) -> str:
        return str(self._tokens.popleft()) if self._tokens else ""


def _literal(token: str) -> tuple[str, Any] | None:
    """The family and value of a constant. Times are in UTC."""
    if number := _NUMBER.fullmatch(token):
        return "number", Decimal(number[1])
    if token.lower() in ("true", "false"):
        return "boolean", token.lower() == "true"
    if token.startswith("`") or not token.endswith("'"):
        return None
    prefix, _, text = token[:-1].partition("'")
    match prefix.lower():
        case "":
            plain = re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text)
            return "string", plain.encode()
        case "x":
            return "binary", bytes.fromhex(text)
        case "date":
            return "date", (date.fromisoformat(text) - _EPOCH.date()).days
        case "datetime" | "timestamp" | "timestamp_ntz":
            whole, _, fraction = text.partition(".")
            elapsed = datetime.strptime(whole, "%Y-%m-%d %H:%M:%S") - _EPOCH
            return "time", Seconds(elapsed // timedelta(seconds=1), int(fraction.ljust(9, "0")))
    return None


def _milliseconds(index: int) -> Callable[[Row], Seconds | None]:
    return lambda row: None if row[index] is None else Seconds.of(row[index] * 10**6)


def _compare(holds: Callable[[Any, Any], bool], left: _Operand, right: _Operand) -> Test:
    as_doubles = {left.family, right.family} == {"number", "double"}
    if not as_doubles and (
        left.family != right.family or left.family in ("array", "map", "struct")
    ):
        raise ValueError(f"a {left.family} cannot be compared with a {right.family}")

    def test(row: Row) -> bool | None:
        first, second = left.value(row), right.value(row)
        if first is None or second is None:
            return None
        return holds(float(first), float(second)) if as_doubles else holds(first, second)

    return test


def _negate(test: Test) -> Test:
    return lambda row: None if (result := test(row)) is None else not result


def _join(tests: list[Test], *, decisive: bool) -> Test:
    """OR where one true decides, and AND where one false does."""

    def joined(row: Row) -> bool | None:
        results = {test(row) for test in tests}
        return decisive if decisive in results else None if None in results else not decisive

    return tests[0] if len(tests) == 1 else joined
