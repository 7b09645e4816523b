"""Writing rows that are in memory to a table that has half of their keys."""

import re
from itertools import islice

from benchmarks.harness import shapes
from benchmarks.harness.contender import (
    ROOMY_HEAP,
    Command,
    Result,
    java_peer,
    limit,
    ours,
    ours_in_cpp,
    python_peer,
    run,
)
from benchmarks.harness.database import INPUT, TABLE, Database
from benchmarks.harness.targets import BEST_PEER, Ratio
from benchmarks.harness.workload import Trial, Workload, verify

_INPUTS = {
    "mixed": (shapes.MIXED, 1_000_000),
    "small": (shapes.MIXED, 1_000),
    "wide": (dict(islice(shapes.WIDE.items(), 100)), 100_000),
    "decimals": (shapes.DECIMALS, 300_000),
    "nested": (shapes.NESTED, 300_000),
    "megabytes": (shapes.MEGABYTES, 300),
    "widest": (shapes.WIDEST, 10_000),
    "text-key": (shapes.TEXT_KEY | shapes.MIXED, 300_000),
    "partitions": (shapes.MIXED, 300_000),
}
_KEYS = ("id", *shapes.TEXT_KEY)
_ORIGINAL = "original"
_SCRATCH = "scratch"
_SMALLEST_TABLE = 100_000
# A key gets the values of the row this far on, which differ from its own.
_SHIFT = 1_000_003


def _checksum(database: Database, query: str) -> int:
    total = database.value(f"SELECT sum(hashtextextended(row::text, 0)) FROM ({query}) AS row")
    return int(total)


def _restore(database: Database) -> None:
    database.execute(f"TRUNCATE {TABLE}, {_SCRATCH}; INSERT INTO {TABLE} TABLE {_ORIGINAL}")
    database.settle(TABLE)


def prepare(database: Database, input_name: str, rows: int) -> Trial:
    shape, _ = _INPUTS[input_name]
    key = ",".join(shapes.TEXT_KEY) if input_name == "text-key" else "id"
    database.create_table(shape, key, partitions=1000 * (input_name == "partitions"))
    database.execute(f"ALTER TABLE {TABLE} REPLICA IDENTITY DEFAULT")
    database.execute(f"CREATE TABLE {_SCRATCH} (LIKE {TABLE} INCLUDING ALL)")
    stored = max(rows, _SMALLEST_TABLE) if shape is shapes.MIXED else rows
    database.store(_ORIGINAL, shapes.select(shape, f"SELECT generate_series(1::int8, {stored})"))
    shifted_keys = f"""
        SELECT id + {_SHIFT} FROM (
            (SELECT id FROM {_ORIGINAL} ORDER BY hashint8extended(id, 1) LIMIT {rows // 2})
            UNION ALL SELECT generate_series({stored + 1}, {stored + rows // 2})
        ) AS keys ORDER BY hashint8extended(id, 2)"""
    kept = {
        name: re.sub(r"\bn\b", f"(n - {_SHIFT})", shape[name]) for name in _KEYS if name in shape
    }
    database.store(INPUT, shapes.select(shape | kept, shifted_keys))

    untouched = f"""
        SELECT * FROM {_ORIGINAL} AS old
        WHERE NOT EXISTS (SELECT FROM {INPUT} WHERE id = old.id)"""
    expected = {"checksum": _checksum(database, f"TABLE {INPUT} UNION ALL {untouched}")}

    def trial(command: Command) -> Result:
        _restore(database)
        result = run(command, database.variables(rows, key) | {"BENCH_SCRATCH": _SCRATCH})
        verify({"checksum": _checksum(database, f"TABLE {TABLE}")}, expected)
        return result

    return trial


WORKLOAD = Workload(
    name="upsert",
    inputs={name: rows for name, (_, rows) in _INPUTS.items()},
    prepare=prepare,
    contenders=[
        ours("upsert_tailrace"),
        ours_in_cpp("keyed_tailrace", "upsert"),
        python_peer("adbc", "upsert_adbc"),
        java_peer("holo-client", "HoloClientUpsert", jvm_options=ROOMY_HEAP),
        java_peer("flink", "FlinkUpsert", jvm_options=ROOMY_HEAP),
        limit("server", "upsert_server"),
    ],
    targets=[
        Ratio("wall_s", BEST_PEER, at_least=2),
        # Stands in for the first where the server cannot write twice as fast as a peer makes it.
        Ratio("wall_s", "server", at_least=0.9),
    ],
)
