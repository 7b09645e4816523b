"""Injected failures, and the record of what clients sent."""

import psycopg
import pytest
from psycopg import OperationalError, errors
from raw_client import arrow_payloads, arrow_table

from tailrace.sandbox import flipped, truncated


@pytest.mark.parametrize("prepare", [False, True], ids=["simple", "prepared"])
def test_the_chosen_executions_fail_and_do_not_run(sandbox, sql, prepare):
    fault = sandbox.faults.fail_statements("^insert", "53000", "Resource busy", skip=1, times=2)
    outcomes = []
    for _ in range(4):
        try:
            sql.execute("INSERT INTO t SELECT count(*), 0 FROM t", prepare=prepare)
            outcomes.append("ran")
        except errors.InsufficientResources as error:
            outcomes.append(str(error))
    assert outcomes == ["ran", "Resource busy", "Resource busy", "ran"]
    assert fault.hits == 2
    assert sql.execute("SELECT count(*) FROM t").fetchone() == (2,)


def copy_rows(connection, options):
    with connection.cursor().copy(f"COPY t FROM STDIN ({options})") as copy:
        copy.write("1\t0\n2\t0\n3\t0\n")


WRITES = {
    "literals": lambda c: c.execute("INSERT INTO t VALUES (1, '0'), (2, '0'), (3, '0')"),
    "values": lambda c: c.execute("INSERT INTO t VALUES (%s, 0), (%s, 0), (%s, 0)", list("123")),
    "unnest": lambda c: c.execute(
        "INSERT INTO t SELECT unnest(%b::int8[]) ON CONFLICT (id) DO NOTHING", [[1, 2, 3]]
    ),
    "stream": lambda c: copy_rows(c, "stream_mode true"),
    "bulk": lambda c: copy_rows(c, "format text"),
}


@pytest.mark.parametrize("write", ["literals", "values", "unnest", "stream"])
def test_a_write_fails_partway(sandbox, sql, write):
    sandbox.faults.fail_partway("", "53000", "Resource busy", rows=2)
    sql.execute("SELECT 'not a write'")
    with pytest.raises(errors.InsufficientResources, match="Resource busy"):
        WRITES[write](sql)
    assert sql.execute("SELECT id FROM t ORDER BY id").fetchall() == [(1,), (2,)]


@pytest.mark.parametrize("write", WRITES)
def test_a_write_is_committed_but_not_answered(sandbox, sql, write):
    sandbox.faults.cut_reply("^(insert|copy)")
    with pytest.raises(OperationalError, match="closed the connection"):
        WRITES[write](sql)
    assert sandbox.execute("SELECT count(*) FROM t") == [("3",)]


def test_starting_a_stream_can_fail(sandbox, stream):
    sandbox.faults.fail_statements("START_REPLICATION", "XX000", "replay not finished yet")
    with pytest.raises(errors.InternalError_, match="replay not finished yet"):
        stream()
    stream()


def test_chosen_logins_fail_until_the_fault_is_disarmed(sandbox, connect):
    fault = sandbox.faults.fail_logins(
        "53300", "too many clients already", where=lambda seen: seen.fixed, times=None
    )
    connect()
    for _ in range(2):
        with pytest.raises(OperationalError, match="too many clients already"):
            connect(options="type=fixed")
    fault.disarm()
    connect(options="type=fixed")


@pytest.mark.parametrize(("reply", "rows_seen"), [(False, 1), (True, 0)])
def test_a_hold_decides_a_race(sandbox, sql, background, reply, rows_seen):
    with sandbox.faults.hold("^copy", reply=reply) as hold:
        export = background(arrow_table, sql, "SELECT count(*) AS n FROM t")
        hold.wait()
        sandbox.execute("INSERT INTO t VALUES (1, 10)")
        assert not export.done()
    assert export.result(20).to_pylist() == [{"n": rows_seen}]


def test_a_held_statement_can_be_cancelled(sandbox, sql, background):
    with sandbox.faults.hold("select 7") as hold:
        held = background(sql.execute, "SELECT 7")
        hold.wait()
        sql.cancel_safe()
        assert isinstance(held.exception(20), errors.QueryCanceled)


def test_an_arrow_payload_is_damaged_once(sandbox, sql):
    (intact,) = arrow_payloads(sql, "SELECT 1")
    sandbox.faults.damage("arrow", truncated(by=5))
    assert arrow_payloads(sql, "SELECT 1") == [intact[:-5]]
    assert arrow_payloads(sql, "SELECT 1") == [intact]


def test_damage_waits_for_a_binlog_message_with_rows(sandbox, sql, stream):
    sandbox.faults.damage("binlog", flipped(-1, mask=1))
    shard = stream()
    assert shard.batch().rows == []
    sql.execute("INSERT INTO t VALUES (1, 0)")
    assert shard.events(1) == [(5, 1, 1 << 56)]


def test_a_stream_is_cut_after_some_messages(sandbox, sql, stream):
    sandbox.faults.cut("binlog", skip=1)
    shard = stream(batch_size=1)
    sql.execute("INSERT INTO t VALUES (1, 10), (2, 20)")
    assert shard.events(1) == [(5, 1, 10)]
    with pytest.raises(psycopg.Error, match="closed the connection"):
        shard.rows(1)


def test_an_export_is_cut(sandbox, sql):
    sandbox.switches.arrow_batch_rows = 1
    sandbox.faults.cut("arrow", skip=2)
    with pytest.raises(OperationalError):
        arrow_payloads(sql, "SELECT generate_series(1, 5)")


def test_chosen_connections_are_cut(sandbox, sql, stream):
    shard = stream()
    assert sandbox.cut_connections(lambda seen: seen.replication) == 1
    with pytest.raises(psycopg.Error):
        shard.rows(1)
    sql.execute("SELECT 1")
    assert [seen.open for seen in sandbox.connections] == [True, False]


def test_the_record_has_what_the_client_sent(sandbox, connect):
    sql = connect(dbname="sandbox@init_warehouse", application_name="mine")
    sql.execute("SELECT hg_shard_id FROM t WHERE id = %s", [1])
    (seen,) = sandbox.connections
    assert seen.parameters["database"] == "sandbox@init_warehouse"
    assert seen.parameters["application_name"] == "mine"
    (statement,) = sandbox.statements
    assert (statement.text, statement.connection) == (
        "SELECT hg_shard_id FROM t WHERE id = $1",
        seen,
    )


def test_a_mistyped_switch_or_fault_is_an_error(sandbox):
    with pytest.raises(AttributeError):
        sandbox.switches.heartbeat = True
    with pytest.raises(ValueError, match="must be one of"):
        sandbox.switches.arrow_framing = "old"
    with pytest.raises(ValueError, match="SQLSTATE"):
        sandbox.faults.fail_logins("too many clients already", "53300")
