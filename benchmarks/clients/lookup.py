"""Reduces the result of a lookup to the figures that the harness checks."""

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.clients.scan import checksum


def checks(joined: pa.Table) -> dict[str, int]:
    places = pa.array(range(1, joined.num_rows + 1))
    ordered_sum = pc.sum(pc.multiply(places, joined["user_id"])).as_py()
    return {"rows": joined.num_rows, "ordered_sum": ordered_sum, "checksum": checksum(joined)}
