"""What the harness asks of a client."""

import os

URI = os.environ["BENCH_URI"]
TABLE = os.environ["BENCH_TABLE"]
ROWS = int(os.environ["BENCH_ROWS"])
SLOT = os.environ["BENCH_SLOT"]
PUBLICATION = os.environ["BENCH_PUBLICATION"]
CORES = len(os.sched_getaffinity(0))
QUERY = f"SELECT * FROM {TABLE}"
