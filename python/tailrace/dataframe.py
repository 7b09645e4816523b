"""The DataFrame: a plan, the ways to extend it, and the ways to run it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from tailrace import _native
from tailrace._config import config
from tailrace._display import format_table
from tailrace._job import ANY_SIZE, CloseableIterator, Job
from tailrace._writers import Writers
from tailrace.datatype import DataType, TableSchema
from tailrace.errors import UnsupportedError
from tailrace.expressions import Expression, and_, as_expression, col
from tailrace.row import Row, rows_from_columns

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

T = TypeVar("T")
Column = str | Expression
Renaming = Mapping[str, str] | Callable[[str], str]

# Few enough that the objects of one batch stay in the processor's cache.
_ROWS_PER_CONVERSION = 1024


class ProcessingTime:
    """What `proctime()` gives."""


def proctime() -> ProcessingTime:
    """As the `on` of `join_asof`: each row sees the dimension as it is when the row passes."""
    return ProcessingTime()


class DataFrame(Writers):
    """A plan. Transformations check names and types at once; each action starts its own job."""

    def __init__(self, native: _native.DataFrame) -> None:
        self._native = native

    @property
    def schema(self) -> TableSchema:
        return TableSchema({field.name: DataType(field.type) for field in self._native.schema})

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self._native.schema]

    def select(self, /, *columns: Column | Sequence[Column], **projections: object) -> DataFrame:
        """Keeps these names, expressions or lists of them, and then the named expressions."""
        chosen = [_as_column(column) for group in columns for column in _listed(group)]
        chosen += [as_expression(value).alias(name) for name, value in projections.items()]
        return DataFrame(self._native.select([column._native for column in chosen]))

    def filter(
        self,
        /,
        *predicate: Expression | str | Callable[[DataFrame], Expression],
        **constraints: object,
    ) -> DataFrame:
        """Keeps the rows for which all hold. Text is SQL, `x=1` equality, and `x=None` IS NULL."""
        conditions = [self._as_condition(one) for one in predicate]
        conditions += [
            col(name).is_null if value is None else col(name) == value
            for name, value in constraints.items()
        ]
        if not conditions:
            raise ValueError("filter() needs a predicate.")
        return DataFrame(self._native.filter(and_(*conditions)._native))

    where = filter

    def limit(self, n: int) -> DataFrame:
        """Any `n` rows. On a change stream, changes are applied until `n` rows are live."""
        return DataFrame(self._native.limit(_count("n", n, minimum=0)))

    head = limit

    def rename_columns(self, *args: Any, mapping: Renaming | None = None) -> DataFrame:
        """By a dict, a function of the name, or pairs of names. Unknown names are ignored."""
        if args and (mapping is not None or (len(args) > 1 and len(args) % 2)):
            raise ValueError("rename() takes a dict, a function, or pairs of old and new names.")
        if args:
            mapping = args[0] if len(args) == 1 else dict(zip(args[::2], args[1::2], strict=True))
        if callable(mapping):
            mapping = {name: mapping(name) for name in self.columns}
        if not isinstance(mapping, Mapping) or not all(
            isinstance(name, str) for pair in mapping.items() for name in pair
        ):
            raise TypeError("rename() needs old and new names, all of them strings.")
        return DataFrame(self._native.rename(dict(mapping)))

    rename = rename_columns

    def join_asof(
        self,
        other: DataFrame,
        *,
        how: Literal["inner", "left"] = "inner",
        on: ProcessingTime | None = None,
        by: Column | Sequence[Column] | None = None,
        left_by: Column | Sequence[Column] | None = None,
        right_by: Column | Sequence[Column] | None = None,
    ) -> DataFrame:
        """Looks each row up in `other`, as that table is when the row passes.

        The result has this frame's columns, and then those of `other` but for the shared keys.

        Args:
            other: A table, which may have been filtered, renamed and selected from. Its `lookup_*`
                and `cache*` options apply.
            how: "inner" drops a row with no match; "left" fills its columns with NULL.
            by: Names of keys that both sides have, or conditions with at least one equality.
            left_by: With `right_by`, keys whose names differ.
        """
        if not isinstance(other, DataFrame):
            raise TypeError(f"other must be a DataFrame, not {type(other).__name__}.")
        if how not in ("inner", "left"):
            raise ValueError(f"how is 'inner' or 'left', not {how!r}.")
        if not isinstance(on, ProcessingTime | None):
            raise UnsupportedError(
                "on is the time of the join, and only proctime() is supported. Name keys in by."
            )
        keys, conditions = _join_keys(by, left_by, right_by)
        condition = and_(*conditions)._native if conditions else None
        return DataFrame(self._native.join_asof(other._native, keys, condition, how == "left"))

    def pipe(self, func: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        return func(self, *args, **kwargs)

    @overload
    def __getitem__(self, key: str) -> Expression: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, key: Expression | Sequence[Column]) -> DataFrame: ...
    def __getitem__(self, key: str | Expression | Sequence[Column]) -> Expression | DataFrame:
        if isinstance(key, str):
            return col(key)
        return self.filter(key) if isinstance(key, Expression) else self.select(key)

    def __getattr__(self, name: str) -> Expression:
        if name.startswith("_") or name not in self.columns:
            raise AttributeError(f"A DataFrame has no method or column '{name}'.")
        return col(name)

    def __repr__(self) -> str:
        return f"DataFrame(columns={self.columns})"

    def explain(
        self, *, show_estimated_cost: bool = False, show_physical_execution_plan: bool = False
    ) -> None:
        """Prints the plan. Either flag asks the server: for its estimate, or about the query."""
        print(self._native.explain(config.to_dict()), end="")
        if show_estimated_cost or show_physical_execution_plan:
            query, rows = self._native.preview(config.to_dict())
            if show_physical_execution_plan:
                print(f"Query: {query}")
            if show_estimated_cost:
                print(f"Estimated rows: {rows}")

    def to_arrow(self) -> pa.Table:
        batches = self._read_all("to_arrow()")
        from tailrace import _tables

        return _tables.to_arrow(batches, _tables.schema_of(self._native))

    def to_pandas(self) -> pd.DataFrame:
        batches = self._read_all("to_pandas()")
        from tailrace import _tables

        return _tables.to_pandas(list(batches), _tables.schema_of(self._native))

    def to_polars(self) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(self.to_arrow())

    def collect(self) -> list[Row]:
        names = tuple(self.columns)
        rows: list[Row] = []
        for batch in self._read_all("collect()", _ROWS_PER_CONVERSION):
            rows += rows_from_columns(names, [batch.column(i) for i in range(len(names))])
        return rows

    def __arrow_c_schema__(self) -> object:
        return self._native.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The job starts with the first batch that is asked for."""
        batches = self._read_all("An Arrow stream")
        from tailrace import _tables

        reader = _tables.to_reader(batches, _tables.schema_of(self._native))
        return reader.__arrow_c_stream__(requested_schema)

    def iter_rows(
        self, *, include_row_kind: bool = False, row_kind_field: str = "__row_kind__"
    ) -> CloseableIterator[dict[str, Any]]:
        """Every row or change, as a dict. The row kind is "+I", "-U", "+U" or "-D"."""
        label = self._row_kind_labeller(include_row_kind, row_kind_field)
        return CloseableIterator(
            self._start(), _ROWS_PER_CONVERSION, lambda batch: label(batch).to_dicts()
        )

    @overload
    def iter_batches(
        self,
        *,
        batch_size: int = ...,
        batch_format: Literal["pandas"] = ...,
        include_row_kind: bool = ...,
        row_kind_field: str = ...,
    ) -> CloseableIterator[pd.DataFrame]: ...
    @overload
    def iter_batches(
        self,
        *,
        batch_size: int = ...,
        batch_format: Literal["arrow", "pyarrow"],
        include_row_kind: bool = ...,
        row_kind_field: str = ...,
    ) -> CloseableIterator[pa.Table]: ...
    def iter_batches(
        self,
        *,
        batch_size: int = 1000,
        batch_format: str = "pandas",
        include_row_kind: bool = False,
        row_kind_field: str = "__row_kind__",
    ) -> CloseableIterator[Any]:
        """Tables of up to `batch_size` rows. Rows are never held back to fill one."""
        _count("batch_size", batch_size, minimum=1)
        if batch_format not in ("pandas", "arrow", "pyarrow"):
            raise ValueError(f"batch_format is 'pandas' or 'arrow', not {batch_format!r}.")
        label = self._row_kind_labeller(include_row_kind, row_kind_field)
        from tailrace import _tables

        to_table = _tables.to_pandas if batch_format == "pandas" else _tables.to_arrow

        def convert(batch: _native.Batch) -> list[Any]:
            if not (include_row_kind or batch.inserts_only):
                raise ValueError(
                    "An update or a delete has arrived, and would pass for a row. Call "
                    "iter_batches() with include_row_kind=True."
                )
            return [to_table([label(batch)])]

        return CloseableIterator(self._start(), batch_size, convert)

    def take(
        self,
        n: int,
        *,
        timeout: float | None = None,
        include_row_kind: bool = False,
        row_kind_field: str = "__row_kind__",
    ) -> list[dict[str, Any]]:
        """The first `n` rows or changes, or those that come within `timeout` seconds."""
        if timeout is not None and not timeout >= 0:
            raise ValueError(f"timeout is a number of seconds, not {timeout!r}.")
        label = self._row_kind_labeller(include_row_kind, row_kind_field)
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        with self._peek(n) as job:
            return _first_rows(job, n, label, deadline=deadline)

    def show(self, n: int = 20) -> None:
        """Prints the first rows, or a stream's first changes until it is quiet for a second."""
        names = ["", *self.columns] if self._native.has_updates else self.columns
        with self._peek(n) as job:
            rows = _first_rows(job, n, lambda batch: batch.with_row_kind(""), quiet=1.0)
        print(format_table(names, rows))

    def _start(self) -> Job:
        return Job(self._native.execute(config.to_dict()))

    def _peek(self, n: int) -> Job:
        _count("n", n, minimum=0)
        frame = self._native.limit(n) if self._native.is_bounded else self._native
        return Job(frame.peek(config.to_dict()))

    def _read_all(self, action: str, max_rows: int = ANY_SIZE) -> Iterator[_native.Batch]:
        if not self._native.is_bounded:
            raise ValueError(
                f"{action} would never end on a change stream. Read with binlog=False, or use "
                "limit(), take() or iter_batches()."
            )

        def batches() -> Iterator[_native.Batch]:
            yield from self._start().batches(max_rows)

        return batches()

    def _as_condition(self, predicate: object) -> Expression:
        if isinstance(predicate, str):
            return Expression(_native.Expression.parse(predicate))
        condition = predicate(self) if callable(predicate) else predicate
        if not isinstance(condition, Expression):
            kind = type(condition).__name__
            raise TypeError(f"A predicate is an expression, such as col('x') > 1, not {kind}.")
        return condition

    def _row_kind_labeller(
        self, include: bool, field: str
    ) -> Callable[[_native.Batch], _native.Batch]:
        if not include:
            return lambda batch: batch
        if not isinstance(field, str) or not field or field in self.columns:
            raise ValueError(f"row_kind_field must be a name that no column has, not {field!r}.")
        return lambda batch: batch.with_row_kind(field)


def _as_column(column: object) -> Expression:
    if not isinstance(column, str | Expression):
        raise TypeError(f"A column is a name or an expression, not {type(column).__name__}.")
    return col(column) if isinstance(column, str) else column


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _join_keys(
    by: object, left_by: object, right_by: object
) -> tuple[list[tuple[_native.Expression, str]], list[Expression]]:
    """Each value with the name of the column that must equal it, and the other conditions."""
    if (by is None) == (left_by is None) or (left_by is None) != (right_by is None):
        raise ValueError("Give either by, or both left_by and right_by.")
    keys, conditions = [], []
    if by is not None:
        for key in _listed(by):
            if isinstance(key, str):
                keys.append((col(key)._native, key))
            else:
                conditions.append(_as_column(key))
        return keys, conditions
    if len(_listed(left_by)) != len(_listed(right_by)):
        raise ValueError("left_by and right_by must be equally long.")
    for left, right in zip(_listed(left_by), _listed(right_by), strict=True):
        if isinstance(right, str):
            keys.append((_as_column(left)._native, right))
        else:
            conditions.append(_as_column(left) == _as_column(right))
    return keys, conditions


def _count(name: str, value: object, *, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int):
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}.")
    if not minimum <= value <= ANY_SIZE:
        raise ValueError(f"{name} must be from {minimum} to {ANY_SIZE}, not {value}.")
    return value


def _first_rows(
    job: Job,
    n: int,
    label: Callable[[_native.Batch], _native.Batch],
    *,
    deadline: float = math.inf,
    quiet: float = math.inf,
) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    while len(rows) < n and time.monotonic() <= deadline:
        batch = job.next_batch(min(n - len(rows), _ROWS_PER_CONVERSION), deadline, quiet)
        if batch is None:
            break
        rows += label(batch).to_dicts()
    return rows
