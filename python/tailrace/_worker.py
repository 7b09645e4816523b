"""What a user function's thread does with the batches that a job hands it."""

import asyncio
import contextlib
import logging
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
        """Runs until the job ends or the function fails."""
        runner = asyncio.Runner()
        close = None
        try:
            if self._is_async:
                runner.get_loop()  # It becomes this thread's, for open() to find.
            function, close = self._open()
            while (batch := calls.next()) is not None:
                if self._is_async:
                    runner.run(_until_stopped(calls, self._answer_async(calls, batch, function)))
                elif self._vectors:
                    result = function(*self._vectors.arguments(batch))
                    calls.reply_with_arrow(*self._vectors.export(result, batch.num_rows))
                else:
                    calls.apply(function)
        except StopIteration as error:
            # As itself, it would pass for the end of the job's rows.
            failure = RuntimeError(f"The function {self._name} raised StopIteration.")
            failure.__cause__ = error
            calls.fail(failure)
        except BaseException as error:  # noqa: BLE001 - the job's caller gets it
            calls.fail(error)
        with contextlib.closing(runner):
            try:
                if close:
                    close()
            except Exception:
                logging.getLogger("tailrace").exception("%s failed to close.", self._name)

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

        await asyncio.gather(*(take_rows() for _ in range(_COROUTINES_AT_ONCE)))
        calls.reply(results)


async def _until_stopped(calls: _native.Calls, work: Awaitable[None]) -> None:
    """Whatever is still under way at its end is cancelled."""
    task = asyncio.ensure_future(work)
    try:
        while not (task.done() or calls.is_stopped):
            await asyncio.wait([task], timeout=STEP_MS / 1000)
        if not task.done():
            raise asyncio.CancelledError
        task.result()
    except BaseException:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for other in others:
            other.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        raise
