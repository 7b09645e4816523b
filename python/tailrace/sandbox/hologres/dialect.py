"""Translates Hologres SQL into statements that PostgreSQL can run."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from tailrace.sandbox.hologres import hidden_columns, refusals
from tailrace.sandbox.hologres.load import Load
from tailrace.sandbox.hologres.settings import FIXED_SCANS, TARGET_SHARDS, stored_name
from tailrace.sandbox.hologres.switches import Engine, Feature
from tailrace.sandbox.hologres.tokens import Sql, quote_name, quote_text, split
from tailrace.sandbox.hologres.wire import ServerError, unsupported

NO_OPERATION = "DO 'BEGIN END'"

_BUILT_IN_EXTENSIONS = {"hg_binlog", "roaringbitmap"}
_CURSOR_FUNCTIONS = {
    "hg_get_binlog_cursor",
    "hg_get_binlog_cursor_by_lsn",
    "hg_get_binlog_cursor_by_timestamp",
}


class Export(NamedTuple):
    """A query whose rows go to the client as Arrow."""

    query: str
    compressed: bool


@dataclass
class Command:
    sql: str
    tag: str | None = None
    """The command tag that the client expects, where the translation would give another."""
    export: Export | None = None
    load: Load | None = None
    to_plan: Sql | None = None
    """The statement, if it matters whether it has a fixed plan."""
    scan_limit: int | None = None
    """The most bytes in the result of a prefix scan."""
    is_copy: bool = False
    is_insert: bool = False
    reads_binlog: bool = False


@dataclass
class Dialect:
    """The SQL of one connection."""

    engine: Engine
    fixed: bool = False
    may_begin: bool = False
    """Whether a fixed connection takes BEGIN and COMMIT all the same."""
    targets_shards: bool = False
    fixed_scans: bool = False
    """Whether a regular connection gives prefix scans a fixed plan."""

    def translate(self, text: str, *, simple: bool = False) -> list[Command]:
        commands = [self._translate(sql, simple=simple) for sql in split(text)]
        if len(commands) > 1 and any(one.load and not one.load.is_native for one in commands):
            raise unsupported("COPY with stream_mode or on_conflict must be sent by itself")
        return commands

    def _translate(self, sql: Sql, *, simple: bool) -> Command:
        is_restricted = self.fixed and not (self.may_begin and sql[0].key in ("begin", "commit"))
        if is_restricted:
            is_planned = refusals.check_fixed(sql, simple=simple)
        else:
            is_planned = self.fixed_scans and sql[0].key == "select"
        refusals.check(sql, self.engine)
        hidden_columns.rewrite(sql, targets_shards=self.targets_shards)
        _stand_in_for_old_columns(sql)
        command = self._rewrite(sql) or Command(sql.text())
        command.reads_binlog = bool(sql.names & (_CURSOR_FUNCTIONS | hidden_columns.BINLOG_COLUMNS))
        command.is_insert = sql[0].key == "insert"
        command.to_plan = sql if is_planned else None
        return command

    def _rewrite(self, sql: Sql) -> Command | None:
        match sql[0].key, sql[1].key:
            case "copy", _:
                return self._copy(sql)
            case "create", "table":
                return self._create_table(sql)
            case "alter", "table":
                return _alter_table(sql)
            case "create", "extension" if sql.names & _BUILT_IN_EXTENSIONS:
                return Command(NO_OPERATION, tag="CREATE EXTENSION")
            case "show", name if len(sql) == 2 and _is_kept_apart(name):
                shown = f"SELECT current_setting({quote_text(name)}) AS {quote_name(name)}"
                return Command(shown, tag="SHOW")
            case "set" | "reset", _:
                self._set(sql, 0)
            case "alter", "database" | "role" | "user":
                self._set(sql, sql.find("set") or sql.find("reset") or len(sql))
        return None

    def _set(self, sql: Sql, verb: int) -> None:
        at = verb + (2 if sql[verb + 1].key in ("session", "local") else 1)
        name = sql[at].name
        if verb == 0 and name in (TARGET_SHARDS, "all"):
            self.targets_shards = sql[at + 2].value not in ("", "default")
        if verb == 0 and name in (FIXED_SCANS, "all"):
            self.fixed_scans = sql[at + 2].value in ("on", "true")
        if sql[at + 1].key != "." and stored_name(name) != name:
            sql.replace(at, at, stored_name(name))

    def _copy(self, sql: Sql) -> Command:
        is_query = sql[1].key == "("
        direction = sql.closing(1) + 1 if is_query else sql.find("from", depth=0)
        if direction is None:
            raise unsupported("Hologres exports only queries: use COPY (SELECT ...) TO STDOUT")
        if sql[direction + 1].key not in ("stdin", "stdout"):
            raise unsupported("Hologres copies only from STDIN and to STDOUT")
        opening = direction + (3 if sql[direction + 2].key == "with" else 2)
        load = None if is_query else Load.parse(sql, opening, self.engine)
        if self.fixed:
            if not (load and load.streams):
                raise unsupported("FixedFe does not support COPY without stream_mode")
            self.engine.require(Feature.FIXED_STREAM_COPY)
        if load:
            return Command(sql.text(), load=load, is_copy=True)
        items = sql.items(opening) if sql[opening].key == "(" else []
        options = {item[0].name: item[-1].value.lower() for item in items}
        form = options.get("format")
        if form not in ("arrow", "arrow_lz4"):
            return Command(sql.text(), is_copy=True)
        if not self.engine.has(Feature.ARROW):
            raise ServerError("22023", f'COPY format "{form}" not recognized')
        if len(options) > 1:
            raise ServerError("42601", f"COPY format {form} takes no other option")
        query = sql.text(2, direction - 2)
        # The statement itself is only ever prepared and described; the export runs in its place.
        export = Export(query, compressed=form == "arrow_lz4")
        return Command(f"COPY ({query}) TO STDOUT", export=export, is_copy=True)

    def _create_table(self, sql: Sql) -> Command | None:
        properties: dict[str, str] = {}
        if (start := sql.find("logical partition by list (", depth=0)) is not None:
            if not self.engine.has(Feature.LOGICAL_PARTITIONS):
                raise ServerError("42601", self.engine.lacks(Feature.LOGICAL_PARTITIONS))
            columns = (quote_name(item[0].name) for item in sql.items(start + 4))
            properties["logical_partition_columns"] = ",".join(columns)
            sql.replace(start, sql.closing(start + 4), "")
        if (start := sql.find("with (", depth=0)) is not None:
            properties |= _properties(sql, start + 1)
            sql.replace(start, sql.closing(start + 1), "")
        if not properties:
            return None
        arguments = f"{quote_text(sql.text())}, {quote_text(json.dumps(properties))}"
        return Command(f"CALL sandbox.create_table({arguments})", tag="CREATE TABLE")


def first_rows(insert: str, count: int) -> str:
    """An INSERT that writes only its first rows."""
    (sql,) = split(insert)
    end = sql.find("on conflict", depth=0) or sql.find("returning", depth=0) or len(sql)
    start = sql.find("values (", depth=0) or end
    commas = [at for at in range(start, end) if sql[at].key == "," and sql[at].depth == 0]
    if start == end:
        sql.replace(end - 1, end - 1, f"{sql[end - 1].text} LIMIT {count}")
    elif count <= len(commas):  # A LIMIT would keep the columns' types from reaching the values.
        sql.replace(commas[count - 1], end - 1, "")
    return sql.text()


def _is_kept_apart(setting: str) -> bool:
    return setting == "fixed_frontend_port" or stored_name(setting) != setting


def _stand_in_for_old_columns(sql: Sql) -> None:
    """psql describes a table of PostgreSQL 11 with a column that later catalogues lack."""
    if at := sql.find("c . relhasoids"):
        sql.replace(at, at + 2, "false")


def _alter_table(sql: Sql) -> Command | None:
    first = 4 if sql.has("if exists", 2) else 2
    last = sql.end_of_name(first)
    if not sql.has("set (", last + 1) or sql.closing(last + 2) != len(sql) - 1:
        return None
    table = quote_text(sql.text(first, last))
    properties = quote_text(json.dumps(_properties(sql, last + 2)))
    relation = f"to_regclass({table})" if first == 4 else table
    return Command(f"CALL sandbox.alter_table({relation}, {properties})", tag="ALTER TABLE")


def _properties(sql: Sql, opening: int) -> dict[str, str]:
    properties = {}
    for item in sql.items(opening):
        if len(item) < 3 or item[-2].key != "=":
            raise ServerError("42601", "a table property is written as name = 'value'")
        properties["".join(token.value for token in item[:-2])] = item[-1].value
    return properties
