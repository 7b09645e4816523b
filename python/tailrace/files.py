"""The readers of files, and of any connector by its name."""

from __future__ import annotations

from typing import Any, Literal

from tailrace import _native
from tailrace._file_options import Path, file_options, generic_options
from tailrace._options import key_names, schema_fields
from tailrace.dataframe import DataFrame
from tailrace.datatype import DataType
from tailrace.errors import UnsupportedError


def read_parquet(
    path: Path,
    *,
    schema: dict[str, DataType] | Literal["infer"] | None = None,
    computed_columns: dict[str, str] | None = None,
    watermark: tuple[str, str] | None = None,
    monitor_interval: str | None = None,
    path_regex_pattern: str | None = None,
    partition_by: str | list[str] | None = None,
    utc_timezone: bool | None = None,
    connector_options: dict[str, Any] | None = None,
    format_options: dict[str, Any] | None = None,
) -> DataFrame:
    """Reads a Parquet file, or all files under a folder, matching columns by name.

    Args:
        schema: Each column's type by its name, or "infer" to take them from the first file.
        computed_columns: Further columns, each as SQL text by its name.
        watermark: Not supported.
        monitor_interval: Such as "10s". Makes the read endless: it looks for new files this often.
        path_regex_pattern: Reads only the files whose whole absolute path matches.
        partition_by: The columns that folders named "column=value" must give. By default, any
            declared column that such a folder names.
        connector_options: Options by their keys. They win over the keywords.
        format_options: The same, with or without "parquet." before each key.

    Raises:
        ValueError: If `schema` is missing, or an option is unknown, invalid or in conflict.
    """
    return _read_files("parquet", **locals())


def read_json(
    path: Path,
    *,
    schema: dict[str, DataType] | None = None,
    computed_columns: dict[str, str] | None = None,
    watermark: tuple[str, str] | None = None,
    fail_on_missing_field: bool = False,
    ignore_parse_errors: bool = False,
    timestamp_format: Literal["SQL", "ISO-8601"] = "SQL",
    monitor_interval: str | None = None,
    path_regex_pattern: str | None = None,
    partition_by: str | list[str] | None = None,
    connector_options: dict[str, Any] | None = None,
    format_options: dict[str, Any] | None = None,
) -> DataFrame:
    """Reads files with one JSON object on each line, as `read_parquet` reads its own.

    Args:
        fail_on_missing_field: Fails on an object that lacks a declared field, which is else NULL.
        ignore_parse_errors: Skips lines that are not JSON, and gives NULL for unfit values.
    """
    return _read_files("json", **locals())


def read_generic(
    connector: str,
    *,
    schema: dict[str, DataType] | Literal["infer"],
    primary_key: str | list[str] | None = None,
    computed_columns: dict[str, str] | None = None,
    watermark: tuple[str, str] | None = None,
    options: dict[str, Any] | None = None,
) -> DataFrame:
    """Reads through "filesystem", "datagen", "hologres" or "odps".

    Args:
        options: The connector's `WITH` keys, with their SQL defaults; see docs/options.md.

    Raises:
        UnsupportedError: For any other connector.
    """
    spelled = generic_options(connector, options)
    return _read(connector, spelled, schema, primary_key, computed_columns, watermark)


def _read_files(
    file_format: str,
    *,
    schema: object,
    computed_columns: object,
    watermark: object,
    **keywords: object,
) -> DataFrame:
    options = file_options(file_format, **keywords)
    return _read("filesystem", options, schema, None, computed_columns, watermark)


def _read(
    connector: str,
    options: dict[str, str],
    schema: object,
    primary_key: object,
    computed_columns: object,
    watermark: object,
) -> DataFrame:
    if watermark is not None:
        raise UnsupportedError("Watermarks are not supported, as nothing here uses event time.")
    frame = _native.read_generic(connector, options, schema_fields(schema), key_names(primary_key))
    if computed_columns is None:
        return DataFrame(frame)
    if not isinstance(computed_columns, dict) or not all(
        isinstance(text, str) for pair in computed_columns.items() for text in pair
    ):
        raise TypeError("computed_columns must be a dict of column names and SQL text.")
    stored = [_native.Expression.column(field.name) for field in frame.schema]
    computed = [_native.Expression.parse(sql).alias(name) for name, sql in computed_columns.items()]
    return DataFrame(frame.select(stored + computed))
