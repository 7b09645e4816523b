"""The writers of a DataFrame. They only spell their arguments as options."""

from __future__ import annotations

from typing import Any, Literal

from tailrace import _native
from tailrace._options import Keywords, key_names, uri_option
from tailrace.writing import StatementSet, WriteJob, start_or_stage

_KEYWORDS = Keywords(_native.write_hologres_options())


class Writers:
    _native: _native.DataFrame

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
    ) -> WriteJob | None:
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
    ) -> WriteJob | None:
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


def _write(
    options: dict[str, str],
    *,
    self: Writers,
    primary_key: object,
    extra_options: object,
    statement_set: object,
    **keywords: object,
) -> WriteJob | None:
    options |= _KEYWORDS.spell(keywords, extra_options)
    destination = _native.to_hologres(options, key_names(primary_key))
    return start_or_stage((self._native, destination), statement_set)
