"""What PostgreSQL would run, but Hologres lacks or no client of the vendor's relies on."""

from tailrace.sandbox.hologres.hidden_columns import sources
from tailrace.sandbox.hologres.switches import Engine, Feature
from tailrace.sandbox.hologres.tokens import Sql
from tailrace.sandbox.hologres.wire import ServerError, unsupported

_SYSTEM_COLUMNS = {"ctid", "xmin", "xmax", "cmin", "cmax"}
_MISSING_FUNCTIONS = {
    "pg_copy_logical_replication_slot",
    "pg_create_logical_replication_slot",
    "pg_current_snapshot",
    "pg_current_wal_lsn",
    "pg_current_xact_id",
    "pg_export_snapshot",
    "pg_partition_ancestors",
    "pg_partition_root",
    "pg_partition_tree",
    "txid_current_snapshot",
}
_MISSING_STATEMENTS = ("declare", "listen", "merge", "savepoint", "set transaction snapshot")
_STRONG_ISOLATION = ("repeatable read", "serializable")

_ALWAYS_FIXED = (
    ["select", "1"],
    ["select", "hg_version", "(", ")"],
    ["select", "hg_fixed_conn_id", "(", ")"],
)


def check(sql: Sql, engine: Engine) -> None:
    for phrase in _MISSING_STATEMENTS:
        if sql.has(phrase):
            raise unsupported(f"{phrase.upper()} is not supported by Hologres")
    if sql[0].key in ("begin", "start", "set"):
        values = {token.value.lower() for token in sql.tokens if token.kind == "string"}
        for level in _STRONG_ISOLATION:
            is_set = level in values and sql[1].name.endswith("transaction_isolation")
            if is_set or sql.find(f"isolation level {level}"):
                raise unsupported(f"isolation level {level.upper()} is not supported by Hologres")
    for name in _SYSTEM_COLUMNS:
        # Only the catalogues are PostgreSQL's own tables.
        if _reads_column(sql, name) and not all(one.is_catalogue for one in sources(sql)):
            raise _no_column(name)
    for name in sql.names & _MISSING_FUNCTIONS:
        raise _no_function(name)
    if sql[0].key == "create" and sql.find("inherits (", depth=0):
        raise unsupported("INHERITS is not supported by Hologres")
    _check_release(sql, engine)


def check_fixed(sql: Sql, *, simple: bool) -> bool:
    """A fixed front end runs little but prepared statements. True if this one needs a plan."""
    verb, words = sql[0].key, [token.value for token in sql.tokens[:5]]
    if verb in ("set", "deallocate", "copy") or words in _ALWAYS_FIXED:
        return False
    if simple or verb not in ("select", "insert", "delete"):
        raise unsupported(f"FixedFe does not support simple query of <{verb.upper()}> type")
    return True


def _check_release(sql: Sql, engine: Engine) -> None:
    if not engine.has(Feature.GENERATED_COLUMNS):
        if _reads_column(sql, "attgenerated"):
            raise _no_column("attgenerated")
        if sql[0].key in ("create", "alter") and sql.find("generated always as ("):
            raise ServerError("42601", engine.lacks(Feature.GENERATED_COLUMNS))
    reads_time_format = {"hg_partitioning_config", "time_format"} <= sql.names
    if reads_time_format and not engine.has(Feature.PARTITION_TIME_FORMAT):
        raise _no_column("time_format")
    for name, feature in (
        ("hg_fixed_conn_id", Feature.FIXED_CONNECTION_ID),
        ("hg_list_logical_partition", Feature.LOGICAL_PARTITIONS),
    ):
        if name in sql.names and not engine.has(feature):
            raise _no_function(name)


def _reads_column(sql: Sql, name: str) -> bool:
    """Drivers stand in for a column that a server lacks with `NULL AS name`."""
    return name in sql.names and any(
        token.name == name and sql[index - 1].key != "as" for index, token in enumerate(sql.tokens)
    )


def _no_column(name: str) -> ServerError:
    return ServerError("42703", f'column "{name}" does not exist')


def _no_function(name: str) -> ServerError:
    return ServerError("42883", f"function {name} does not exist")
