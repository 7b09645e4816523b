"""What a user function's thread does with the batches that a job hands it."""

import asyncio
import contextlib
import logging
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from tailrace import _native
from tailrace._hints import FuncType
from tailrace._job import STEP_MS
from tailrace.datatype import DataType

Function = Callable[..., Any]

# As in Flink.
_COROUTINES_AT_ONCE = 10


class Worker:
    def __init__(
        self,
        open_function: Callable[[], tuple[Function, Callable[[], None] | None]],
        name: str,
        result: DataType,
        func_type: FuncType,
        *,
        is_async: bool,
        maps_rows: bool,
    ) -> None:
        self._open = open_function
        self._name = name
        self._is_async = is_async
        self._maps_rows = maps_rows
        self._vectors = None
        if func_type != "general":
            from tailrace._vectors import Vectors

            self._vectors = Vectors(name, result, func_type, maps_rows=maps_rows)

    def serve(self, calls: _native.Calls) -> None:
        """Runs until the job ends, or the function fails in a way that no row explains."""
        runner = asyncio.Runner()
        close = None
        try:
            if self._is_async:
                runner.get_loop()  # It becomes this thread's, for open() to find.
            function, close = self._open()
            while (batch := calls.next()) is not None:
                try:
                    self._answer(calls, batch, function, runner)
                except MemoryError:
                    raise
                except Exception as error:  # noqa: BLE001 - the job may pass over the row
                    self._report(calls, error, blames_batch=True)
        except BaseException as error:  # noqa: BLE001 - the job's caller gets it
            self._report(calls, error, blames_batch=False)
        with contextlib.closing(runner):
            try:
                if close:
                    close()
            except Exception:
                logging.getLogger("tailrace").exception("%s failed to close.", self._name)

    def _answer(
        self, calls: _native.Calls, batch: _native.Batch, function: Function, runner: asyncio.Runner
    ) -> None:
        if self._is_async:
            runner.run(_until_stopped(calls, self._answer_async(calls, batch, function)))
        elif self._vectors:
            result = function(*self._vectors.arguments(batch))
            calls.reply_with_arrow(*self._vectors.export(result, batch.num_rows))
        else:
            calls.apply(function)

    def _report(self, calls: _native.Calls, error: BaseException, *, blames_batch: bool) -> None:
        summary = "".join(traceback.format_exception_only(error)).strip()
        message = f"The function {self._name} raised {summary}".removesuffix(".") + "."
        if isinstance(error, StopIteration):
            # As itself, it would pass for the end of the job's rows.
            cause, error = error, RuntimeError(message)
            error.__cause__ = cause
        printable = message.encode(errors="backslashreplace").decode().replace("\0", "\\0")
        calls.fail(error, printable, blames_batch)

    async def _answer_async(
        self, calls: _native.Calls, batch: _native.Batch, function: Function
    ) -> None:
        if self._vectors:
            result = await function(*self._vectors.arguments(batch))
            calls.reply_with_arrow(*self._vectors.export(result, batch.num_rows))
            return
        if self._maps_rows:
            columns = [batch.to_dicts()]
        else:
            columns = [batch.column(i) for i in range(batch.num_columns)]
        results: list[Any] = [None] * batch.num_rows
        rows = iter(range(batch.num_rows))

        async def take_rows() -> None:
            for row in rows:
                if calls.is_stopped:
                    return
                results[row] = await function(*(column[row] for column in columns))

        takers = {asyncio.ensure_future(take_rows()) for _ in range(_COROUTINES_AT_ONCE)}
        try:
            await asyncio.gather(*takers)
        finally:
            await _cancel(takers)
        calls.reply(results)


async def _until_stopped(calls: _native.Calls, work: Awaitable[None]) -> None:
    """A stop cancels whatever is under way."""
    task = asyncio.ensure_future(work)
    while not (task.done() or calls.is_stopped):
        await asyncio.wait([task], timeout=STEP_MS / 1000)
    if not task.done():
        await _cancel(
            {other for other in asyncio.all_tasks() if other is not asyncio.current_task()}
        )
        raise asyncio.CancelledError
    task.result()


async def _cancel(tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
