"""Imports the modules that it is given, in order, then scans, writes Parquet and streams."""

import importlib
import json
import sys

modules = {name: importlib.import_module(name) for name in sys.argv[1:]}
pf, pa = modules["tailrace"], modules["pyarrow"]
pc = importlib.import_module("pyarrow.compute")
pq = importlib.import_module("pyarrow.parquet")


def large_orders(**options):
    # Not pushed down, so that the kernels of both Arrows run in this process.
    orders = pf.read_postgres(table_name="orders", filter_push_down=False, **options)
    return orders.filter(pf.col("amount") > 100)


table = large_orders(binlog=False).to_arrow()
table.validate(full=True)
large_orders(binlog=False).write_parquet("large_orders")
assert pq.read_table("large_orders").equals(
    pf.read_parquet("large_orders", schema="infer").to_arrow()
)
with large_orders().iter_batches(batch_format="arrow", include_row_kind=True) as batches:
    print("streaming", flush=True)
    changes = []
    while not changes or changes[-1]["__row_kind__"] != "-D":
        changes += next(batches).to_pylist()

report = {
    "location": pf.__file__,
    "pyarrow": pa.__version__,
    "total": str(pc.sum(table["amount"])),
    "pandas": sorted(large_orders(binlog=False).to_pandas()["order_id"].tolist()),
    "changes": [f"{change['__row_kind__']} {change['order_id']}" for change in changes],
}
print(json.dumps(report))
