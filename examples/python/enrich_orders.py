"""Follows orders in Hologres, looks their buyers up in MaxCompute, and writes the result to both.

It runs on the sandbox. For the real services, replace the two logins.
"""

import time

import tailrace as pf
from tailrace.sandbox import Sandbox


def enrich(hologres: dict, maxcompute: dict) -> pf.WriteJob:
    orders = pf.read_hologres(table_name="orders", schema="infer", **hologres)
    users = pf.read_odps(
        table_name="users",
        schema={"user_id": pf.DataType.int64(), "tier": pf.DataType.string()},
        partition="max_pt()",
        cache_ttl_ms=3_600_000,  # Each hour, it loads the newest partition.
        **maxcompute,
    )
    enriched = orders.join_asof(users, on=pf.proctime(), by="user_id", how="left")

    writes = pf.create_statement_set()
    enriched.write_hologres(table_name="enriched", statement_set=writes, **hologres)
    enriched.write_odps(
        table_name="enriched",
        enable_upsert=True,
        flush_interval_ms=500,  # The default of 30 seconds suits the real service.
        statement_set=writes,
        **maxcompute,
    )
    return writes.execute()


def create_tables(sandbox: Sandbox) -> None:
    sandbox.execute("""
        CREATE TABLE orders (order_id bigint PRIMARY KEY, user_id bigint, amount bigint)
            WITH (binlog_level = 'replica');
        CREATE TABLE enriched (
            order_id bigint PRIMARY KEY, user_id bigint, amount bigint, tier text);
        INSERT INTO orders VALUES (1, 7, 90), (2, 8, 20)""")
    users = {
        "user_id": [7, 7, 8],
        "tier": ["silver", "gold", "new"],
        "ds": ["0427", "0428", "0428"],
    }
    sandbox.odps.create_table("users", users, partitioned_by="ds")
    columns = {"order_id": "bigint", "user_id": "bigint", "amount": "bigint", "tier": "string"}
    sandbox.odps.create_table("enriched", types=columns, primary_key="order_id")


def show_once_current(label: str, table: pf.DataFrame) -> None:
    for _ in range(200):
        rows = sorted(map(tuple, table.collect()))
        if [row[:3] for row in rows] == [(1, 7, 95), (3, 9, 30)]:
            break
        time.sleep(0.1)
    print(f"{label:11}", rows)


if __name__ == "__main__":
    with Sandbox() as sandbox:
        create_tables(sandbox)
        hologres, maxcompute = sandbox.login(), sandbox.odps.login()
        with enrich(hologres, maxcompute):
            sandbox.execute("""
                UPDATE orders SET amount = 95 WHERE order_id = 1;
                DELETE FROM orders WHERE order_id = 2;
                INSERT INTO orders VALUES (3, 9, 30)""")
            result = {"table_name": "enriched", "schema": "infer"}
            show_once_current("Hologres:", pf.read_hologres(binlog=False, **result, **hologres))
            show_once_current("MaxCompute:", pf.read_odps(use_arrow=True, **result, **maxcompute))
