"""A layered warehouse in Hologres, in which each layer follows the binlog of the one before.

    orders, with catalogue ─┐                ┌─ user_totals
                            ├─ order_details ┤
    payments ───────────────┘                └─ shop_totals

It runs on the sandbox. For a real Hologres, replace the login.
"""

import time

import tailrace as pf
from tailrace.expressions import date_format
from tailrace.sandbox import Sandbox

TABLES = """
    CREATE TABLE catalogue (product_id bigint PRIMARY KEY, category text)
        WITH (orientation = 'row');
    CREATE TABLE orders (
        order_id bigint PRIMARY KEY, user_id text, shop_id bigint, product_id bigint,
        fee numeric(12, 2)
    ) WITH (binlog_level = 'replica');
    CREATE TABLE payments (payment_id bigint PRIMARY KEY, order_id bigint, paid_at timestamp)
        WITH (binlog_level = 'replica');

    CREATE TABLE order_details (
        order_id bigint PRIMARY KEY, user_id text, shop_id bigint, product_id bigint,
        fee numeric(12, 2), category text, payment_id bigint, paid_at timestamp
    ) WITH (binlog_level = 'replica');

    CREATE TABLE user_totals (
        user_id text, day text, spent numeric(20, 2), PRIMARY KEY (user_id, day));
    CREATE TABLE shop_totals (
        shop_id bigint, day text, earned numeric(20, 2), buyers bigint, PRIMARY KEY (shop_id, day))
"""
HISTORY = """
    INSERT INTO catalogue VALUES (1, 'books'), (2, 'tools');
    INSERT INTO orders VALUES (1, 'ada', 7, 1, 30), (2, 'bo', 7, 2, 12.50), (3, 'ada', 8, 2, 5);
    INSERT INTO payments VALUES (101, 1, '2026-03-01 09:00'), (102, 2, '2026-03-01 10:00')
"""
# A payment ahead of its order, a late one, a correction and a refund.
NEWS = """
    INSERT INTO payments VALUES (104, 4, '2026-03-01 11:00'), (103, 3, '2026-03-02 08:00');
    INSERT INTO orders VALUES (4, 'chen', 7, 1, 8);
    UPDATE orders SET fee = 25 WHERE order_id = 1;
    DELETE FROM payments WHERE payment_id = 102
"""


def widen(login: dict) -> pf.WriteJob:
    """Two streams each fill their own columns of one row, so no join has to keep them both."""
    orders = pf.read_hologres(table_name="orders", schema="infer", **login)
    payments = pf.read_hologres(table_name="payments", schema="infer", **login)
    catalogue = pf.read_hologres(table_name="catalogue", schema="infer", binlog=False, **login)

    writes = pf.create_statement_set()
    for part in (orders.join_asof(catalogue, by="product_id", how="left"), payments):
        part.write_hologres(
            table_name="order_details",
            delete_strategy="NON_PK_FIELD_TO_NULL",  # A delete leaves the other stream's columns.
            statement_set=writes,
            **login,
        )
    return writes.execute()


def add_up(login: dict) -> pf.WriteJob:
    paid = (
        pf.read_hologres(table_name="order_details", schema="infer", **login)
        .drop_null(["user_id", "paid_at"])  # Until both halves of a row are there.
        .with_column("day", date_format(pf.col("paid_at"), "yyyy-MM-dd"))
    )
    by_user = paid.group_by("user_id", "day").agg(spent=pf.col("fee").sum)
    by_shop = paid.group_by("shop_id", "day").agg(
        earned=pf.col("fee").sum, buyers=pf.col("user_id").count.distinct
    )

    writes = pf.create_statement_set()
    by_user.write_hologres(table_name="user_totals", statement_set=writes, **login)
    by_shop.write_hologres(table_name="shop_totals", statement_set=writes, **login)
    return writes.execute()


def show_once_current(sandbox: Sandbox) -> None:
    """Prints the totals when they equal the same queries on the first layer."""
    paid = "to_char(paid_at, 'YYYY-MM-DD'), sum(fee){} FROM orders JOIN payments USING (order_id)"
    queries = {
        "user_totals": f"SELECT user_id, {paid.format('')} GROUP BY 1, 2",
        "shop_totals": f"SELECT shop_id, {paid.format(', count(DISTINCT user_id)')} GROUP BY 1, 2",
    }
    deadline = time.monotonic() + 30
    for table, query in queries.items():
        expected = sorted(sandbox.execute(query))
        while (rows := sorted(sandbox.execute(f"SELECT * FROM {table}"))) != expected:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{table} has {rows}, and the query gives {expected}")
            time.sleep(0.05)
        for row in rows:
            print(table, *row)


if __name__ == "__main__":
    with Sandbox() as sandbox:
        sandbox.execute(TABLES)
        sandbox.execute(HISTORY)
        with widen(sandbox.login()), add_up(sandbox.login()):
            show_once_current(sandbox)
            print("After more orders, payments and a refund:")
            sandbox.execute(NEWS)
            show_once_current(sandbox)
