"""The writers of a DataFrame. They only spell their arguments as options."""

from __future__ import annotations

from typing import Any, Literal

from tailrace import _native, _odps_options
from tailrace._file_writers import FileWriters
from tailrace._odps_options import Level, Partition
from tailrace._options import Keywords, key_names, uri_option
from tailrace.writing import StartedJob, StatementSet, start_or_stage

_KEYWORDS = Keywords(_native.write_hologres_options())
_ODPS_KEYWORDS = Keywords(_native.write_odps_options())


class Writers(FileWriters):
    def write_hologres(
        self,
        endpoint: str,
        *,
        db_name: str,
        table_name: str,
        username: str,
        password: str,
        primary_key: str | list[str] | None = None,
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
        write_mode: Literal[
            "AUTO", "INSERT", "COPY_STREAM", "COPY_BULK_LOAD", "COPY_BULK_LOAD_ON_CONFLICT"
        ] = "AUTO",
        on_conflict_action: Literal[
            "INSERT_OR_IGNORE", "INSERT_OR_UPDATE", "INSERT_OR_REPLACE"
        ] = "INSERT_OR_UPDATE",
        create_missing_partition: bool = True,
        delete_strategy: Literal[
            "IGNORE_DELETE", "NON_PK_FIELD_TO_NULL", "DELETE_ROW_ON_PK", "CHANGELOG_STANDARD"
        ] = "CHANGELOG_STANDARD",
        ignore_null_when_update: bool = False,
        ignore_null_when_update_by_expr: bool = False,
        default_for_not_null_column: bool = False,
        remove_u0000_in_text: bool = False,
        partial_insert: bool = False,
        deduplication: bool = True,
        aggressive_flush: bool = False,
        check_and_put_column: str | None = None,
        check_and_put_operator: str = "GREATER",
        check_and_put_null_as: str | None = None,
        insert_batch_size: int = 512,
        insert_batch_byte_size: int = 2 * 1024 * 1024,
        insert_flush_interval_ms: int = 10000,
        copy_format: Literal["binary", "text", "binaryrow"] = "binary",
        insert_conflict_update_set: str | None = None,
        insert_conflict_where: str | None = None,
        parallelism: int | None = None,
        extra_options: dict[str, Any] | None = None,
        statement_set: StatementSet | None = None,
    ) -> StartedJob:
        """Keeps a table in step with this frame, matching columns by name.

        A bounded frame is written when this returns. For an endless one it returns once the job
        runs. docs/options.md describes every keyword.

        Args:
            endpoint: The server, as "host:port".
            table_name: "table" or "schema.table".
            primary_key: A unique key of the table, by which changes are applied; by default, its
                primary key.
            extra_options: Options by their connector keys. They win over the keywords.
            statement_set: Leaves the write to that set's `execute()`, and returns None.

        Raises:
            ValueError: If an option is unknown, invalid or in conflict.
            DataError: If the table refuses a row. The message names the column and the key.
        """
        return _write({}, **locals())

    def write_postgres(
        self,
        uri: str = "",
        *,
        table_name: str,
        primary_key: str | list[str] | None = None,
        create_missing_partition: bool = True,
        extra_options: dict[str, Any] | None = None,
        statement_set: StatementSet | None = None,
        **keywords: Any,
    ) -> StartedJob:
        """Writes a table as `write_hologres` does, with libpq's conventions.

        Args:
            uri: A libpq URI or connection string. What it leaves out comes from the `PG*`
                variables and the password file.
            keywords: Any other keyword of `write_hologres`.
        """
        _KEYWORDS.check_known("write_postgres", keywords)
        return _write(
            uri_option(uri),
            self=self,
            table_name=table_name,
            primary_key=primary_key,
            create_missing_partition=create_missing_partition,
            extra_options=extra_options,
            statement_set=statement_set,
            **keywords,
        )

    def write_odps(
        self,
        endpoint: str,
        *,
        tunnel_endpoint: str | None = None,
        project: str,
        schema_name: str | None = None,
        table_name: str,
        access_id: str,
        access_key: str,
        partition: Partition | list[str] | list[str | Level] | None = None,
        compress_algorithm: Literal["RAW", "ZLIB", "SNAPPY"] = "SNAPPY",
        quota_name: str | None = None,
        use_stream_tunnel: bool = False,
        flush_interval_ms: int = 30000,
        batch_size: int = 64 * 1024 * 1024,
        num_flush_threads: int = 1,
        slot_num: int = 0,
        dynamic_partition_limit: int = 100,
        retry_times: int = 3,
        sleep_millis: int = 1000,
        enable_upsert: bool = False,
        upsert_async_commit: bool = False,
        upsert_commit_timeout_ms: int = 120000,
        operation: Literal["insert", "upsert"] = "insert",
        parallelism: int | None = None,
        file_cached_enable: bool = False,
        file_cached_writer_num: int = 16,
        bucket_check_interval: int = 60000,
        file_cached_rolling_max_size: str = "16mb",
        file_cached_memory: str = "64mb",
        file_cached_memory_segment_size: str = "128kb",
        file_cached_flush_always: bool = True,
        file_cached_write_max_retries: int = 3,
        upsert_writer_max_retries: int = 3,
        upsert_writer_buffer_size: str = "64mb",
        upsert_writer_bucket_buffer_size: str = "1mb",
        upsert_write_bucket_num: int | None = None,
        upsert_write_slot_num: int = 1,
        upsert_commit_max_retries: int = 3,
        upsert_commit_thread_num: int = 16,
        upsert_commit_timeout: int = 600,
        upsert_flush_concurrent: int = 2,
        insert_commit_thread_num: int = 16,
        insert_arrow_writer_enable: bool = False,
        insert_arrow_writer_batch_size: int = 512,
        insert_arrow_writer_flush_interval: int = 100000,
        insert_writer_buffer_size: str = "64mb",
        upsert_partial_column_enable: bool = False,
        statement_set: StatementSet | None = None,
        overwrite: bool = False,
        security_token: str | None = None,
        region: str | None = None,
    ) -> StartedJob:
        """Appends this frame to a MaxCompute table, or upserts it, matching columns by name.

        A bounded frame is written when this returns. For an endless one it returns once the job
        runs. docs/options.md describes every keyword.

        Args:
            endpoint: The service, as "https://HOST/api".
            access_key: Like the other login arguments, it may be "${secret_values.NAME}".
            partition: "ds=20260428,hh", a (column, value) tuple, or a list of those and of names.
                A partition column with no value takes it from each row.
            enable_upsert: Applies inserts, updates and deletes to a Delta table by its key.
            statement_set: Leaves the write to that set's `execute()`, and returns None.
            overwrite: Replaces the table, or each partition that is written.

        Raises:
            ValueError: If an option is invalid or in conflict.
            DataError: If a value does not fit its column.
        """
        return _write_odps(**locals())


def _write_odps(*, self: Writers, statement_set: object, **keywords: object) -> StartedJob:
    destination = _native.to_odps(_odps_options.spell(_ODPS_KEYWORDS, keywords))
    return start_or_stage((self._native, destination), statement_set)


def _write(
    options: dict[str, str],
    *,
    self: Writers,
    primary_key: object,
    extra_options: object,
    statement_set: object,
    **keywords: object,
) -> StartedJob:
    options |= _KEYWORDS.spell(keywords, extra_options)
    destination = _native.to_hologres(options, key_names(primary_key))
    return start_or_stage((self._native, destination), statement_set)
