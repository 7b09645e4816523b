"""Decoding what Hologres sends. The bytes are captured once, so that no server is timed."""

from contextlib import closing
from select import select

import psycopg

from benchmarks.harness import shapes
from benchmarks.harness.contender import RunError, java_peer, ours_in_cpp, python_peer, run
from benchmarks.harness.database import TABLE, Database
from benchmarks.harness.environments import BUILD
from benchmarks.harness.targets import Ratio
from benchmarks.harness.workload import Trial, Workload
from tailrace.sandbox import Sandbox

_SHAPES = {"mixed": shapes.MIXED, "text": shapes.TEXT, "wide": shapes.WIDE}
_PASSES = 100
_ROWS_PER_MESSAGE = 1024
_WAIT_SECONDS = 120
_JVM_OPTIONS = (
    "--add-opens=java.base/java.nio=ALL-UNNAMED",  # The client predates the module system.
    "-XX:+UseSerialGC",  # Takes less CPU than the default collector.
)


def _capture_copy(uri: str, form: str) -> list[bytes]:
    statement = f"COPY (SELECT * FROM {TABLE}) TO STDOUT WITH (FORMAT {form})"
    with psycopg.connect(uri) as connection, connection.cursor().copy(statement.encode()) as copy:
        return list(map(bytes, copy))


def _capture_binlog(uri: str, rows: int) -> list[bytes]:
    options = f"table_name '{TABLE}', parallel_index '0', batch_size '{_ROWS_PER_MESSAGE}'"
    payloads = []
    with closing(psycopg.connect(uri, replication="database", autocommit=True)) as connection:
        raw = connection.pgconn
        raw.exec_(f"START_REPLICATION SLOT null LOGICAL 0/0 ({options})".encode())
        while rows > 0:
            # Waiting inside libpq would keep the GIL from the sandbox.
            size, message = raw.get_copy_data(1)
            if size < 0 or (size == 0 and not select([raw.socket], [], [], _WAIT_SECONDS)[0]):
                raise RunError(f"the sandbox's binlog stopped {rows} rows short")
            raw.consume_input()
            if bytes(message[:1]) == b"w":
                payloads.append(bytes(message[25:]))
                rows -= int.from_bytes(payloads[-1][20:24], "little")
    return payloads


def prepare(database: Database, input_name: str, rows: int) -> Trial:
    form, shape_name = input_name.split("-")
    shape, captured = _SHAPES[shape_name], rows // _PASSES
    database.create_table(shape)

    def of_columns(expression: str, separator: str) -> str:
        query = f"""
            SELECT string_agg({expression}, '{separator}' ORDER BY attnum) FROM pg_attribute
            WHERE attrelid = '{TABLE}'::regclass AND attnum > 0"""
        return str(database.value(query))

    columns = of_columns("attname || ' ' || format_type(atttypid, atttypmod)", ", ")
    level = "replica" if form == "binlog" else "none"
    with Sandbox() as sandbox:
        sandbox.execute(
            f"CREATE TABLE {TABLE} ({columns}) WITH (binlog_level = '{level}', shard_count = 1)"
        )
        numbers = f"SELECT generate_series(1::int8, {captured})"
        sandbox.execute(f"INSERT INTO {TABLE} {shapes.select(shape, numbers)}")
        uri = sandbox.uri()
        messages = _capture_binlog(uri, captured) if form == "binlog" else _capture_copy(uri, form)

    types = of_columns("concat_ws(' ', attname, atttypid, atttypmod)", " ")
    parts = [f"{form} {_PASSES} {types}".encode(), *messages]
    path = BUILD / "captures" / input_name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(len(part).to_bytes(4) + part for part in parts))
    return lambda command: run(command, {"BENCH_CAPTURE": str(path)})


BINLOG = Workload(
    name="hologres",
    inputs={"binlog-mixed": 5_120_000, "binlog-text": 2_048_000, "binlog-wide": 409_600},
    prepare=prepare,
    contenders=[
        ours_in_cpp("replay_tailrace"),
        java_peer("holo-client", "HoloClientReplay", jvm_options=_JVM_OPTIONS),
    ],
    targets=[Ratio("cpu_s", "holo-client", at_least=5)],
)

ARROW_COPY = Workload(
    name="hologres",
    inputs={
        f"{form}-{shape}": rows
        for form in ("arrow", "arrow_lz4")
        for shape, rows in (("mixed", 20_480_000), ("text", 4_096_000))
    },
    prepare=prepare,
    contenders=[
        ours_in_cpp("replay_tailrace"),
        python_peer("hologres-client", "replay_hologres_client"),
    ],
    targets=[Ratio("cpu_s", "hologres-client", at_least=1)],
)
