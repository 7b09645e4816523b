"""DuckDB, over the same Arrow table or files."""

from typing import Any

import duckdb

from benchmarks.clients import frames

_TOTALS = "count(id), sum(amount), max(id) FROM orders GROUP BY ALL"
QUERIES = {
    "arithmetic": """
        SELECT id, amount * 3 + user_id, weight / 2 FROM orders WHERE paid AND amount > 100""",
    "text": """
        SELECT id, upper(status) || substring(note, 7, 5) FROM orders WHERE note LIKE '%1%door'""",
    "group-few": f"SELECT status, paid, {_TOTALS}",
    "group-many": f"SELECT user_id, {_TOTALS}",
    "group-skewed": f"SELECT shop, {_TOTALS}",
    "group-distinct": "SELECT due, count(DISTINCT user_id) FROM orders GROUP BY ALL",
    "join": """
        SELECT a.id, a.user_id, a.amount, b.status
        FROM orders a JOIN orders b ON a.user_id = b.id""",
    "deduplicate": "SELECT max(id), user_id, arg_max_null(note, id) FROM orders GROUP BY user_id",
    "function-rows": "SELECT id, of_row(status, user_id) FROM orders",
    "function-batches": "SELECT id, of_batch(status, user_id) FROM orders",
}

database: Any = duckdb.connect(config={"preserve_insertion_order": False})
database.execute("SET TimeZone = 'UTC'")
database.register("orders", frames.ORDERS)
database.create_function("of_row", frames.of_row)
database.create_function("of_batch", frames.of_batch, ["TEXT", "INT"], "BIGINT", type="arrow")
columns = {name: kind for name, kind, *_ in database.sql("DESCRIBE orders").fetchall()}


def read() -> object:
    declared = {"parquet": "", "csv": f", columns = {columns}, header = false, auto_detect = false"}
    options = declared.get(frames.FORMAT, f", columns = {columns}, format = 'newline_delimited'")
    files = f"{frames.FOLDER}/{frames.FORMAT}/*"
    return database.sql(f"FROM read_{frames.FORMAT}('{files}'{options})").to_arrow_table()


def write() -> object:
    options = f"FORMAT {frames.FORMAT}, PER_THREAD_OUTPUT"
    return database.execute(f"COPY orders TO '{frames.OUTPUT}' ({options})")


ACTIONS = {"read": read, "write": write}
frames.measure(
    ACTIONS.get(frames.ACTION, lambda: database.sql(QUERIES[frames.JOB]).to_arrow_table())
)
