"""What the contenders of `frames` share: the input, and the checks of a result."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from benchmarks.clients.meter import Stopwatch, report
from benchmarks.clients.scan import checksum

JOB = os.environ["BENCH_JOB"]
ACTION, _, FORMAT = JOB.partition("-")
FOLDER = os.environ["BENCH_FOLDER"]
OUTPUT = f"{tempfile.mkdtemp()}/output"
ORDERS = pyarrow.parquet.read_table(f"{FOLDER}/parquet")
_READERS = {
    "parquet": pyarrow.parquet.read_table,
    "csv": pyarrow.csv.read_csv,
    "json": pyarrow.json.read_json,
}


def of_row(status: str, user_id: int) -> int:
    return len(status) + user_id % 7


def of_batch(status: pa.Array, user_id: pa.Array) -> pa.Array:
    return pc.add(pc.utf8_length(status), user_id).cast(pa.int64())


def measure(job: Callable[[], object]) -> None:
    """`job` gives an Arrow table, or writes to `OUTPUT`."""
    stopwatch = Stopwatch()
    result = job()
    figures = stopwatch.read()
    if ACTION == "write":
        # File by file, since pyarrow's datasets can deadlock on several of JSON.
        result = pa.concat_tables(
            _READERS[FORMAT](path).select(["id", "user_id", "shop"])
            for path in Path(OUTPUT).iterdir()
        )
    report(**figures, checksum=checksum(result))
