"""The DataFrame: a plan, and the ways to extend it."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, overload

from tailrace import _native, _unsupported
from tailrace._actions import Actions
from tailrace._arguments import as_column, count, join_keys, listed, named_columns, sort_keys
from tailrace._expression import SortOrder, suggestion
from tailrace._options import names
from tailrace._values import native_value
from tailrace._writers import Writers
from tailrace.errors import UnsupportedError
from tailrace.expressions import Expression, and_, col
from tailrace.user_functions import as_mapper

T = TypeVar("T")
Column = str | Expression
Columns = Column | Sequence[Column]
Renaming = Mapping[str, str] | Callable[[str], str]

_JOIN_TYPES = {how.name.lower(): how for how in _native.JoinType} | {
    "outer": _native.JoinType.FULL,
    "cross": _native.JoinType.INNER,
}


class ProcessingTime:
    """What `proctime()` gives."""


def proctime() -> ProcessingTime:
    """As the `on` of `join_asof`: each row sees the dimension as it is when the row passes."""
    return ProcessingTime()


@_unsupported.methods
class DataFrame(Actions, Writers):
    """A plan. Transformations check names and types at once; each action starts its own job."""

    def __init__(self, native: _native.DataFrame) -> None:
        self._native = native

    def select(self, /, *columns: Columns, **projections: object) -> DataFrame:
        """Keeps these names, expressions or lists of them, and then the named expressions.

        "*" stands for all columns.
        """
        chosen = [self._expanded(column) for group in columns for column in listed(group)]
        return DataFrame(self._native.select(named_columns(chosen, projections)))

    def with_column(
        self, name: str, expr: Expression | Callable[[DataFrame], Expression]
    ) -> DataFrame:
        """Replaces the column of this name, or adds it. A callable gets this frame."""
        if not isinstance(name, str):
            raise TypeError(f"A column's name is a string, not {type(name).__name__}.")
        value = self._applied(expr)
        if not isinstance(value, Expression):
            kind = type(value).__name__
            raise TypeError(f"expr must be an expression, such as col('x') or lit(1), not {kind}.")
        return self.with_columns(value.alias(name))

    def with_columns(self, /, *exprs: Expression, **named_exprs: object) -> DataFrame:
        """Replaces or adds several. Each is computed from the columns as they were before."""
        return DataFrame(self._native.with_columns(named_columns(exprs, named_exprs)))

    def drop_columns(self, *columns: Columns, strict: bool = True) -> DataFrame:
        """A name that no column has is an error, unless `strict` is false."""
        dropped = [
            column if isinstance(column, str) else str(as_column(column))
            for group in columns
            for column in listed(group)
        ]
        if not strict:
            dropped = [name for name in dropped if name in self.columns]
        return DataFrame(self._native.drop_columns(dropped))

    drop = drop_columns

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
        return DataFrame(self._native.limit(count("n", n, minimum=0)))

    head = limit

    def drop_null(self, subset: str | list[str] | None = None) -> DataFrame:
        """Drops each row with a NULL in one of these columns, or in any. NaN is not NULL."""
        if subset == []:
            return self
        return DataFrame(self._native.drop_null(_subset(subset)))

    def fill_null(self, value: object, subset: str | list[str] | None = None) -> DataFrame:
        """Puts `value` for NULL in these columns, or in all that can hold it. No type changes."""
        if subset == []:
            return self
        return DataFrame(self._native.fill_null(native_value(value), _subset(subset)))

    def drop_duplicates(
        self,
        subset: str | Sequence[str] | None = None,
        *,
        keep: Literal["first", "last"] = "first",
        order_by: Column | SortOrder | Sequence[Column | SortOrder] | None = None,
        nulls_first: bool | Sequence[bool] | None = None,
        concurrency: int | None = None,
    ) -> DataFrame:
        """Keeps one of the rows that are equal in `subset`, or in all columns.

        Args:
            keep: The row that is lowest in `order_by`, or the highest. Without `order_by`, the one
                that came first, or last.
            nulls_first: Whether a NULL in `order_by` is kept in preference to any value. By default
                it counts as the lowest.
            concurrency: Skipped with a warning: `parallelism.default` sets the number of threads.
        """
        if keep not in ("first", "last"):
            raise ValueError(f"keep is 'first' or 'last', not {keep!r}.")
        if subset is None and order_by is not None:
            raise ValueError("order_by needs a subset: rows that are wholly equal have no order.")
        if concurrency is not None:
            count("concurrency", concurrency, minimum=1)
            logging.getLogger("tailrace").warning(
                "drop_duplicates() skips concurrency; parallelism.default sets its threads."
            )
        keep_last = keep == "last" and subset is not None
        order = sort_keys(order_by, nulls_first, keep_last=keep_last)
        return DataFrame(self._native.drop_duplicates(_subset(subset), keep_last, order))

    distinct = unique = drop_duplicates

    def union_all(self, other: DataFrame) -> DataFrame:
        """The rows of both. Columns are matched by position, and named as in this frame."""
        return DataFrame(self._native.union_all(_native_frame(other)))

    def group_by(self, *columns: Columns) -> GroupedDataFrame:
        """Groups by names or expressions, for `agg`. NULL is a key like any other."""
        keys = named_columns(columns, {})
        if not keys:
            raise ValueError("group_by() needs a column. agg() alone aggregates all rows.")
        self._native.select(keys)  # So that a misspelt name is reported by this call.
        return GroupedDataFrame(self, keys)

    def agg(self, /, *aggs: Expression, **named_aggs: Expression) -> DataFrame:
        """One row of aggregates over all rows, even if there are none."""
        return GroupedDataFrame(self, []).agg(*aggs, **named_aggs)

    def join(
        self,
        other: DataFrame,
        *,
        on: Columns | None = None,
        how: Literal["inner", "left", "right", "full", "outer", "semi", "anti", "cross"] = "inner",
        left_on: Columns | None = None,
        right_on: Columns | None = None,
    ) -> DataFrame:
        """Joins two frames, so that a change to either revises the result.

        The result has this frame's columns, and then those of `other` but for the shared keys.
        A semi or anti join has only this frame's. A NULL key matches nothing.

        Args:
            on: Names of keys that both sides have, or conditions.
            left_on: With `right_on`, keys whose names differ.
        """
        right = _native_frame(other)
        if how not in _JOIN_TYPES:
            raise ValueError(f"how is one of {', '.join(_JOIN_TYPES)}; not {how!r}.")
        if how in ("semi", "anti") and right_on is not None:
            # Only its keys are needed of the other side, which may then share any name.
            values = {f"right_on[{i}]": as_column(key) for i, key in enumerate(listed(right_on))}
            right, right_on = other.select(**values)._native, list(values)
        if how != "cross":
            keys, condition = join_keys("on", on, left_on, right_on)
        elif on is None and left_on is None and right_on is None:
            keys, condition = [], None
        else:
            raise ValueError("A cross join takes no keys.")
        return DataFrame(self._native.join(right, keys, condition, _JOIN_TYPES[how]))

    def join_asof(
        self,
        other: DataFrame,
        *,
        how: Literal["inner", "left"] = "inner",
        on: ProcessingTime | None = None,
        by: Columns | None = None,
        left_by: Columns | None = None,
        right_by: Columns | None = None,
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
        dimension = _native_frame(other)
        if how not in ("inner", "left"):
            raise ValueError(f"how is 'inner' or 'left', not {how!r}.")
        if not isinstance(on, ProcessingTime | None):
            raise UnsupportedError(
                "on is the time of the join, and only proctime() is supported. Name keys in by."
            )
        keys, condition = join_keys("by", by, left_by, right_by)
        return DataFrame(self._native.join_asof(dimension, keys, condition, _JOIN_TYPES[how]))

    def map(
        self,
        func: Any,
        *,
        return_dtype: object = None,
        concurrency: int | None = None,
        num_gpus: float | None = None,
        gpu_type: str | None = None,
    ) -> DataFrame:
        """Replaces each row, which `func` gets as a dict, with the dict that it returns.

        Args:
            func: Whatever `udf` takes or gives.
            return_dtype: A struct of the new columns. By default, the `TypedDict` that `func` is
                annotated to return.
        """
        _unsupported.check_no_gpu(num_gpus, gpu_type)
        mapper = as_mapper(func, return_dtype, "general", concurrency, None)
        return DataFrame(self._native.map(mapper))

    def map_batches(
        self,
        func: Any,
        *,
        return_dtype: object = None,
        batch_format: Literal["pandas", "arrow"] | None = None,
        concurrency: int | None = None,
        batch_size: int | None = None,
        num_gpus: float | None = None,
        gpu_type: str | None = None,
    ) -> DataFrame:
        """Like `map`, with a dict of columns in and out. The rows keep their number and order.

        Args:
            batch_format: Whether a column is a `pandas.Series` or a `pyarrow.Array`. It may be left
                out if `func` comes from `udf`.
        """
        _unsupported.check_no_gpu(num_gpus, gpu_type)
        if batch_format not in ("pandas", "arrow", None):
            raise ValueError(f"batch_format is 'pandas' or 'arrow', not {batch_format!r}.")
        mapper = as_mapper(func, return_dtype, batch_format, concurrency, batch_size)
        return DataFrame(self._native.map(mapper))

    def pipe(self, func: Callable[..., T], *args: Any, **kwargs: Any) -> T:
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
        columns = [] if name.startswith("_") else self.columns
        if name not in columns:
            hint = suggestion(name, columns)
            raise AttributeError(f"A DataFrame has no method or column '{name}'.{hint}")
        return col(name)

    def __repr__(self) -> str:
        return f"DataFrame(columns={self.columns})"

    def _applied(self, value: object) -> object:
        """What a function of the frame gives; any other value as it is."""
        return value(self) if callable(value) and not isinstance(value, Expression) else value

    def _expanded(self, column: object) -> object:
        is_star = str(as_column(column)) == str(col("*")) and "*" not in self.columns
        return self.columns if is_star else column

    def _as_condition(self, predicate: object) -> Expression:
        if isinstance(predicate, str):
            return Expression(_native.Expression.parse(predicate))
        condition = self._applied(predicate)
        if not isinstance(condition, Expression):
            kind = type(condition).__name__
            raise TypeError(f"A predicate is an expression, such as col('x') > 1, not {kind}.")
        return condition


class GroupedDataFrame:
    """What `DataFrame.group_by` gives."""

    def __init__(self, frame: DataFrame, keys: list[_native.Expression]) -> None:
        self._frame = frame
        self._keys = keys

    def agg(self, /, *aggs: Expression, **named_aggs: Expression) -> DataFrame:
        """The keys, and then these formulas over aggregates and keys, for each group."""
        if not aggs and not named_aggs:
            raise ValueError("agg() needs an aggregate, such as total=col('amount').sum.")
        for result in (*aggs, *named_aggs.values()):
            if not isinstance(result, Expression):
                kind = type(result).__name__
                raise TypeError(f"An aggregate is an expression, such as col('x').sum, not {kind}.")
        results = named_columns(aggs, dict(named_aggs))
        return DataFrame(self._frame._native.aggregate(self._keys, results))


def _native_frame(other: object) -> _native.DataFrame:
    if not isinstance(other, DataFrame):
        raise TypeError(f"other must be a DataFrame, not {type(other).__name__}.")
    return other._native


def _subset(subset: object) -> list[str]:
    return [] if subset is None else names("subset", subset)
