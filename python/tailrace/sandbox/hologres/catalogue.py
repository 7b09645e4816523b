"""What the proxy must know about a table to judge a statement or to load rows into it."""

import json
from typing import NamedTuple

from tailrace.sandbox.hologres.relay import Relay

_DESCRIBE = """
    SELECT json_build_object(
        'is_parent', (SELECT relkind = 'p' FROM pg_class WHERE oid = relation),
        'stores_rows', coalesce(properties ->> 'orientation' LIKE '%row%', false),
        'schema_version', schema_version,
        'distribution_key', hashed_names,
        'key', ARRAY(SELECT attname FROM pg_constraint
                     JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
                     WHERE conrelid = relation AND contype = 'p'
                     ORDER BY array_position(conkey, attnum)),
        'columns', ARRAY(SELECT json_build_array(attname, atttypid::bigint, atttypmod, typname,
                                                 format_type(atttypid, atttypmod),
                                                 attgenerated <> '')
                         FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
                         WHERE attrelid = relation AND attnum = ANY (column_numbers)
                         ORDER BY attnum))
    FROM sandbox.tables WHERE relation = {relation}"""


class Column(NamedTuple):
    name: str
    type_oid: int
    modifier: int
    type_name: str
    """As the catalogue has it, such as `int4` or `_text`."""
    declared_type: str
    is_generated: bool


class Table(NamedTuple):
    is_parent: bool
    """Whether its rows are in physical partitions."""
    stores_rows: bool
    schema_version: int
    distribution_key: list[str]
    key: list[str]
    columns: dict[str, Column]


async def describe(relay: Relay, name: str, *, missing_ok: bool = False) -> Table | None:
    """None for a view, a catalogue or a temporary table."""
    relation = "to_regclass($1)" if missing_ok else "$1::regclass"
    for (text,) in await relay.query(_DESCRIBE.format(relation=relation), name):
        fields = json.loads(text or b"")
        columns = {column[0]: Column(*column) for column in fields.pop("columns")}
        return Table(columns=columns, **fields)
    return None
