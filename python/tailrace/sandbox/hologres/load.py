"""Reads a COPY FROM STDIN statement, whose options go beyond PostgreSQL's."""

from typing import NamedTuple, Self

from tailrace.sandbox.hologres.switches import Engine, Feature
from tailrace.sandbox.hologres.tokens import Sql, Token
from tailrace.sandbox.hologres.wire import ServerError, unsupported

_OWN_OPTIONS = ("stream_mode", "on_conflict", "schema_version", "format")
_BOOLEANS = {"true": True, "on": True, "stream_mode": True, "false": False, "off": False}


class Load(NamedTuple):
    table: str
    columns: list[str]
    """Empty if the statement lists none."""
    form: str
    streams: bool
    on_conflict: str | None
    schema_version: str | None
    options: dict[str, list[Token]]
    """Those that are PostgreSQL's, such as the delimiter."""

    @classmethod
    def parse(cls, sql: Sql, opening: int, engine: Engine) -> Self:
        """The options, if there are any, start at `opening`."""
        end = sql.end_of_name(1)
        columns = [item[0].name for item in sql.items(end + 1)] if sql[end + 1].key == "(" else []
        items = sql.items(opening) if sql[opening].key == "(" else []
        options = {item[0].name: item for item in items}
        own = {key: options.pop(key)[-1].value.lower() for key in _OWN_OPTIONS if key in options}
        if (streams := _BOOLEANS.get(own.get("stream_mode", "off"))) is None:
            raise ServerError("42601", "stream_mode requires a Boolean value")
        form = "binary" if sql[opening].key == "binary" else own.get("format", "text")
        conflict, version = own.get("on_conflict"), own.get("schema_version")
        load = cls(sql.text(1, end), columns, form, streams, conflict, version, options)
        load._check(engine)
        if items:
            sql.replace(opening, sql.closing(opening), load.postgres_options)
        return load

    @property
    def is_binary(self) -> bool:
        return self.form in ("binary", "binaryrow")

    @property
    def is_native(self) -> bool:
        """Whether PostgreSQL's own COPY does the same."""
        return not (self.streams or self.on_conflict)

    @property
    def postgres_options(self) -> str:
        others = (" ".join(token.text for token in item) for item in self.options.values())
        form = "binary" if self.is_binary else self.form
        return "(" + ", ".join([f"format {form}", *others]) + ")"

    def _check(self, engine: Engine) -> None:
        if self.form not in ("text", "csv", "binary", "binaryrow"):
            raise ServerError("22023", f'COPY format "{self.form}" not recognized')
        if self.on_conflict not in (None, "update", "ignore"):
            raise ServerError("22023", f'on_conflict is update or ignore, not "{self.on_conflict}"')
        is_versioned = self.schema_version is not None
        if (self.is_binary or is_versioned) and not self.streams:
            raise unsupported("Hologres takes binary COPY and schema_version only with stream_mode")
        if self.streams and "header" in self.options:
            raise unsupported("COPY with stream_mode takes no header")
        for is_used, feature in (
            (self.streams, Feature.STREAM_COPY),
            (self.on_conflict and not self.streams, Feature.BULK_UPSERT),
            (self.form == "binaryrow" or is_versioned, Feature.BINARY_ROW_COPY),
        ):
            if is_used:
                engine.require(feature)
