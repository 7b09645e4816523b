"""Joining probes that are in memory to a table, by its primary key."""

import ctypes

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

_TABLE_ROWS = 1_000_000
_CACHE_ROWS = 100_000

_FRACTION = "(hashint8extended(position, 1) & 4294967295) / 4294967296::float8"
_UNIFORM = f"1 + floor({_FRACTION} * {_TABLE_ROWS})::int8"
# A rank's frequency is 1 / rank. Multiplying by a prime scatters the popular rows over the table.
_ZIPF = f"1 + floor({_TABLE_ROWS} ^ ({_FRACTION}))::int8 * 611953 % {_TABLE_ROWS}"


def prepare(database: Database, input_name: str, rows: int) -> Trial:
    key_shape = shapes.TEXT_KEY if input_name == "text-key" else {"id": "n"}
    key = ",".join(key_shape)
    database.create_table(key_shape | shapes.MIXED, key)
    database.load(key_shape | shapes.MIXED, _TABLE_ROWS)

    is_zipf = input_name == "zipf"
    positions = f"generate_series(1::int8, {rows}) AS position"
    numbers = f"SELECT {_ZIPF if is_zipf else _UNIFORM}, position FROM {positions}"
    database.store(INPUT, shapes.select({"position": "position"} | key_shape, numbers))
    variables = database.variables(rows, key) | {"BENCH_CACHE_ROWS": str(_CACHE_ROWS * is_zipf)}

    def trial(command: Command) -> Result:
        result = run(command, variables)
        probes = result.get("sample", rows)
        ordered_sum = database.value(f"""
            SELECT sum(position * user_id) FROM {INPUT} JOIN {TABLE} USING ({key})
            WHERE position <= {probes}""")
        # The clients add in 64 bits, which wrap around on large inputs.
        verify(result, {"rows": probes, "ordered_sum": ctypes.c_int64(int(ordered_sum)).value})
        times = {metric: result[metric] * rows / probes for metric in ("wall_s", "cpu_s")}
        return result | times | {"rows": rows}

    return trial


def _workload(inputs: dict[str, int], times_faster: float) -> Workload:
    return Workload(
        name="lookup",
        inputs=inputs,
        prepare=prepare,
        contenders=[
            ours("lookup_tailrace"),
            ours_in_cpp("keyed_tailrace", "lookup"),
            python_peer("asyncpg", "lookup_asyncpg"),
            java_peer("holo-client", "HoloClientLookup", jvm_options=ROOMY_HEAP),
            java_peer("flink", "FlinkLookup", jvm_options=ROOMY_HEAP),
            limit("server", "lookup_server"),
        ],
        targets=[Ratio("wall_s", BEST_PEER, at_least=times_faster)],
    )


UNCACHED = _workload({"uniform": 1_000_000, "small": 1_000, "text-key": 1_000_000}, times_faster=2)
CACHED = _workload({"zipf": 1_000_000}, times_faster=5)
