"""examples/python/realtime_warehouse.py, on the Hologres sandbox."""

import random
import runpy
from pathlib import Path
from types import SimpleNamespace

from checks import wait_until

EXAMPLE = Path(__file__).parents[2] / "examples/python/realtime_warehouse.py"

DETAILS = """
    SELECT order_id, user_id, shop_id, product_id, fee, category, payment_id, paid_at
    FROM orders LEFT JOIN catalogue USING (product_id) FULL JOIN payments USING (order_id)"""


def test_it_prints_the_totals_before_and_after_its_changes(capsys):
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        "user_totals ada 2026-03-01 30.00",
        "user_totals bo 2026-03-01 12.50",
        "shop_totals 7 2026-03-01 42.50 2",
        "After more orders, payments and a refund:",
        "user_totals ada 2026-03-01 25.00",
        "user_totals ada 2026-03-02 5.00",
        "user_totals chen 2026-03-01 8.00",
        "shop_totals 7 2026-03-01 33.00 2",
        "shop_totals 8 2026-03-02 5.00 1",
    ]


def random_change(pick):
    order = pick(20)
    return [
        f"""INSERT INTO orders VALUES ({order}, 'u{pick(4)}', {pick(3)}, {pick(3)}, {pick(99)}.25)
            ON CONFLICT (order_id) DO UPDATE SET user_id = excluded.user_id, fee = excluded.fee,
                shop_id = excluded.shop_id, product_id = excluded.product_id""",
        f"""INSERT INTO payments VALUES ({200 + order}, {order}, '2026-03-0{1 + pick(3)}')
            ON CONFLICT (payment_id) DO UPDATE SET paid_at = excluded.paid_at""",
        f"DELETE FROM orders WHERE order_id = {order}",
        f"DELETE FROM payments WHERE order_id = {order}",
    ][pick(6) % 4]


def test_every_layer_equals_its_query_after_random_changes(sandbox):
    example = SimpleNamespace(**runpy.run_path(EXAMPLE))
    pick = random.Random(6).randrange
    sandbox.execute(example.TABLES)
    sandbox.execute("INSERT INTO catalogue VALUES (1, 'books'), (2, 'tools')")

    def change():
        for _ in range(60):
            sandbox.execute(random_change(pick))

    def details_are_current():
        # An order that has lost both halves keeps its key.
        stored = "SELECT * FROM order_details WHERE user_id IS NOT NULL OR payment_id IS NOT NULL"
        return set(sandbox.execute(stored)) == set(sandbox.execute(DETAILS))

    change()
    with example.widen(sandbox.login()), example.add_up(sandbox.login()):
        for _ in range(3):
            change()
            wait_until(details_are_current)
            example.show_once_current(sandbox)
    assert len(sandbox.execute("SELECT * FROM shop_totals")) > 3
