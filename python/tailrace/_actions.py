"""The ways to run a DataFrame and take its rows."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TYPE_CHECKING, Any, Literal, overload

from tailrace import _native
from tailrace._arguments import count
from tailrace._config import config
from tailrace._display import format_html, format_table
from tailrace._job import ANY_SIZE, CloseableIterator, Job
from tailrace._native import Batch
from tailrace.datatype import DataType, TableSchema
from tailrace.row import Row, rows_from_columns

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

# Few enough that the objects of one batch stay in the processor's cache.
_ROWS_PER_CONVERSION = 1024
_ROWS_IN_A_NOTEBOOK = 10


class Actions:
    _native: _native.DataFrame

    @property
    def schema(self) -> TableSchema:
        return TableSchema({field.name: DataType(field.type) for field in self._native.schema})

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self._native.schema]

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

    def to_flink_sql(self) -> str:
        """The settings, tables and query by which Flink would run this, with secrets hidden."""
        return _native.query_to_flink_sql(self._native, config.to_dict())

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
        with closing(self._read_all("collect()", _ROWS_PER_CONVERSION)) as batches:
            for batch in batches:
                rows += rows_from_columns(names, [batch.column(i) for i in range(len(names))])
        return rows

    def __arrow_c_schema__(self) -> object:
        return self._native.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The job starts with the first batch that is asked for."""
        batches = self._read_all("An Arrow stream", shows_progress=False)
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
        count("batch_size", batch_size, minimum=1)
        if batch_format not in ("pandas", "arrow", "pyarrow"):
            raise ValueError(f"batch_format is 'pandas' or 'arrow', not {batch_format!r}.")
        label = self._row_kind_labeller(include_row_kind, row_kind_field)
        from tailrace import _tables

        to_table = _tables.to_pandas if batch_format == "pandas" else _tables.to_arrow

        def convert(batch: Batch) -> list[Any]:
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
        print(format_table(*self._head(n)))

    def _repr_html_(self) -> str:
        """For notebooks: what `show` prints. It must not use up a stream that is read only once."""
        types = {name: str(dtype) for name, dtype in self.schema.to_dict().items()}
        if "Read an Arrow stream" in self._native.explain(config.to_dict()):
            return format_html(self.columns, types, [], "An Arrow stream, which is read only once")
        names, rows = self._head(_ROWS_IN_A_NOTEBOOK + 1)
        if not self._native.is_bounded:
            caption = "The start of an endless stream"
        elif len(rows) > _ROWS_IN_A_NOTEBOOK:
            caption = f"The first {_ROWS_IN_A_NOTEBOOK} rows"
        else:
            caption = f"{len(rows)} {'row' if len(rows) == 1 else 'rows'}"
        return format_html(names, types, rows[:_ROWS_IN_A_NOTEBOOK], caption)

    def _head(self, n: int) -> tuple[list[str], list[dict[str, Any]]]:
        """The names and the rows to show. A change's kind has the empty name."""
        names = ["", *self.columns] if self._native.has_updates else self.columns
        with self._peek(n) as job:
            return names, _first_rows(job, n, lambda batch: batch.with_row_kind(""), quiet=1.0)

    def _start(self, *, shows_progress: bool = False) -> Job:
        return Job(lambda: self._native.execute(config.to_dict()), shows_progress=shows_progress)

    def _peek(self, n: int) -> Job:
        count("n", n, minimum=0)
        frame = self._native.limit(n) if self._native.is_bounded else self._native
        return Job(lambda: frame.peek(config.to_dict()), shows_progress=True)

    def _read_all(
        self, action: str, max_rows: int = ANY_SIZE, *, shows_progress: bool = True
    ) -> Generator[Batch, None, None]:
        if not self._native.is_bounded:
            raise ValueError(
                f"{action} would never end on a change stream. Read with binlog=False, or use "
                "limit(), take() or iter_batches()."
            )

        def batches() -> Generator[Batch, None, None]:
            yield from self._start(shows_progress=shows_progress).batches(max_rows)

        return batches()

    def _row_kind_labeller(self, include: bool, field: str) -> Callable[[Batch], Batch]:
        if not include:
            return lambda batch: batch
        if not isinstance(field, str) or not field or field in self.columns:
            raise ValueError(f"row_kind_field must be a name that no column has, not {field!r}.")
        return lambda batch: batch.with_row_kind(field)


def _first_rows(
    job: Job,
    n: int,
    label: Callable[[Batch], Batch],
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
