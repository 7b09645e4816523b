"""The readers. They only spell their arguments as options, which the engine validates."""

from __future__ import annotations

from datetime import datetime
from typing import Any, Literal

from tailrace import _native, _odps_options
from tailrace._odps_options import Partition
from tailrace._options import Keywords, key_names, names, schema_fields, uri_option
from tailrace.dataframe import DataFrame
from tailrace.datatype import DataType

_KEYWORDS = Keywords(_native.read_hologres_options())
_ODPS_KEYWORDS = Keywords(_native.read_odps_options())


def read_hologres(
    endpoint: str,
    *,
    db_name: str,
    table_name: str,
    username: str,
    password: str,
    schema: dict[str, DataType] | Literal["infer"] | None = None,
    primary_key: str | list[str] | None = None,
    columns: list[str] | None = None,
    connection_pool_size: int = 5,
    connection_pool_name: str = "default",
    connection_fixed: bool | None = None,
    connection_max_idle_ms: int = 60000,
    connection_ssl_mode: Literal[
        "disable", "prefer", "require", "verify-ca", "verify-full"
    ] = "prefer",
    connection_ssl_root_cert_location: str | None = None,
    retry_count: int = 10,
    retry_sleep_step_ms: int = 5000,
    meta_cache_ttl_ms: int = 600000,
    serverless_computing: bool = False,
    binlog: bool = True,
    binlog_read_mode: Literal["AUTO", "JDBC", "HOLOHUB"] = "AUTO",
    binlog_change_log_mode: Literal["ALL", "UPSERT", "ALL_AS_APPEND_ONLY"] = "ALL",
    binlog_startup_mode: Literal[
        "INITIAL", "EARLIEST_OFFSET", "TIMESTAMP", "LATEST_OFFSET"
    ] = "INITIAL",
    binlog_batch_size: int = 512,
    binlog_request_timeout_ms: int = 300000,
    binlog_project_columns: bool | None = None,
    binlog_compression: bool | None = None,
    partition_binlog_mode: Literal["DISABLE", "STATIC", "DYNAMIC"] = "DISABLE",
    partition_binlog_lateness_timeout_minutes: int = 60,
    partition_values_to_read: str | list[str] | None = None,
    start_time: str | datetime | None = None,
    fetch_size: int = 512,
    scan_timeout_seconds: int = 600,
    filter_push_down: bool = False,
    binlog_filter_push_down: bool = False,
    prefer_physical_column_over_metadata_column: bool = False,
    lookup_batch_size: int = 256,
    lookup_timeout_ms: int = 0,
    lookup_column_table: bool = False,
    lookup_insert_if_not_exists: bool = False,
    lookup_async: bool = True,
    lookup_filter_push_down: bool = False,
    cache: Literal["None", "LRU"] = "None",
    cache_size: int = 100000,
    cache_ttl_ms: int | None = None,
    cache_empty: bool = True,
    async_: bool = False,
    extra_options: dict[str, Any] | None = None,
) -> DataFrame:
    """Reads a table as a snapshot followed by its changes or, with `binlog=False`, as one scan.

    Nothing is read, and no connection is opened, until an action runs; only `schema="infer"`
    connects at once. docs/options.md describes every keyword.

    Args:
        endpoint: The server, as "host:port".
        table_name: "table" or "schema.table".
        password: Like the other login arguments, it may be "${secret_values.NAME}".
        schema: Each column's type by its name, or "infer" to take them and the key from the server.
        primary_key: One or more columns that are unique in the table. UPSERT mode needs it.
        columns: The columns of `schema` to read; all by default.
        extra_options: Options by their connector keys. They win over the keywords.

    Raises:
        ValueError: If `schema` is missing, or an option is unknown, invalid or in conflict.
    """
    return _read({}, **locals())


def read_postgres(
    uri: str = "",
    *,
    table_name: str,
    schema: dict[str, DataType] | Literal["infer"] = "infer",
    primary_key: str | list[str] | None = None,
    columns: list[str] | None = None,
    binlog: bool = True,
    binlog_change_log_mode: Literal["ALL", "UPSERT", "ALL_AS_APPEND_ONLY"] = "ALL",
    extra_options: dict[str, Any] | None = None,
    **keywords: Any,
) -> DataFrame:
    """Reads a table as `read_hologres` does, with libpq's conventions and an inferred schema.

    Args:
        uri: A libpq URI or connection string. What it leaves out comes from the `PG*` variables
            and the password file.
        keywords: Any other keyword of `read_hologres`.
    """
    _KEYWORDS.check_known("read_postgres", keywords)
    return _read(
        uri_option(uri),
        table_name=table_name,
        schema=schema,
        primary_key=primary_key,
        columns=columns,
        binlog=binlog,
        binlog_change_log_mode=binlog_change_log_mode,
        extra_options=extra_options,
        **keywords,
    )


def read_odps(
    endpoint: str,
    *,
    schema: dict[str, DataType] | Literal["infer"] | None = None,
    columns: list[str] | None = None,
    tunnel_endpoint: str | None = None,
    project: str,
    schema_name: str | None = None,
    table_name: str,
    access_id: str,
    access_key: str,
    partition: Partition | None = None,
    compress_algorithm: Literal["RAW", "ZLIB", "SNAPPY"] = "SNAPPY",
    quota_name: str | None = None,
    max_partition_count: int = 100,
    use_arrow: bool = False,
    split_size: str = "256mb",
    compress_codec: Literal["", "ZSTD", "LZ4_FRAME"] = "",
    dynamic_load_balance: bool = False,
    start_partition: Partition | None = None,
    subscribe_interval_in_sec: int = 30,
    modified_table_operation: Literal["NONE", "SKIP"] = "NONE",
    cache: Literal["ALL"] = "ALL",
    cache_size: int = 100000,
    cache_ttl_ms: int = 9223372036854775807,
    cache_reload_time_blacklist: str | None = None,
    max_load_retries: int = 10,
    security_token: str | None = None,
    region: str | None = None,
) -> DataFrame:
    """Reads a MaxCompute table once or, with `start_partition`, each partition as it appears.

    Nothing is read, and no connection is opened, until an action runs; only `schema="infer"`
    connects at once. docs/options.md describes every keyword.

    Args:
        endpoint: The service, as "https://HOST/api".
        schema: Each column's type by its name, or "infer" to take them from the service.
        columns: The columns of `schema` to read; all by default.
        access_key: Like the other login arguments, it may be "${secret_values.NAME}".
        partition: "ds=202604*,hh=08", a (column, value) tuple, a list of those, or "max_pt()".
        start_partition: The first partition of an endless read, in the same forms.

    Raises:
        ValueError: If `schema` is missing, or an option is invalid or in conflict.
    """
    return _read_odps(**locals())


def _read_odps(*, schema: object, columns: object, **keywords: object) -> DataFrame:
    options = _odps_options.spell(_ODPS_KEYWORDS, keywords)
    frame = DataFrame(_native.read_odps(options, schema_fields(schema), []))
    return frame if columns is None else frame.select(names("columns", columns))


def _read(
    options: dict[str, str],
    *,
    schema: object,
    primary_key: object,
    columns: object,
    extra_options: object,
    **keywords: object,
) -> DataFrame:
    options |= _KEYWORDS.spell(keywords, extra_options)
    if options.get("cache", "").strip().upper() == "ALL":
        raise ValueError("cache cannot be 'ALL'. It takes: None, LRU.")
    frame = DataFrame(_native.read_hologres(options, schema_fields(schema), key_names(primary_key)))
    return frame if columns is None else frame.select(names("columns", columns))
