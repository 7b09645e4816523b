"""Python functions in expressions, and over whole rows."""

from __future__ import annotations

import abc
import copy
import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

from tailrace import _hints, _native, _unsupported
from tailrace._arguments import count
from tailrace._config import config
from tailrace._hints import FuncType
from tailrace.datatype import DataType
from tailrace.expressions import Expression, as_expression
from tailrace.writing import keep_thread_pools_for_writes


class FunctionContext:
    """What `open` gets."""

    def get_job_parameter(self, key: str, default_value: str) -> str:
        """A setting of `pf.config`."""
        return config.to_dict().get(key, default_value)

    get_config_parameter = get_job_parameter


class ScalarFunction(abc.ABC):
    """A function that needs setting up. A job opens, calls and closes its own, on one thread."""

    def open(self, function_context: FunctionContext) -> None:  # noqa: B027 - it is optional
        """Called before the first `eval`."""

    @abc.abstractmethod
    def eval(self, *args: Any, **kwargs: Any) -> Any: ...

    def close(self) -> None:  # noqa: B027
        """Called as the job ends, however it does. What it raises is logged."""

    def is_deterministic(self) -> bool:
        """If overridden, this stands for `udf`'s `deterministic`."""
        return True


class AsyncScalarFunction(ScalarFunction):
    """The same, with an `async def eval`."""


@dataclasses.dataclass(frozen=True)
class UserFunction:
    """What `udf` gives. Calling it with expressions or constants gives an expression."""

    func: Any
    name: str
    return_dtype: DataType
    func_type: FuncType
    deterministic: bool | None
    concurrency: int
    batch_size: int | None
    # Whether each key of a TypedDict in the result is required.
    keys: dict[str, bool]

    def __call__(self, *args: object) -> Expression:
        if not args and self.func_type != "general":
            raise ValueError(f"{self.name} needs an argument, to tell it how many rows there are.")
        return Expression(self._scalar.call([as_expression(arg)._native for arg in args]))

    @functools.cached_property
    def _scalar(self) -> _native.Udf:
        return self._declare(maps_rows=False)

    def _declare(self, *, maps_rows: bool) -> _native.Udf:
        from tailrace._worker import Worker

        keep_thread_pools_for_writes()
        keys = self.keys
        if maps_rows:
            keys = {field.name: True for field in self.return_dtype._native.children} | keys
        # The engine holds the worker, out of the collector's sight, so it must not lead back here.
        worker = Worker(
            functools.partial(_open, self.func),
            self.name,
            self.return_dtype,
            self.func_type,
            is_async=inspect.iscoroutinefunction(_entry_point(self.func)),
            maps_rows=maps_rows,
        )
        return _native.make_udf(
            worker.serve,
            self.name,
            self.return_dtype._native,
            maps_rows,
            [key for key, is_required in keys.items() if is_required],
            self.deterministic,
            self.batch_size,
            self.concurrency,
        )


@overload
def udf(func: None = None, **options: Any) -> Callable[[Any], UserFunction]: ...
@overload
def udf(func: Callable[..., Any] | ScalarFunction, **options: Any) -> UserFunction: ...
def udf(  # type: ignore[misc]
    func: Any = None,
    *,
    return_dtype: object = None,
    deterministic: bool | None = None,
    name: str | None = None,
    func_type: FuncType | None = None,
    concurrency: int | None = None,
    batch_size: int | None = None,
    num_gpus: float | None = None,
    gpu_type: str | None = None,
) -> UserFunction | Callable[[Any], UserFunction]:
    """Makes a function usable in expressions. It is a decorator too, bare or with arguments.

    Args:
        func: A function, a callable object or a `ScalarFunction`, or a class of either with no
            arguments. It may be `async`. NULL is None.
        return_dtype: A DataType, a Python type or a type in SQL. By default, the annotation.
        deterministic: By default, each live row's result is kept for its retraction. True promises
            that equal arguments give equal results, and saves that state. False also keeps equal
            calls from being merged.
        func_type: "general" takes one row's values, "pandas" takes Series, and "arrow" Arrays. By
            default, the annotations tell.
        concurrency: How many threads call it at once; 1 by default.
        batch_size: The most rows in one call of a "pandas" or "arrow" function.
    """
    _unsupported.check_no_gpu(num_gpus, gpu_type)
    if not isinstance(deterministic, bool | None) or not isinstance(name, str | None):
        raise TypeError("deterministic must be a bool, and name a string.")
    if func_type not in ("general", "pandas", "arrow", None):
        raise ValueError(f"func_type is 'general', 'pandas' or 'arrow', not {func_type!r}.")

    def declare(func: Any) -> UserFunction:
        hints = _hints.hints_of(_entry_point(func))
        chosen_name = _name_of(func) if name is None else name
        chosen_type = func_type or _hints.func_type_of(hints)
        result = return_dtype
        if result is None:
            result = hints.get("return") if chosen_type == "general" else None
            if result is None or isinstance(result, str):
                raise TypeError(
                    f"{chosen_name} needs a return_dtype, as no annotation gives its column's type."
                )
        function = UserFunction(
            func,
            chosen_name,
            _hints.data_type_of(result),
            chosen_type,
            _determinism(func, deterministic),
            concurrency=1,
            batch_size=None,
            keys=_hints.typed_dict_keys(result),
        )
        return _tuned(function, concurrency, batch_size)

    return declare if func is None else declare(func)


def as_mapper(
    func: Any,
    return_dtype: object,
    func_type: FuncType | None,
    concurrency: int | None,
    batch_size: int | None,
) -> _native.Udf:
    """For `map`, and for `map_batches`, whose `func_type` may be left to the function."""
    if not isinstance(func, UserFunction):
        if func_type is None:
            raise ValueError("map_batches() needs a batch_format: 'pandas' or 'arrow'.")
        func = udf(return_dtype=return_dtype, func_type=func_type)(func)
    elif return_dtype is not None:
        raise ValueError(f"{func.name} has its return_dtype from udf(), so leave it out here.")
    elif func.func_type not in ([func_type] if func_type else ["pandas", "arrow"]):
        raise ValueError(
            f"{func.name} has the func_type '{func.func_type}'. map() takes 'general', and "
            "map_batches() that of its batch_format."
        )
    return _tuned(func, concurrency, batch_size)._declare(maps_rows=True)


def _tuned(function: UserFunction, concurrency: object, batch_size: object) -> UserFunction:
    if concurrency is not None:
        threads = count("concurrency", concurrency, minimum=1, maximum=1024)
        function = dataclasses.replace(function, concurrency=threads)
    if batch_size is None:
        return function
    if function.func_type == "general":
        raise ValueError(f"batch_size is for pandas and Arrow, and {function.name} takes rows.")
    return dataclasses.replace(function, batch_size=count("batch_size", batch_size, minimum=1))


def _entry_point(func: Any) -> Callable[..., Any]:
    """The function that bears the annotations, and may be `async`."""
    owner = func if isinstance(func, type) else type(func)
    if issubclass(owner, ScalarFunction):
        return owner.eval
    if isinstance(func, UserFunction | Expression) or not callable(func):
        raise TypeError(f"udf() takes a function, a callable or its class, not {owner.__name__}.")
    if isinstance(func, type) and inspect.isfunction(func.__call__):
        return func.__call__
    if hasattr(func, "__wrapped__") or not inspect.isfunction(owner.__call__):
        return func  # type: ignore[no-any-return]
    return owner.__call__


def _open(func: Any) -> tuple[Callable[..., Any], Callable[[], None] | None]:
    """What one thread of a job calls, and what closes that."""
    if isinstance(func, type) and _entry_point(func) is not func:
        func = func()
    elif isinstance(func, ScalarFunction):
        func = copy.copy(func)
    if not isinstance(func, ScalarFunction):
        return func, None
    func.open(FunctionContext())
    return func.eval, func.close


def _name_of(func: Any) -> str:
    while isinstance(func, functools.partial):
        func = func.func
    return str(getattr(func, "__name__", type(func).__name__))


def _determinism(func: Any, declared: bool | None) -> bool | None:
    owner = func if isinstance(func, type) else type(func)
    if not issubclass(owner, ScalarFunction):
        return declared
    if owner.is_deterministic is ScalarFunction.is_deterministic:
        return declared
    own = bool((func() if func is owner else func).is_deterministic())
    if declared not in (None, own):
        raise ValueError(f"deterministic is {declared}, and is_deterministic() gives {own}.")
    return own
