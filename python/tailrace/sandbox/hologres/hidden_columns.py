"""Makes the columns that Hologres hides in every table readable, without adding them to it."""

from collections.abc import Iterator
from typing import NamedTuple

from tailrace.sandbox.hologres.tokens import Sql, quote_text

SHARD_COLUMN = "hg_shard_id"
BINLOG_COLUMNS = {"hg_binlog_lsn", "hg_binlog_event_type", "hg_binlog_timestamp_us"}

_SET_OPERATORS = {"union", "intersect", "except"}
_NOT_AN_ALIAS = _SET_OPERATORS | {
    *("where", "group", "having", "window", "order", "limit", "offset", "fetch", "for"),
    *("join", "inner", "left", "right", "full", "cross", "natural", "tablesample"),
    *("set", "using", "returning", "on", "with"),
}


class Source(NamedTuple):
    """The first table that a SELECT, UPDATE or DELETE names."""

    query: range
    """The tokens of that statement or subquery."""
    first: int
    last: int
    """With `first`, the tokens of the table and its alias."""
    table: str
    alias: str
    is_catalogue: bool


def rewrite(sql: Sql, *, targets_shards: bool) -> None:
    if not (targets_shards or SHARD_COLUMN in sql.names or sql.names & BINLOG_COLUMNS):
        return
    claimed: set[int] = set()
    for source in reversed(list(sources(sql))):  # A subquery has first claim on its tokens.
        own = [index for index in source.query if index not in claimed]
        claimed.update(own)
        is_select = sql[source.query.start].key == "select"
        if is_select and any(sql[index].name in BINLOG_COLUMNS for index in own):
            _read_binlog(sql, source, own)
            continue
        # PostgreSQL reads `t.f` as a call of the function f on the row, if t has no such column.
        shard = f"{source.alias}.{SHARD_COLUMN}"
        for index in own:
            if sql[index].name == SHARD_COLUMN and sql[index - 1].key not in (".", "as"):
                sql.replace(index, index, shard)
        if is_select and targets_shards and not source.is_catalogue:
            targets = f"JOIN (SELECT) hg_targets ON {shard} = ANY (sandbox.target_shards())"
            sql.replace(source.first, source.last, f"{source.table} {source.alias} {targets}")


def sources(sql: Sql) -> Iterator[Source]:
    for start, token in enumerate(sql.tokens):
        if token.key not in ("select", "update", "delete"):
            continue
        if token.key == "update" and sql[start - 1].key in ("do", "for", "key"):
            continue
        query = range(start, _end_of_query(sql, start))
        before = start if token.key == "update" else _from_keyword(sql, query)
        if before is not None and (source := _source(sql, query, before + 1)):
            yield source


def _from_keyword(sql: Sql, query: range) -> int | None:
    for index in query:
        is_from = sql[index].key == "from" and not sql.has("distinct from", index - 1)
        if is_from and sql[index].depth == sql[query.start].depth:
            return index
    return None


def _end_of_query(sql: Sql, start: int) -> int:
    depth, end = sql[start].depth, start
    while end < len(sql) and sql[end].depth >= depth:
        if sql[end].depth == depth and sql[end].key in _SET_OPERATORS:
            break
        end += 1
    return end


def _source(sql: Sql, query: range, first: int) -> Source | None:
    start = first + (sql[first].key == "only")
    end = sql.end_of_name(start)
    if not sql[start].name or sql[end + 1].key == "(":  # A subquery, or a function.
        return None
    last = end
    if sql[end + 1].key == "as":
        last = end + 2
    elif sql[end + 1].name and sql[end + 1].key not in _NOT_AN_ALIAS:
        last = end + 1
    schema = sql[end - 2].name if end > start else ""
    is_catalogue = schema in ("hologres", "information_schema") or sql[start].name.startswith("pg_")
    return Source(query, first, last, sql.text(first, end), sql[last].text, is_catalogue)


def _read_binlog(sql: Sql, source: Source, own: list[int]) -> None:
    """Naming a binlog column makes a query read the table's log instead of its rows."""
    records = f"sandbox.records({quote_text(source.table)}) hg_log"
    rows = f"jsonb_populate_record(NULL::{source.table}, hg_log.hg_fields) {source.alias}"
    sql.replace(source.first, source.last, f"{records} CROSS JOIN LATERAL {rows}")
    for index in own:
        if sql[index].key == "*" and sql[index - 1].key in ("select", ","):
            sql.replace(index, index, f"{source.alias}.*")
        elif sql[index].name in BINLOG_COLUMNS and sql[index - 1].key == ".":
            sql.replace(index - 2, index - 2, "hg_log")
