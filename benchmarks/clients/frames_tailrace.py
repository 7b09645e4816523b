"""tailrace, with its default options."""

from collections.abc import Callable

import tailrace as pf
from benchmarks.clients import frames
from tailrace import col

orders = pf.from_arrow(frames.ORDERS)
totals = {"n": col("id").count, "revenue": col("amount").sum, "last": col("id").max}
of_row = pf.udf(frames.of_row)
of_batch = pf.udf(frames.of_batch, return_dtype=int, func_type="arrow")

QUERIES: dict[str, Callable[[], pf.DataFrame]] = {
    "arithmetic": lambda: orders.filter("paid AND amount > 100").select(
        "id", gross=col("amount") * 3 + col("user_id"), half=col("weight") / 2
    ),
    "text": lambda: orders.filter("note LIKE '%1%door'").select(
        "id", label=pf.expressions.concat(col("status").upper_case, col("note").substring(7, 5))
    ),
    "group-few": lambda: orders.group_by("status", "paid").agg(**totals),
    "group-many": lambda: orders.group_by("user_id").agg(**totals),
    "group-skewed": lambda: orders.group_by("shop").agg(**totals),
    "group-distinct": lambda: orders.group_by("due").agg(n=col("user_id").count.distinct),
    "join": lambda: orders.select("id", "user_id", "amount").join(
        orders.select(user_id=col("id"), status=col("status")), on="user_id"
    ),
    "deduplicate": lambda: orders.select("id", "user_id", "note").drop_duplicates(
        "user_id", keep="last", order_by="id"
    ),
    "function-rows": lambda: orders.select("id", n=of_row(col("status"), col("user_id"))),
    "function-batches": lambda: orders.select("id", n=of_batch(col("status"), col("user_id"))),
}


def read() -> object:
    options = {"path": f"{frames.FOLDER}/{frames.FORMAT}", "format": frames.FORMAT}
    return pf.read_generic("filesystem", schema=orders.schema.to_dict(), options=options).to_arrow()


def write() -> object:
    options: dict[str, object] = {"path": frames.OUTPUT, "format": frames.FORMAT}
    header = {"csv.header": True} if frames.FORMAT == "csv" else {}
    return orders.write_generic("filesystem", options=options | header)


pf.config.set("table.local-time-zone", "UTC")
ACTIONS = {"read": read, "write": write}
frames.measure(ACTIONS.get(frames.ACTION, lambda: QUERIES[frames.JOB]().to_arrow()))
