"""The invariant: a folded stream equals its table, whatever the types and the writes."""

import random
from datetime import UTC
from decimal import Decimal

import pytest
from checks import DEADLINE, bag, fold, rows_of, wait_until
from database import MODES
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from warehouse import ENGINES

from tailrace import DataType, col


def integers(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def decimals(precision, scale):
    limit = 10**precision - 1
    return st.integers(-limit, limit).map(lambda digits: Decimal(f"{digits}e-{scale}"))


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
OUT_OF_LINE = st.integers(0, 9).map(lambda n: random.Random(n).randbytes(5000).hex())
VALUES = {
    "boolean": st.booleans(),
    "smallint": integers(16),
    "bigint": integers(64),
    "numeric(9,3)": decimals(9, 3),
    "numeric(38,11)": decimals(38, 11),
    "numeric": decimals(30, 18),
    "real": st.floats(width=32),
    "float8": st.floats(),
    "text": TEXT | OUT_OF_LINE,
    "bytea": st.binary(max_size=12),
    "uuid": st.uuids(),
    "date": st.dates(),
    "time": st.times(),
    "timestamp": st.datetimes(),
    "timestamptz": st.datetimes(timezones=st.just(UTC)),
    "interval": st.timedeltas().map(lambda span: span / 1000),
    "bigint[]": st.lists(st.none() | integers(64), max_size=3),
    "text[]": st.lists(st.none() | TEXT, max_size=3),
}
NOT_IN_THE_BINLOG = {"numeric", "uuid", "interval"}
# How the oracle must read a type to get the Python value that the manual promises.
ORACLE_CASTS = {"real": "::float8", "uuid": "::text", "interval": "::text"}
EVENT_KINDS = {5: "+I", 2: "-D", 3: "-U", 7: "+U"}
WRITERS = 2


def transactions(types, writer):
    """Lists of statements. Each writer has keys of its own, so none waits for another."""
    key = st.integers(0, 4).map(lambda n: n * WRITERS + writer)
    qty = st.none() | st.integers(0, 9)
    values = [st.none() | VALUES[name] for name in types]
    insert = f"INSERT INTO random VALUES (%s, %s{', %s' * len(types)}) ON CONFLICT (id) DO "
    move = "UPDATE random SET id = %s WHERE id = %s AND %s NOT IN (SELECT id FROM random)"
    shapes = [
        (insert + "NOTHING", st.tuples(key, qty, *values)),
        (insert + "UPDATE SET qty = excluded.qty", st.tuples(key, qty, *values)),
        ("UPDATE random SET qty = %s WHERE id = %s", st.tuples(qty, key)),
        (f"UPDATE random SET qty = %s WHERE id %% {WRITERS} = {writer}", st.tuples(qty)),
        ("UPDATE random SET c0 = %s WHERE id = %s", st.tuples(values[0], key)),
        ("DELETE FROM random WHERE id = %s", st.tuples(key)),
        (move, st.tuples(key, key).map(lambda keys: (*keys, keys[0]))),
    ]
    statements = [st.tuples(st.just(sql), parameters) for sql, parameters in shapes]
    body = st.tuples(statements[0], st.lists(st.one_of(statements), min_size=1, max_size=4))
    ending = st.sampled_from(["COMMIT", "COMMIT", "COMMIT", "ROLLBACK"])
    one = st.builds(lambda b, end: [("BEGIN", None), b[0], *b[1], (end, None)], body, ending)
    return st.lists(one, min_size=2, max_size=4)


def write(connection, work):
    for transaction in work:
        for sql, parameters in transaction:
            connection.execute(sql, parameters)


class OnPostgres:
    examples = 8
    types = tuple(VALUES)

    def __init__(self, db):
        self.db = db

    def create(self, columns, mode, draw):
        identity = draw(st.sampled_from(["DEFAULT", "FULL"])) if mode == "UPSERT" else "FULL"
        self.db.execute(f"CREATE TABLE random ({columns})")
        self.db.execute(f"ALTER TABLE random REPLICA IDENTITY {identity}")

    def wait_for_start(self):
        wait_until(lambda: self.db.slots("confirmed_flush_lsn IS NOT NULL"))


class OnHologres:
    examples = 4
    types = tuple(name for name in VALUES if name not in NOT_IN_THE_BINLOG)

    def __init__(self, db, engine):
        self.db = db
        db.switches.engine_version = engine

    def create(self, columns, mode, draw):
        self.db.switches.upsert_events = draw(st.sampled_from(["update", "delete_insert"]))
        self.db.switches.heartbeats = draw(st.booleans())
        self.db.create("random", columns, shard_count=draw(st.sampled_from([3, 1])))

    def wait_for_start(self):
        """Every shard has its position once `iter_rows` has returned."""


@pytest.fixture(params=["postgres", *ENGINES])
def backend(request):
    if request.param == "postgres":
        return OnPostgres(request.getfixturevalue("db"))
    return OnHologres(request.getfixturevalue("holo"), request.param)


@pytest.mark.parametrize("filtering", [None, "local", "binlog_filter_push_down"])
@pytest.mark.parametrize("mode", MODES)
def test_the_folded_stream_and_the_scan_equal_the_table(
    backend, background, request, mode, filtering
):
    db = backend.db
    connections = [db.connect() for _ in range(WRITERS)]

    @seed(request.node.name)
    @settings(
        max_examples=backend.examples,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())
    def check(data):
        types = data.draw(st.lists(st.sampled_from(backend.types), min_size=2, max_size=6))
        before, racing, after = (
            [data.draw(transactions(types, writer)) for writer in range(WRITERS)] for _ in range(3)
        )

        def start(works):
            return [background(write, *pair) for pair in zip(connections, works, strict=True)]

        def finish(writers):
            for writer in writers:
                writer.result(DEADLINE)

        columns = "".join(f", c{n} {name}" for n, name in enumerate(types))
        db.execute("DROP TABLE IF EXISTS random")
        backend.create(f"id int PRIMARY KEY, qty int{columns}", mode, data.draw)
        scan = db.scan("random", filter_push_down=True)
        schema = {name: scan.schema.get_field_data_type(name).nullable() for name in scan.columns}
        if mode == "ALL_AS_APPEND_ONLY":
            schema["hg_binlog_event_type"] = DataType.int64()
        frame = db.read(
            "random",
            schema=schema,
            primary_key="id",
            binlog_change_log_mode=mode,
            binlog_batch_size=data.draw(st.sampled_from([512, 1, 3])),
            binlog_filter_push_down=filtering == "binlog_filter_push_down",
        )
        if filtering:
            scan, frame = (each.filter(col("qty") > 3) for each in (scan, frame))

        finish(start(before))
        writers = start(racing)
        stream = db.open(frame)
        finish(writers)
        backend.wait_for_start()
        finish(start(after))
        changes = db.drain(stream, "random")
        stream.close()

        if mode == "ALL_AS_APPEND_ONLY":
            assert {change[0] for change in changes} == {"+I"}
            changes = [(EVENT_KINDS[event], *row) for _, *row, event in changes]
        casts = "".join(f", c{n}{ORACLE_CASTS.get(name, '')}" for n, name in enumerate(types))
        table = db.rows(f"SELECT id, qty{casts} FROM random WHERE qty > 3 OR {not filtering}")
        assert fold(changes, mode) == bag(table)
        assert bag(rows_of(scan)) == bag(table)

    check()
