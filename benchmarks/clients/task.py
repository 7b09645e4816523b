"""What the harness asks of a client."""

import os

URI = os.environ["BENCH_URI"]
TABLE = os.environ["BENCH_TABLE"]
KEY = os.environ["BENCH_KEY"].split(",")
INPUT = os.environ["BENCH_INPUT"]
ROWS = int(os.environ["BENCH_ROWS"])
SLOT = os.environ["BENCH_SLOT"]
PUBLICATION = os.environ["BENCH_PUBLICATION"]
CACHE_ROWS = int(os.environ.get("BENCH_CACHE_ROWS", "0"))
CONNECTIONS = 5  # As many as tailrace's default pool.
CORES = len(os.sched_getaffinity(0))
QUERY = f"SELECT * FROM {TABLE}"
