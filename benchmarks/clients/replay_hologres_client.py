"""hologres-client's `copy_to`, on a connection that answers from a capture in memory."""

import os
import struct
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from hologres import HoloClient  # type: ignore[import-untyped]
from psycopg import adapt, pq
from psycopg._copy_base import BinaryFormatter

from benchmarks.clients.meter import Stopwatch, report


class Replay:
    """Stands in for the client's state, and for psycopg's connection, cursor and COPY."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            sizes = iter(lambda: file.read(4), b"")
            header, *self._messages = (file.read(int.from_bytes(size)) for size in sizes)
        self._format, passes, *_ = header.decode().split()
        self.passes = int(passes)

    def read(self) -> pa.Table:
        return HoloClient.copy_to(self, "SELECT * FROM bench", self._format)

    def _check_state(self) -> None:
        pass

    def _ensure_sql_conn(self) -> Self:
        return self

    def cursor(self) -> AbstractContextManager[Self]:
        return nullcontext(self)

    def copy(self, _: str) -> AbstractContextManager[Self]:
        return nullcontext(self)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        transformer = adapt.Transformer()
        transformer.set_loader_types([0], pq.Format.BINARY)
        return filter(None, map(BinaryFormatter(transformer).parse_row, self._messages))


def numbers_of(column: pa.Array) -> list[int | None]:
    if pa.types.is_string(column.type):
        texts = column.view(pa.binary()).to_pylist()
        return [None if text is None else int.from_bytes(text) % 1_000_000_007 for text in texts]
    width = column.type.byte_width
    layout = {1: "<B", 4: "<i", 8: "<q", 16: "<q8x"}[width]
    values = column.view(pa.binary(width)).to_pylist()
    return [None if value is None else struct.unpack(layout, value)[0] for value in values]


def checksum_of(table: pa.Table) -> int:
    checksum = 0
    for batch in table.to_batches():
        for row in zip(*map(numbers_of, batch.columns), strict=True):
            for number in row:
                checksum = (checksum * 31 + (-1 if number is None else number)) % 2**64
    return checksum


def main() -> None:
    replay = Replay(Path(os.environ["BENCH_CAPTURE"]))
    checksum = checksum_of(replay.read())
    stopwatch = Stopwatch()
    rows = sum(replay.read().num_rows for _ in range(replay.passes))
    report(**stopwatch.read(), rows=rows, checksum=checksum)


main()
