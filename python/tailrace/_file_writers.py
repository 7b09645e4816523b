"""The writers of files, and of any connector by its name."""

from __future__ import annotations

import sys
from typing import Any, Literal

from tailrace import _native
from tailrace._file_options import Path, file_options, generic_options
from tailrace._options import key_names
from tailrace.writing import StartedJob, StatementSet, start_or_stage


class FileWriters:
    _native: _native.DataFrame

    def write_parquet(
        self,
        path: Path,
        *,
        mode: Literal["append", "overwrite"] = "append",
        compression: str = "SNAPPY",
        block_size: int = 128 * 1024 * 1024,
        page_size: int = 1024 * 1024,
        dictionary_page_size: int = 1024 * 1024,
        enable_dictionary: bool = True,
        max_padding_size: int = 8 * 1024 * 1024,
        validation: bool = False,
        writer_version: Literal["v1", "v2"] = "v1",
        utc_timezone: bool | None = None,
        timestamp_time_unit: Literal["millis", "micros", "nanos"] | None = None,
        write_int64_timestamp: bool = True,
        rolling_policy_file_size: str = "128mb",
        rolling_policy_rollover_interval: str = "30min",
        rolling_policy_inactivity_interval: str = "30min",
        rolling_policy_check_interval: str = "1min",
        partition_commit_trigger: str = "process-time",
        partition_commit_delay: str = "0s",
        partition_commit_watermark_time_zone: str = "UTC",
        partition_commit_policy_kind: str | None = None,
        partition_commit_policy_class: str | None = None,
        partition_commit_policy_class_parameters: str | None = None,
        partition_commit_success_file_name: str = "_SUCCESS",
        partition_time_extractor_kind: str = "default",
        partition_time_extractor_class: str | None = None,
        partition_time_extractor_timestamp_formatter: str | None = None,
        partition_time_extractor_timestamp_pattern: str | None = None,
        shuffle_by_partition_enable: bool = False,
        auto_compaction: bool = False,
        compaction_file_size: str | None = None,
        compaction_parallelism: int | None = None,
        sink_parallelism: int | None = None,
        partition_default_name: str = "__DEFAULT_PARTITION__",
        statement_set: StatementSet | None = None,
        partition_by: str | list[str] | None = None,
        sink_shuffle_by_partition: bool | None = None,
        connector_options: dict[str, Any] | None = None,
        format_options: dict[str, Any] | None = None,
    ) -> StartedJob:
        """Writes Parquet files into a folder, where none shows before it is whole.

        A bounded frame is written when this returns. For an endless one it returns once the job
        runs, and files then appear every `rolling_policy_check_interval`. docs/options.md
        describes every keyword.

        Args:
            mode: "overwrite" replaces the folder's files, or those of each partition written.
            partition_by: Columns whose values name folders, as "column=value".
            statement_set: Leaves the write to that set's `execute()`, and returns None.
            connector_options: Options by their keys. They win over the keywords.
            format_options: The same, with or without "parquet." before each key.

        Raises:
            ValueError: If an option is unknown, invalid or in conflict, or the frame is an endless
                stream with updates.
        """
        return _write_files("parquet", **locals())

    def write_json(
        self,
        path: Path,
        *,
        mode: Literal["append", "overwrite"] = "append",
        timestamp_format: Literal["SQL", "ISO-8601"] = "SQL",
        map_null_key_mode: Literal["FAIL", "DROP", "LITERAL"] = "FAIL",
        map_null_key_literal: str = "null",
        encode_decimal_as_plain_number: bool = True,
        write_null_properties: bool = True,
        rolling_policy_file_size: str = "128mb",
        rolling_policy_rollover_interval: str = "30min",
        rolling_policy_inactivity_interval: str = "30min",
        rolling_policy_check_interval: str = "1min",
        partition_commit_trigger: str = "process-time",
        partition_commit_delay: str = "0s",
        partition_commit_watermark_time_zone: str = "UTC",
        partition_commit_policy_kind: str | None = None,
        partition_commit_policy_class: str | None = None,
        partition_commit_policy_class_parameters: str | None = None,
        partition_commit_success_file_name: str = "_SUCCESS",
        partition_time_extractor_kind: str = "default",
        partition_time_extractor_class: str | None = None,
        partition_time_extractor_timestamp_formatter: str | None = None,
        partition_time_extractor_timestamp_pattern: str | None = None,
        shuffle_by_partition_enable: bool = False,
        auto_compaction: bool = False,
        compaction_file_size: str | None = None,
        compaction_parallelism: int | None = None,
        sink_parallelism: int | None = None,
        partition_default_name: str = "__DEFAULT_PARTITION__",
        statement_set: StatementSet | None = None,
        partition_by: str | list[str] | None = None,
        sink_shuffle_by_partition: bool | None = None,
        ignore_null_fields: bool | None = None,
        decimal_as_plain_number: bool | None = None,
        connector_options: dict[str, Any] | None = None,
        format_options: dict[str, Any] | None = None,
    ) -> StartedJob:
        """Writes files with one JSON object on each line, as `write_parquet` writes its own.

        Args:
            write_null_properties: If false, or with `ignore_null_fields`, NULL fields are left out.
        """
        return _write_files("json", **locals())

    def write_generic(
        self,
        connector: str,
        *,
        primary_key: str | list[str] | None = None,
        options: dict[str, Any] | None = None,
        statement_set: StatementSet | None = None,
    ) -> StartedJob:
        """Writes through "filesystem", "print", "blackhole", "hologres" or "odps".

        Args:
            primary_key: The columns by which changes are applied.
            options: The connector's `WITH` keys, with their SQL defaults; see docs/options.md.
            statement_set: Leaves the write to that set's `execute()`, and returns None.

        Raises:
            UnsupportedError: For any other connector.
        """
        spelled = generic_options(connector, options)
        destination = _native.to_generic(connector, spelled, key_names(primary_key))
        if connector == "print":
            sys.stdout.flush()  # The engine prints past Python's buffer.
        return start_or_stage((self._native, destination), statement_set)


def _write_files(
    file_format: str,
    *,
    self: FileWriters,
    statement_set: object,
    sink_shuffle_by_partition: object,
    ignore_null_fields: object = None,
    decimal_as_plain_number: object = None,
    **keywords: object,
) -> StartedJob:
    # Apache Flink's names for three of the vendor's keywords.
    if sink_shuffle_by_partition is not None:
        keywords["shuffle_by_partition_enable"] = sink_shuffle_by_partition
    if ignore_null_fields is not None:
        keywords["write_null_properties"] = not ignore_null_fields
    if decimal_as_plain_number is not None:
        keywords["encode_decimal_as_plain_number"] = decimal_as_plain_number
    options = file_options(file_format, **keywords)
    destination = _native.to_generic("filesystem", options, [])
    return start_or_stage((self._native, destination), statement_set)
