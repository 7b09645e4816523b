"""Assertions and waits that every subject shares."""

import io
import time
from collections import Counter
from contextlib import contextmanager, redirect_stdout
from datetime import datetime

import pytest

DEADLINE = 20  # Seconds. Only a failing test waits this long.

# A read that retried with these options would outlast the test.
NO_SECOND_TRY = {"retry_count": 3, "retry_sleep_step_ms": 600_000}


@contextmanager
def raises(error, *facts):
    """Expects `error`, with a message that mentions every fact."""
    with pytest.raises(error) as caught:
        yield caught
    message = str(caught.value)
    missing = [fact for fact in facts if str(fact).lower() not in message.lower()]
    assert not missing, f"{missing} not in: {message}"


def holds_within(seconds, condition):
    """Returns the first true value of `condition()`, or else its last."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return value


def wait_until(condition):
    """Returns the first true value of `condition()`."""
    value = holds_within(DEADLINE, condition)
    assert value, "the awaited event did not happen"
    return value


def exact(value):
    """A hashable form in which NaN equals NaN, but 0.0 is not -0.0 and 1 is not True."""
    if isinstance(value, list | tuple):
        return tuple(map(exact, value))
    if isinstance(value, float):
        return float, repr(value)
    if isinstance(value, datetime):
        return datetime, value.isoformat()
    return type(value), value


def bag(rows):
    """Rows, for comparing exactly and in any order."""
    return Counter(map(exact, rows))


def rows_of(frame):
    """The rows of a bounded frame as tuples, ordered by their first column."""
    return sorted(map(tuple, frame.collect()), key=lambda row: row[0])


def explained(frame):
    with redirect_stdout(io.StringIO()) as text:
        frame.explain()
    return text.getvalue()


def ids_of(frame):
    return sorted(frame.to_arrow()["id"].to_pylist())


def fold(changes, mode="ALL"):
    """The bag of rows that `(kind, key, *others)` changes leave."""
    if mode == "UPSERT":
        by_key = {}
        for kind, *row in changes:
            assert kind != "-U"
            assert kind != "+I" or row[0] not in by_key, f"{row} was inserted twice"
            if kind == "-D":
                by_key.pop(row[0], None)
            else:
                by_key[row[0]] = row
        return bag(by_key.values())
    live = Counter()
    for kind, *row in changes:
        entry = exact(row)
        live[entry] += 1 if kind in ("+I", "+U") else -1
        assert live[entry] >= 0, f"{row} was retracted but never added"
    return +live
