"""Decides whether a statement has a fixed plan, without which a fixed connection refuses it.

Hologres goes by a statement's shape, and so does this: `_shape` reduces a part of a statement to
words such as `#0 = any ( ? ::int4[] )`, which regular expressions then judge.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from tailrace.sandbox.hologres.catalogue import Column, Table
from tailrace.sandbox.hologres.hidden_columns import BINLOG_COLUMNS, SHARD_COLUMN
from tailrace.sandbox.hologres.relay import Translate
from tailrace.sandbox.hologres.switches import Engine, Feature
from tailrace.sandbox.hologres.tokens import Sql, Token
from tailrace.sandbox.hologres.wire import Message, ServerError

Plan = Literal["write", "get", "prefix scan"]
Tokens = Sequence[Token]


def _list(item: str) -> str:
    return f"{item}(?: , {item})*+"


_COLUMN = r"#\d+"
_VALUE = r"(?:- )?\?(?: ::\S+)*+"
_UNNEST = r"unnest \( \? ::\S+\[\] \)"
_ROW = rf"\( {_list(_VALUE)} \)"
_OPERAND = rf"(?:{_VALUE}|(?:\w+ \. )?{_COLUMN}|coalesce \( (?:\w+ \. )?{_COLUMN} , {_VALUE} \))"
_CHECK = rf"{_OPERAND} (?:(?:[<>!] )?[<>=] {_OPERAND}|is (?:not )?\?)"
_EQUAL = rf"{_COLUMN} = {_VALUE}"
_AMONG = rf"{_COLUMN} (?:= any \( {_VALUE} \)|in {_ROW})"
_AMONG_UNNESTED = rf"(?:{_COLUMN}|\( {_list(_COLUMN)} \)) in \( select {_list(_UNNEST)} \)"
_INSERT = (
    rf"(?:as \S+ )?(?P<columns>\( {_list(_COLUMN)} \) )?"
    rf"(?:values {_list(_ROW)}|select (?P<arrays>{_list(_UNNEST)}))"
    rf"(?: on conflict \( {_list(_COLUMN)} \) do "
    r"(?:nothing|update set (?P<updates>.+?)(?: where (?P<condition>.+))?))?"
)

_KEYWORDS = {
    *("and", "any", "as", "by", "conflict", "do", "in", "is", "not", "nothing", "on", "order"),
    *("select", "set", "update", "values", "where"),
}
_NEVER = {
    *("avg", "count", "max", "min", "sum"),  # As functions.
    *("distinct", "for", "group", "join", "limit", "offset", "over", "returning", "union"),
}
_TYPE_WORDS = {"precision", "varying", "with", "without", "time", "zone"}
# The types that the vendor's clients send through unnest, and other spellings of the cast.
_UNNESTED_TYPES = {
    "bool": ["boolean"],
    "int2": ["smallint"],
    "int4": ["int", "integer"],
    "int8": ["bigint"],
    "float4": ["real"],
    "float8": ["double_precision"],
    "numeric": ["decimal"],
    "varchar": ["character_varying", "text"],
    "bpchar": ["text"],
    "time": ["time_without_time_zone"],
    "timestamp": ["timestamp_without_time_zone"],
    "timestamptz": ["timestamp_with_time_zone"],
    **{name: [] for name in ("text", "bytea", "date", "json", "jsonb")},
}


class NoFixedPlanError(ServerError):
    def __init__(self, reason: str) -> None:
        super().__init__("0A000", f"Could not generate fixed plan: {reason}")


def table_name(sql: Sql) -> str:
    return sql.text(*_table_tokens(sql))


def check(sql: Sql, table: Table | None, engine: Engine) -> Plan:
    if table is None or sql.names & {SHARD_COLUMN, *BINLOG_COLUMNS}:
        raise NoFixedPlanError("only the columns of an internal table have one")
    first, last = _table_tokens(sql)
    planner = _Planner(table, engine)
    planner.check_words(sql)
    if sql[0].key == "insert":
        planner.insert(sql.tokens[last + 1 :])
        return "write"
    if table.is_parent:
        raise NoFixedPlanError("SELECT and DELETE must name a partition, not its parent")
    if sql[last + 1].key != "where" or not table.key:
        raise NoFixedPlanError("the table needs a primary key, and a WHERE straight after its name")
    end = sql.find("order by", depth=0) or len(sql)
    groups = [list(_split(group, "and")) for group in _split(sql.tokens[last + 2 : end], "or")]
    if sql[0].key == "delete":
        planner.delete(groups)
        return "write"
    return planner.select(sql.tokens[1 : first - 1], groups, sql.tokens[end:])


def limit_scan(limit: int) -> Translate:
    """Fails a prefix scan whose rows take more than `limit` bytes."""
    size = 0

    def translate(reply: Message) -> Sequence[Message]:
        nonlocal size
        size += len(reply.body) if reply.kind == b"D" else 0
        if size <= limit or reply.kind not in b"DCs":
            return [reply]
        error = ServerError("XX000", "scan result size larger than fixed scan size limit")
        return [] if reply.kind == b"D" else [error.response()]

    return translate


class _Planner:
    def __init__(self, table: Table, engine: Engine) -> None:
        self._table = table
        self._engine = engine
        self._columns = list(table.columns.values())
        self._marks = {name: f"#{index}" for index, name in enumerate(table.columns)}
        self._key = [self._marks[name] for name in table.key]

    def check_words(self, sql: Sql) -> None:
        for index, token in enumerate(sql.tokens):
            is_column = token.name in self._marks and sql[index + 1].key != "("
            is_subquery = token.key == "select" and index and sql[index + 1].key != "unnest"
            if is_subquery or (token.key in _NEVER and not is_column):
                raise NoFixedPlanError(f"it has no {token.key.upper()} there")

    def insert(self, tokens: Tokens) -> None:
        if not (parts := re.fullmatch(_INSERT, self._shape(tokens))):
            raise NoFixedPlanError(
                "INSERT takes VALUES of constants, or SELECT unnest($n::type[]), ..."
            )
        columns = self._named(parts["columns"] or "") or self._columns
        self._check_types(columns, lacking={"roaringbitmap"})
        _check_casts(columns, parts["arrays"] or "")
        updates, condition = parts["updates"], parts["condition"]
        if updates and not re.fullmatch(rf"(?:({_COLUMN}) = excluded \. \1(?: , |$))+", updates):
            self._require(Feature.FIXED_EXPRESSIONS)
        if condition and not re.fullmatch(rf"{_CHECK}|\( {_CHECK} \)", condition):
            self._require(Feature.FIXED_EXPRESSIONS)

    def delete(self, groups: list[list[Tokens]]) -> None:
        for group in groups:
            named, others = self._key_terms(group, f"{_EQUAL}|{_AMONG}")
            if set(named) != set(self._key):
                raise NoFixedPlanError(
                    "DELETE must name the whole primary key, with =, = ANY or IN (...)"
                )
            if others and not re.fullmatch(_CHECK, " and ".join(others)):
                self._require(Feature.FIXED_DELETE_EXPRESSIONS)

    def select(self, outputs: Tokens, groups: list[list[Tokens]], order: Tokens) -> Plan:
        listed = self._shape(outputs)
        columns = self._columns if listed == "*" else self._named(listed)
        self._check_types(columns, lacking={"roaringbitmap", "jsonb"})
        if not re.fullmatch(rf"\*|{_list(_COLUMN)}", listed):
            self._require(Feature.FIXED_EXPRESSIONS)
        if not order and all(map(self._is_get, groups)):
            return "get"
        if len(groups) > 1 or not self._is_prefix_scan(groups[0]):
            raise NoFixedPlanError(
                "WHERE must name the whole primary key and nothing else, or one value of a prefix "
                "of it that covers the distribution key"
            )
        if not self._table.stores_rows:
            raise NoFixedPlanError("a prefix scan needs a table whose orientation includes row")
        if order and not re.fullmatch(f"order by {_list(_COLUMN)}", self._shape(order)):
            raise NoFixedPlanError("ORDER BY takes only columns")
        return "prefix scan"

    def _is_get(self, group: list[Tokens]) -> bool:
        if len(group) == 1 and re.fullmatch(_AMONG_UNNESTED, term := self._shape(group[0])):
            self._require(Feature.FIXED_UNNEST_GET)
            _check_casts(self._named(term), term)
            return sorted(re.findall(_COLUMN, term)) == sorted(self._key)
        named, others = self._key_terms(group, f"{_EQUAL}|{_AMONG}")
        return not others and sorted(named) == sorted(self._key)

    def _is_prefix_scan(self, group: list[Tokens]) -> bool:
        named, others = self._key_terms(group, _EQUAL)
        prefix, rest = self._key[: len(named)], self._key[len(named) :]
        return (
            set(named) == set(prefix)
            and {self._marks[name] for name in self._table.distribution_key} <= set(prefix)
            and all(rest and re.fullmatch(f"{rest[0]} [<>] (?:= )?{_VALUE}", t) for t in others)
        )

    def _key_terms(self, group: list[Tokens], pattern: str) -> tuple[list[str], list[str]]:
        """The key columns that terms of a pattern name, and the other terms."""
        named, others = [], []
        for term in map(self._shape, group):
            column = term.partition(" ")[0]
            if column in self._key and re.fullmatch(pattern, term):
                named.append(column)
            else:
                others.append(term)
        return named, others

    def _check_types(self, columns: list[Column], lacking: set[str]) -> None:
        for column in columns:
            if column.type_name in lacking:
                raise NoFixedPlanError(f'column "{column.name}" is of type {column.type_name}')
            if column.type_name in ("time", "timetz"):
                self._require(Feature.FIXED_TIMES)

    def _require(self, feature: Feature) -> None:
        if not self._engine.has(feature):
            raise NoFixedPlanError(self._engine.lacks(feature))

    def _named(self, shape: str) -> list[Column]:
        return [self._columns[int(mark[1:])] for mark in re.findall(_COLUMN, shape)]

    def _shape(self, tokens: Tokens) -> str:
        """A column becomes `#` and its position, a constant or parameter `?`, a cast one word."""
        words, index = [], 0
        keys = [*(token.key for token in tokens), ""]
        while index < len(tokens):
            token, index = tokens[index], index + 1
            if token.key == keys[index] == ":":
                cast, index = _cast(tokens, index + 1)
                words.append(f"::{cast}")
            elif token.kind in ("number", "string") or token.key in ("null", "true", "false"):
                words.append("?")
            elif token.name in self._marks and token.key not in _KEYWORDS and keys[index] != ".":
                words.append(
                    (token.key or "name") if keys[index] == "(" else self._marks[token.name]
                )
            else:
                words.append(token.key.replace("#", "xor") or "name")
        return " ".join(words)


def _table_tokens(sql: Sql) -> tuple[int, int]:
    before = 1 if sql[0].key == "insert" else sql.find("from", depth=0)
    if before is None or not sql[before + 1].name:
        raise NoFixedPlanError("only reads and writes of a table have one")
    return before + 1, sql.end_of_name(before + 1)


def _split(tokens: Tokens, operator: str) -> Iterator[Tokens]:
    """The operands of AND or OR, without the parentheses around them."""
    while len(tokens) > 2 and all(token.depth > tokens[0].depth for token in tokens[1:-1]):
        tokens = tokens[1:-1]
    cuts = [i for i, t in enumerate(tokens) if t.key == operator and t.depth == tokens[0].depth]
    if not cuts:
        yield tokens
        return
    for start, end in zip([-1, *cuts], [*cuts, len(tokens)], strict=True):
        yield from _split(tokens[start + 1 : end], operator)


def _cast(tokens: Tokens, start: int) -> tuple[str, int]:
    """The name of a type without its schema and modifier, and where it ends."""
    end, words = start, list[str]()
    while end < len(tokens):
        token, base = tokens[end], tokens[start].depth
        if token.key == ".":
            words.clear()
        elif (token.name and not words) or token.key in {*_TYPE_WORDS, "[", "]"}:
            words.append(token.value)
        elif not (token.depth > base or (token.depth == base and token.key in ("(", ")"))):
            break
        end += 1
    return re.sub(r"[^\w\[\]]", "_", "_".join(words)).replace("_[_]", "[]"), end


def _check_casts(columns: list[Column], unnested: str) -> None:
    for column, cast in zip(columns, re.findall(r"::(\S+)\[\]", unnested), strict=False):
        if column.type_name not in _UNNESTED_TYPES:
            raise NoFixedPlanError(
                f'unnest cannot carry {column.declared_type} column "{column.name}"'
            )
        if cast not in (column.type_name, *_UNNESTED_TYPES[column.type_name]):
            raise NoFixedPlanError(f'column "{column.name}" needs a cast to {column.type_name}[]')
