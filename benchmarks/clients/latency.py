"""Times the arrival of rows against the clock reading that the server put in them."""

import time
from array import array
from collections.abc import Iterable
from datetime import datetime
from itertools import islice

from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.task import ROWS


def measure_latency(rows: Iterable[tuple[int, int, datetime]]) -> None:
    """Each row is its `id`, `user_id` and `created_at`."""
    delays = array("d")
    key_sum = 0
    stopwatch = Stopwatch()
    for key, user, created_at in islice(rows, ROWS):
        delays.append(time.time() - created_at.timestamp())
        key_sum += key + user
    figures = stopwatch.read()
    # As in Tally.java, where the first half lets the JVM compile its hot code.
    warm = sorted(delays[ROWS // 2 :])
    percentiles = {f"p{rank}_ms": warm[len(warm) * rank // 100] * 1000 for rank in (50, 99)}
    report(**figures, **percentiles, rows=len(delays), key_sum=key_sum)
