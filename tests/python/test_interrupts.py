"""Ctrl-C and interpreter exit, in a process of their own."""

import signal

import pytest
from checks import DEADLINE, wait_until

# The process stays alive after the interrupt, so only the engine can have cleaned up.
INTERRUPTED = """
    import signal
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def read(table="items", **options):
        return pf.read_postgres("", table_name=table, retry_sleep_step_ms=600_000, **options)

    try:
        {}
    except KeyboardInterrupt:
        print("interrupted")
    input()"""


def interrupt(process):
    process.send_signal(signal.SIGINT)
    assert process.stdout.readline() == "interrupted\n", process.stderr.read()


@pytest.mark.parametrize("call", ["read()", "read(schema={'id': pf.DataType.int32()}).take(1)"])
@pytest.mark.parametrize("server_is", ["refusing", "silent"])
def test_ctrl_c_stops_connecting(db, proxy, call, server_is):
    if server_is == "refusing":
        proxy.refusals = 100
    else:
        proxy.freeze()
    process = db.python(INTERRUPTED.format(call), PGPORT=proxy.endpoint.split(":")[1])
    wait_until(lambda: proxy.arrivals)
    interrupt(process)


@pytest.mark.parametrize(
    "call",
    [
        "read('slow', binlog=False).collect()",
        "read('slow', binlog=False).to_arrow()",
        "list(read('slow', binlog=False).iter_batches())",
    ],
)
def test_ctrl_c_cancels_a_running_query_on_the_server(db, call):
    db.execute("CREATE VIEW slow AS SELECT pg_sleep(600)::text")
    process = db.python(INTERRUPTED.format(call))
    wait_until(lambda: db.sessions("wait_event = 'PgSleep'"))
    interrupt(process)
    wait_until(lambda: not db.sessions("state <> 'idle'"))


@pytest.mark.parametrize(
    ("blocker", "call"),
    [
        ("LOCK items", "read(binlog=False).collect()"),
        ("INSERT INTO items VALUES (2)", "read().take(1)"),
    ],
    ids=["lock", "open transaction"],
)
def test_ctrl_c_stops_waiting_for_another_client(db, blocker, call):
    db.connect().execute(f"BEGIN; {blocker}")
    process = db.python(INTERRUPTED.format(call))
    wait_until(lambda: db.sessions("wait_event_type = 'Lock'"))
    interrupt(process)
    wait_until(lambda: not (db.sessions("state <> 'idle'") or db.slots() or db.publications()))


def test_ctrl_c_stops_an_idle_stream(db):
    process = db.python(INTERRUPTED.format("list(read().iter_rows())"))
    db.wait_for_both_slots()
    interrupt(process)
    wait_until(lambda: not db.slots() and not db.publications())


@pytest.mark.parametrize(
    "rest",
    ["pass", "threading.Thread(target=list, args=[rows], daemon=True).start()"],
    ids=["open", "in use by a daemon thread"],
)
@pytest.mark.parametrize("binlog", [False, True], ids=["scan", "stream"])
def test_the_interpreter_exits_cleanly_with_an_iterator(db, binlog, rest):
    db.create_bulk()
    process = db.python(f"""
        import threading
        rows = pf.read_postgres("", table_name="bulk", binlog={binlog}).iter_rows()
        next(rows)
        {rest}""")
    assert process.communicate(timeout=DEADLINE) == ("", "")
    assert process.returncode == 0
    wait_until(lambda: not db.sessions())
    assert db.publications() == []
