"""Python functions as jobs start, fail, stop, and outlive the program."""

import asyncio
import gc
import signal
import sqlite3
import subprocess
import sys
import textwrap
import threading
import time
import traceback
import weakref

import pytest
from checks import DEADLINE, raises, wait_until

import tailrace as pf
from tailrace import col, udf


class RefusalError(Exception):
    def __init__(self, code, *, reason):
        super().__init__(f"{code}: {reason}")


def refuse(x):
    raise RefusalError(7, reason="no")


async def refuse_later(x):
    refuse(x)


class RefusesToOpen(pf.ScalarFunction):
    def open(self, function_context):
        refuse(0)

    def eval(self, x):
        return x


def applied(function, frame=None, **options):
    call = udf(function, return_dtype=int, **options)(col("id"))
    return (pf.range(1000) if frame is None else frame).select(id=call)


def assert_is_refusal(caught):
    assert type(caught.value) is RefusalError
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "refuse"


@pytest.mark.parametrize(
    "action",
    [pf.DataFrame.collect, pf.DataFrame.to_pandas, lambda frame: list(frame.iter_rows())],
    ids=["collect", "to_pandas", "iter_rows"],
)
@pytest.mark.parametrize(
    ("function", "options"),
    [
        (refuse, {}),
        (refuse, {"concurrency": 3}),
        (refuse, {"func_type": "pandas"}),
        (refuse_later, {}),
        (RefusesToOpen, {}),
    ],
)
def test_an_exception_arrives_as_itself_with_its_traceback(action, function, options):
    with pytest.raises(RefusalError) as caught:
        action(applied(function, **options))
    assert_is_refusal(caught)


def test_a_write_raises_the_exception_each_time_it_is_asked(db):
    db.create_table("result", "id bigint PRIMARY KEY")
    with pytest.raises(RefusalError):
        applied(refuse).write_postgres(db.uri, table_name="result")
    job = applied(refuse, db.read()).write_postgres(db.uri, table_name="result")
    for ask in (job.wait, job.wait, job.cancel):
        with pytest.raises(RefusalError) as caught:
            ask()
        assert_is_refusal(caught)


def test_stop_iteration_does_not_pass_for_the_end_of_the_rows():
    with raises(RuntimeError, "StopIteration"):
        list(applied(lambda x: next(iter([]))).iter_rows())


@pytest.mark.parametrize("fails", [False, True])
def test_nothing_keeps_a_function_after_its_frame(fails):
    def function(x):
        return refuse(x) if fails else x

    reference = weakref.ref(function)
    try:
        applied(function).collect()
    except RefusalError:
        assert fails
    del function
    wait_until(lambda: gc.collect() >= 0 and reference() is None)


class Journal(pf.ScalarFunction):
    """SQLite refuses a connection that another thread has opened."""

    def __init__(self, fails=False):
        self.events = []
        self.fails = fails

    def open(self, function_context):
        self.events.append("open")
        self.connection = sqlite3.connect(":memory:")

    def eval(self, x):
        return refuse(x) if self.fails else x + self.connection.in_transaction

    def close(self):
        self.connection.close()
        self.events.append("close")


def test_each_job_opens_and_closes_a_function_once_and_on_one_thread(db):
    db.create_bulk()
    journal = Journal()
    twice = udf(journal, return_dtype=int)
    frame = db.scan("bulk").select(twice(twice(col("id"))))
    assert journal.events == []
    for jobs in (1, 2):
        assert frame.to_arrow().num_rows == 60_000
        assert journal.events == ["open", "close"] * jobs


def test_a_function_is_closed_after_a_failure_and_when_its_stream_is_dropped(db):
    failing, following = Journal(fails=True), Journal()
    with pytest.raises(RefusalError):
        applied(failing).collect()
    next(applied(following, db.read()).iter_rows())
    assert failing.events == following.events == ["open", "close"]


def test_a_failure_to_close_is_logged(caplog):
    class RefusesToClose(Journal):
        def close(self):
            refuse(0)

    assert len(applied(RefusesToClose).collect()) == 1000
    assert "RefusesToClose failed to close" in caplog.text
    assert "7: no" in caplog.text


def test_the_first_rows_do_not_wait_for_a_whole_batch_and_no_call_follows_the_end():
    seen = []

    def slow(x):
        time.sleep(0.001)
        seen.append(x)
        return x

    assert len(applied(slow, pf.range(200_000)).take(3)) == 3
    calls = len(seen)
    time.sleep(0.05)
    assert len(seen) == calls < 10_000


def test_closing_does_not_wait_for_a_call_that_hangs():
    entered, released = threading.Event(), threading.Event()
    left = []

    def hang(x):
        entered.set()
        left.append(released.wait(DEADLINE))

    with applied(hang).iter_rows():
        assert entered.wait(DEADLINE)
    assert left == []
    released.set()
    assert wait_until(lambda: left) == [True]


def test_closing_cancels_coroutines():
    waiting = set()

    async def hang(x):
        waiting.add(x)
        try:
            await asyncio.sleep(600)
        finally:
            waiting.remove(x)

    with applied(hang).iter_rows():
        wait_until(lambda: waiting)
    wait_until(lambda: not waiting)


def test_a_function_may_run_a_job_and_close_its_own():
    started, closed = threading.Event(), threading.Event()

    def close_own(x):
        assert len(applied(abs).collect()) == 1000
        started.wait(DEADLINE)
        rows.close()
        closed.set()

    rows = applied(close_own).iter_rows()
    started.set()
    assert closed.wait(DEADLINE)
    assert list(rows) == []


PROGRAM = """
    import asyncio, signal, threading, time
    signal.signal(signal.SIGINT, signal.default_int_handler)
    entered = threading.Event()

    def announce():
        if not entered.is_set():
            print("entered")
            entered.set()

    def spins(x):
        announce()
        while True:
            pass

    def sleeps(x):
        announce()
        time.sleep(600)

    def works(x):
        announce()
        time.sleep(0.001)
        return x

    async def awaits(x):
        announce()
        await asyncio.sleep(600)

    frame = pf.range(10**6).select(id=pf.udf({}, return_dtype=int)(pf.col("id")))
    {}"""
BEHAVIOURS = ["spins", "sleeps", "works", "awaits"]


@pytest.mark.parametrize("function", BEHAVIOURS)
def test_ctrl_c_ends_a_program_whatever_its_function_does(db, function):
    process = db.python(PROGRAM.format(function, "frame.collect()"))
    assert process.stdout.readline() == "entered\n", process.stderr.read()
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=DEADLINE)[1].endswith("KeyboardInterrupt\n")
    assert process.returncode == -signal.SIGINT


@pytest.mark.parametrize("function", BEHAVIOURS)
def test_the_interpreter_exits_cleanly_in_the_middle_of_a_call(db, function):
    process = db.python(PROGRAM.format(function, "rows = frame.iter_rows(); entered.wait()"))
    assert process.communicate(timeout=DEADLINE) == ("entered\n", "")
    assert process.returncode == 0


def test_a_script_that_ends_on_its_write_keeps_its_thread_pools_and_reports_a_failure(db):
    db.create_table("result", "id int PRIMARY KEY, share bigint")
    process = db.python("""
        import asyncio

        @pf.udf
        async def share(qty) -> int:
            return await asyncio.to_thread(lambda: 100 // qty)

        items = pf.read_postgres("", table_name="items")
        items.select("id", share=share(items.qty)).write_postgres("", table_name="result")""")
    wait_until(lambda: db.contents() == [(1, 10)])
    db.execute("UPDATE items SET qty = 20")
    wait_until(lambda: db.contents() == [(1, 5)])
    db.execute("UPDATE items SET qty = 0")
    errors = process.communicate(timeout=DEADLINE)[1]
    assert process.returncode == 1
    assert "in share" in errors
    assert "ZeroDivisionError" in errors


def test_a_daemon_thread_cannot_start_a_job_that_would_outlast_the_interpreter():
    script = """
        import atexit, threading

        @atexit.register  # Before tailrace's own, and so it runs after them.
        def start_jobs():
            print(len(frame.collect()))
            asked.set()
            thread.join()

        import tailrace as pf
        frame, asked = pf.range(3), threading.Event()
        thread = threading.Thread(target=lambda: asked.wait() and frame.collect(), daemon=True)
        thread.start()"""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE, check=True)
    assert ended.stdout == "3\n"
    assert "the interpreter is exiting" in ended.stderr
