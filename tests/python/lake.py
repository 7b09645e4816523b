"""tailrace, pointed at a MaxCompute sandbox."""

import pyarrow as pa

import tailrace as pf


def numbered(count, first=0):
    ids = range(first, first + count)
    names = [f"row {n}" for n in ids]
    return pa.table({"id": pa.array(ids, pa.int64()), "name": pa.array(names, pa.string())})


class Lake:
    """Passes anything else on to the sandbox."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def __getattr__(self, name):
        return getattr(self.sandbox, name)

    def scan(self, table="t", **options):
        return pf.read_odps(**self.login() | {"table_name": table, "schema": "infer"} | options)

    def save(self, rows, table="t", **options):
        frame = rows if isinstance(rows, pf.DataFrame) else pf.from_arrow(pa.table(rows))
        return frame.write_odps(**self.login() | {"table_name": table, "sleep_millis": 1} | options)

    def create_partitioned(self, *partitions, table="p"):
        """Each partition, such as "ds=1,hh=2", has one row, whose id is its position."""
        levels = [level.split("=")[0] for level in partitions[0].split(",")]
        types = {"id": "bigint"} | dict.fromkeys(levels, "string")
        self.create_table(table, types=types, partitioned_by=levels)
        for position, partition in enumerate(partitions):
            self.write(table, {"id": [position]}, partition=partition)

    def sent(self, operation):
        return [request for request in self.requests if request.operation == operation]

    def stored_ids(self, table="t", **where):
        return sorted(self.read(table, **where)["id"].to_pylist())
