"""Read PostgreSQL and Hologres tables into DataFrames, and follow their changes."""

from tailrace._config import config
from tailrace._job import CloseableIterator
from tailrace.dataframe import DataFrame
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
from tailrace.io import read_hologres, read_postgres
from tailrace.row import Row, RowKind

__all__ = [
    "AuthenticationError",
    "CloseableIterator",
    "ConnectionFailedError",
    "ContinuityError",
    "DataError",
    "DataFrame",
    "DataType",
    "Error",
    "Expression",
    "NotFoundError",
    "PermissionDeniedError",
    "Row",
    "RowKind",
    "SchemaError",
    "SetupError",
    "TableSchema",
    "TimedOutError",
    "UnsupportedError",
    "col",
    "config",
    "lit",
    "read_hologres",
    "read_postgres",
]
