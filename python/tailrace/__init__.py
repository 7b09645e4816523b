"""Read PostgreSQL, Hologres and MaxCompute tables, follow their changes, and write back."""

from typing import TYPE_CHECKING

from tailrace import _unsupported
from tailrace._config import config
from tailrace._job import CloseableIterator
from tailrace.convert import from_arrow, from_dict, from_pandas, from_records
from tailrace.convert import range as range  # noqa: A004 - left out of __all__, to spare the builtin
from tailrace.dataframe import DataFrame, GroupedDataFrame, proctime
from tailrace.datatype import DataType, TableSchema
from tailrace.errors import (
    AuthenticationError,
    ConnectionFailedError,
    ContinuityError,
    DataError,
    Error,
    NotFoundError,
    PermissionDeniedError,
    SchemaError,
    SetupError,
    TimedOutError,
    UnsupportedError,
)
from tailrace.expressions import Expression, col, lit
from tailrace.files import read_generic, read_json, read_parquet
from tailrace.flink import FlinkJob
from tailrace.io import read_hologres, read_odps, read_postgres
from tailrace.recovery import retire
from tailrace.row import Row, RowKind
from tailrace.user_functions import AsyncScalarFunction, FunctionContext, ScalarFunction, udf
from tailrace.writing import StatementSet, WriteJob, create_statement_set

__all__ = [
    "AsyncScalarFunction",
    "AuthenticationError",
    "CloseableIterator",
    "ConnectionFailedError",
    "ContinuityError",
    "DataError",
    "DataFrame",
    "DataType",
    "Error",
    "Expression",
    "FlinkJob",
    "FunctionContext",
    "GroupedDataFrame",
    "NotFoundError",
    "PermissionDeniedError",
    "Row",
    "RowKind",
    "ScalarFunction",
    "SchemaError",
    "SetupError",
    "StatementSet",
    "TableSchema",
    "TimedOutError",
    "UnsupportedError",
    "WriteJob",
    "col",
    "config",
    "create_statement_set",
    "from_arrow",
    "from_dict",
    "from_pandas",
    "from_records",
    "lit",
    "proctime",
    "read_generic",
    "read_hologres",
    "read_json",
    "read_odps",
    "read_parquet",
    "read_postgres",
    "retire",
    "udf",
]

if not TYPE_CHECKING:  # A type checker should report these names, and misspelt ones.
    __getattr__ = _unsupported.module_attribute
