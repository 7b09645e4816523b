"""What each option of the sink does, on both kinds of server."""

import inspect

import pyarrow as pa
import pytest
from checks import raises, wait_until
from database import LATEST, UPSERT

import tailrace as pf
from tailrace import col

RESULT = "id int PRIMARY KEY, qty int, note text DEFAULT 'fresh'"
MODES = ["AUTO", "INSERT", "COPY_STREAM", "COPY_BULK_LOAD_ON_CONFLICT"]


def frame(*rows, columns=("id", "qty")):
    return pf.from_records(rows, list(columns))


def test_write_hologres_has_the_vendors_parameters_in_order():
    vendor = """
        self endpoint db_name table_name username password primary_key connection_pool_size
        connection_pool_name connection_fixed connection_max_idle_ms connection_ssl_mode
        connection_ssl_root_cert_location retry_count retry_sleep_step_ms meta_cache_ttl_ms
        serverless_computing write_mode on_conflict_action create_missing_partition delete_strategy
        ignore_null_when_update ignore_null_when_update_by_expr default_for_not_null_column
        remove_u0000_in_text partial_insert deduplication aggressive_flush check_and_put_column
        check_and_put_operator check_and_put_null_as insert_batch_size insert_batch_byte_size
        insert_flush_interval_ms copy_format insert_conflict_update_set insert_conflict_where
        parallelism extra_options statement_set"""
    assert list(inspect.signature(pf.DataFrame.write_hologres).parameters) == vendor.split()


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        ({"write_mode": "FAST"}, "COPY_STREAM"),
        ({"primary_key": "idd"}, "Did you mean 'id'"),
        ({"parallelism": 0}, "parallelism"),
        ({"copy_format": "text"}, "COPY write modes"),
        ({"check_and_put_column": "qyt"}, "Did you mean 'qty'"),
        ({"check_and_put_operator": "LESS"}, "need check_and_put_column"),
        ({"check_and_put_column": "qty", "insert_conflict_where": "true"}, "cannot go with"),
        ({"check_and_put_column": "qty", "write_mode": "COPY_STREAM"}, "write_mode='INSERT'"),
        ({"check_and_put_column": "qty", "on_conflict_action": "INSERT_OR_IGNORE"}, "updates no"),
        ({"partial_insert": True, "on_conflict_action": "INSERT_OR_REPLACE"}, "INSERT_OR_UPDATE"),
        ({"ignore_null_when_update": True, "insert_conflict_update_set": "qty = 1"}, "cannot go"),
        ({"extra_options": {"sink.write-mod": "INSERT"}}, "Did you mean 'sink.write-mode'"),
        ({"extra_options": {"sink.insert.dirty-data-strategy": "SKIP"}}, "EXCEPTION"),
        ({"extra_options": {"connector": "odps"}}, "reserved"),
    ],
)
def test_bad_options_are_refused_before_connecting(options, fact):
    with raises(ValueError, fact):
        frame((1, 2)).write_postgres("host=127.0.0.1 port=1", table_name="t", **options)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("action", "stored", "added"),
    [
        ("INSERT_OR_UPDATE", (1, 12, "old"), (2, 22, "fresh")),
        ("INSERT_OR_REPLACE", (1, 12, "fresh"), (2, 22, "fresh")),
        ("INSERT_OR_IGNORE", (1, 10, "old"), (2, 21, "fresh")),
    ],
)
def test_conflict_actions(either, mode, action, stored, added):
    either.create_table("result", RESULT, (1, 10, "old"))
    for _ in range(2):  # Writing the same rows again changes nothing.
        either.write(
            frame((1, 11), (2, 21), (1, 12), (2, 22)), write_mode=mode, on_conflict_action=action
        )
        assert either.contents() == [stored, added]


@pytest.mark.parametrize("mode", [*MODES, "COPY_BULK_LOAD"])
def test_a_table_with_no_key_gets_every_row(either, mode):
    either.create_table("result", "id int, qty int")
    job = either.write(frame((1, 5), (1, 5), (2, None)), write_mode=mode)
    assert either.contents() == [(1, 5), (1, 5), (2, None)]
    assert job.metrics()["sink.rows_written"] == 3


def test_a_bulk_load_refuses_a_key_that_is_there(either):
    either.create_table("result", RESULT, (1, 10, "old"))
    with raises(pf.DataError, "(id)=(1)"):
        either.write(frame((1, 11)), write_mode="COPY_BULK_LOAD")
    with raises(ValueError, "only appends"):
        either.write(either.read(), write_mode="COPY_BULK_LOAD")


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ("CHANGELOG_STANDARD", [(3, 31, "old"), (4, 40, "fresh")]),
        ("DELETE_ROW_ON_PK", [(1, 10, "old"), (3, 31, "old"), (4, 40, "fresh")]),
        ("IGNORE_DELETE", [(1, 10, "old"), (2, 20, "old"), (3, 31, "old"), (4, 40, "fresh")]),
        (
            "NON_PK_FIELD_TO_NULL",
            [(1, 10, "old"), (2, None, "old"), (3, 31, "old"), (4, 40, "fresh")],
        ),
    ],
)
@pytest.mark.parametrize("mode", ["INSERT", "COPY_STREAM"])
def test_delete_strategies(either, strategy, expected, mode):
    either.execute("INSERT INTO items VALUES (2, 20), (3, 30)")
    either.create_table("result", RESULT, (1, 10, "old"), (2, 20, "old"), (3, 30, "old"))
    large = either.read(**LATEST).filter(col("qty") >= 10)
    job = either.write(large, delete_strategy=strategy, write_mode=mode)
    either.execute("""
        UPDATE items SET qty = 9 WHERE id = 1; DELETE FROM items WHERE id = 2;
        UPDATE items SET qty = 31 WHERE id = 3; INSERT INTO items VALUES (4, 40)""")
    either.wait_for_rows(job, expected)


def test_a_delete_and_an_insert_in_one_batch_reset_the_other_columns(either):
    either.create_table("result", RESULT, (1, 10, "old"), (2, 20, "old"))
    either.execute("INSERT INTO items VALUES (2, 20)")
    job = either.write(either.read(**LATEST))
    either.execute("""
        UPDATE items SET qty = 21 WHERE id = 2; DELETE FROM items;
        INSERT INTO items VALUES (1, 11), (3, 30); DELETE FROM items WHERE id = 3;
        INSERT INTO items VALUES (3, 31)""")
    either.wait_for_rows(job, [(1, 11, "fresh"), (3, 31, "fresh")])


@pytest.mark.parametrize("cap", [1, 512])
def test_an_updated_row_is_never_deleted_on_the_way(either, cap):
    either.create_table("result", RESULT)
    job = either.write(either.read(binlog_batch_size=cap), insert_batch_size=cap)
    either.wait_for_rows(job, [(1, 10, "fresh")])
    either.execute("UPDATE result SET note = 'kept'")
    for qty in range(11, 40):
        either.execute("UPDATE items SET qty = %s", [qty])
    either.wait_for_rows(job, [(1, 39, "kept")])
    assert job.metrics()["sink.rows_deleted"] == 0


def test_nor_is_it_behind_two_lookups_of_which_one_has_many_matches(db):
    db.create_table("tags", "qty int, tag int, PRIMARY KEY (qty, tag)")
    db.execute("INSERT INTO tags SELECT 10, generate_series(1, 3000); ALTER TABLE items ADD v int")
    db.create_table("result", "id int, qty int, v int, tag int, name text, PRIMARY KEY (id, tag)")
    names = pf.from_dict({"tag": [1], "name": ["one"]})
    tagged = db.read(**LATEST).join_asof(db.read("tags"), by="qty")
    job = db.write(tagged.join_asof(names, by="tag", how="left"))
    db.execute("UPDATE items SET v = 1")
    wait_until(lambda: job.metrics()["sink.rows_written"] == 3000)
    assert job.metrics()["sink.rows_deleted"] == 0


def test_clearing_makes_no_row_for_a_fact_that_never_matched(db):
    db.create_table("result", RESULT)
    notes = pf.from_dict({"qty": [10], "note": ["ten"]})
    job = db.write(db.read().join_asof(notes, by="qty"), delete_strategy="NON_PK_FIELD_TO_NULL")
    db.execute(
        "INSERT INTO items VALUES (2, 20); DELETE FROM items; INSERT INTO items VALUES (3, 10)"
    )
    db.wait_for_rows(job, [(1, None, None), (3, 10, "ten")])


@pytest.mark.parametrize(
    ("option", "new_note"),
    [("ignore_null_when_update", "fresh"), ("ignore_null_when_update_by_expr", None)],
)
def test_a_null_leaves_the_stored_value(either, option, new_note):
    either.create_table("result", RESULT, (1, 10, "old"), (2, 20, "old"))
    rows = [(1, None, "a"), (1, 11, None), (2, None, None), (3, 30, None)]
    either.write(frame(*rows, columns=["id", "qty", "note"]), **{option: True})
    assert either.contents() == [(1, 11, "a"), (2, 20, "old"), (3, 30, new_note)]


@pytest.mark.parametrize(
    ("operator", "null_as", "updated"),
    [
        ("GREATER", None, [1]),
        ("GREATER", "0", [1, 4]),
        ("GREATER_OR_EQUAL", None, [1, 2]),
        ("EQUAL", None, [2]),
        ("NOT_EQUAL", "5", [1, 3]),
        ("LESS", None, [3]),
        ("LESS_OR_EQUAL", None, [2, 3]),
        ("IS_NULL", None, [4]),
        ("IS_NOT_NULL", None, [1, 2, 3]),
    ],
)
def test_check_and_put_guards_updates_and_deletes(either, operator, null_as, updated):
    stored = [(1, 4, "old"), (2, 5, "old"), (3, 6, "old"), (4, None, "old")]
    either.create_table("result", RESULT, *stored)
    either.create_table("deleted", RESULT, *stored)
    either.create_table("source", RESULT, *[(key, 5, "new") for key in range(1, 5)])
    check = {
        "check_and_put_column": "qty",
        "check_and_put_operator": operator,
        "check_and_put_null_as": null_as,
    }
    either.write(either.scan("source"), **check)
    assert either.column("SELECT id FROM result WHERE note = 'new' ORDER BY 1") == updated

    job = either.write(either.read("source", **LATEST), "deleted", **check)
    either.execute("DELETE FROM source")
    wait_until(lambda: job.metrics()["sink.rows_deleted"] == 4)
    assert either.contents("deleted") == [row for row in stored if row[0] not in updated]


def test_check_and_put_judges_each_change_of_a_key_in_its_turn(either):
    either.create_table("result", RESULT)
    either.write(frame((1, 3), (1, 9), (1, 5)), check_and_put_column="qty")
    assert either.contents() == [(1, 9, "fresh")]


def test_conflict_expressions_see_every_row(either):
    either.create_table("result", RESULT, (1, 100, "old"))
    either.write(
        frame((1, 1), (2, 2), (1, -5), (1, 3), (2, 4)),
        insert_conflict_update_set="qty = old.qty + excluded.qty -- adds up",
        insert_conflict_where="excluded.qty > 0",
    )
    assert either.contents() == [(1, 104, "old"), (2, 6, "fresh")]


@pytest.mark.parametrize(("deduplication", "written"), [(True, 1), (False, 3)])
def test_deduplication(either, deduplication, written):
    either.create_table("result", RESULT)
    job = either.write(frame((1, 1), (1, 2), (1, 3)), deduplication=deduplication)
    assert either.contents() == [(1, 3, "fresh")]
    assert job.metrics()["sink.rows_written"] == written


def test_nulls_and_nul_characters_are_altered_only_on_request(either):
    either.create_table(
        "result", "id int PRIMARY KEY, a text NOT NULL, b int NOT NULL DEFAULT 7, c date NOT NULL"
    )
    rows = frame((1, "x\0y", 1, "2026-01-15"), (2, None, None, None), columns=["id", "a", "b", "c"])
    with raises(pf.DataError, "(id) = (1)", "'a'", "remove_u0000_in_text"):
        either.write(rows, default_for_not_null_column=True)
    with raises(pf.DataError, "(id) = (2)", "'a'", "NULL"):
        either.write(rows, remove_u0000_in_text=True)
    either.write(rows, remove_u0000_in_text=True, default_for_not_null_column=True)
    assert either.rows("SELECT a, b, c::text FROM result ORDER BY id") == [
        ("xy", 1, "2026-01-15"),
        ("", 7, "1970-01-01"),
    ]


@pytest.mark.parametrize("mode", MODES)
def test_missing_partitions_are_created_unless_that_is_off(either, mode):
    either.execute(
        "CREATE TABLE result (day text, id int, PRIMARY KEY (day, id)) PARTITION BY LIST (day)"
    )
    either.execute("CREATE TABLE result_taken (id int)")
    rows = [(day, 1) for day in ["20260115", 'it\'s; "odd"', "taken", "x" * 70, "x" * 71]]
    with raises(pf.DataError, "no partition"):
        either.write(
            frame(*rows, columns=["day", "id"]), write_mode=mode, create_missing_partition=False
        )
    either.write(frame(*rows, columns=["day", "id"]), write_mode=mode)
    assert sorted(either.contents()) == rows
    assert either.contents("result_20260115") == rows[:1]


def test_a_stream_goes_on_after_a_partition_is_dropped_and_a_delete_creates_none(either):
    either.execute(
        "CREATE TABLE result (id int, qty int, PRIMARY KEY (id, qty)) PARTITION BY LIST (qty)"
    )
    job = either.write(either.read(**LATEST))
    either.execute("DELETE FROM items; INSERT INTO items VALUES (2, 20)")
    either.wait_for_rows(job, [(2, 20)])
    assert either.value("SELECT to_regclass('result_10')") is None
    either.execute("DROP TABLE result_20")
    either.execute("INSERT INTO items VALUES (3, 20)")
    either.wait_for_rows(job, [(3, 20)])


@pytest.mark.parametrize("mode", [{}, UPSERT], ids=["ALL", "UPSERT"])
def test_a_table_with_another_key_shows_the_latest_live_row(either, mode):
    either.create_table("result", "id int, qty int PRIMARY KEY")
    job = either.write(either.read(**mode))
    for statement, expected in [
        ("INSERT INTO items VALUES (2, 10)", [(2, 10)]),
        ("UPDATE items SET qty = 20 WHERE id = 2", [(1, 10), (2, 20)]),
        ("DELETE FROM items WHERE id = 1", [(2, 20)]),
    ]:
        either.execute(statement)
        either.wait_for_rows(job, expected)


def test_an_updating_stream_needs_a_key_or_to_ignore_deletes(either):
    either.create_table("result", "id int, qty int")
    with raises(pf.SetupError, "primary key", "IGNORE_DELETE"):
        either.write(either.read())
    job = either.write(either.read(), delete_strategy="IGNORE_DELETE")
    either.execute("UPDATE items SET qty = 11")
    either.wait_for_rows(job, [(1, 10), (1, 11)])


@pytest.mark.parametrize(
    ("error", "facts", "rows", "options"),
    [
        (pf.NotFoundError, ["nowhere"], {"id": [1]}, {"table": "nowhere"}),
        (pf.SchemaError, ["Did you mean 'qty'"], {"id": [1], "qyt": [1]}, {}),
        (pf.SchemaError, ["lacks (id)"], {"qty": [1]}, {}),
        (pf.SchemaError, ["not unique"], {"id": [1], "qty": [1]}, {"primary_key": "qty"}),
        (pf.SchemaError, ["'qty'", "bool()"], {"id": [1], "qty": [True]}, {}),
        (pf.DataError, ["'id'", "NULL"], {"id": [1, None]}, {}),
    ],
)
def test_a_frame_that_does_not_suit_the_table_is_refused(either, error, facts, rows, options):
    either.create_table("result", RESULT)
    with raises(error, *facts):
        either.write(pf.from_dict(rows), **options)


def test_the_last_change_of_a_key_wins_across_connections(either):
    either.create_table("result", RESULT)
    rows = pa.table({"id": [n % 3000 for n in range(30_000)], "qty": range(30_000)})
    either.write(pf.from_arrow(pa.Table.from_batches(rows.to_batches(2500))), insert_batch_size=700)
    assert either.rows("SELECT count(*), min(qty - id), max(qty - id) FROM result") == [
        (3000, 27_000, 27_000)
    ]


# What Hologres is sent.


@pytest.mark.parametrize(
    ("options", "statements"),
    [({}, 1), ({"insert_batch_size": 300}, 4), ({"insert_batch_byte_size": 4100}, 2)],
)
def test_caps_limit_a_statement(holo, options, statements):
    holo.create_table("result", RESULT)
    holo.write(frame(*[(n, n) for n in range(1000)]), **options)
    assert len(holo.sent("^INSERT")) == statements


@pytest.mark.parametrize(
    ("options", "connections"), [({}, 4), ({"connection_pool_size": 3}, 3), ({"parallelism": 6}, 6)]
)
def test_parallelism_is_the_number_of_connections(holo, background, options, connections):
    holo.create_table("result", RESULT)
    with holo.faults.hold("^INSERT", times=None):
        written = background(holo.write, frame(*[(n, n) for n in range(5000)]), **options)
        wait_until(lambda: len(holo.sent("^INSERT")) == connections)
    written.result()
    assert len(holo.sent("^INSERT")) == connections


@pytest.mark.parametrize(
    ("engine", "options", "pattern", "fixed"),
    [
        ("2.1", {}, "^INSERT .* unnest", False),
        ("3.1", {}, "^INSERT .* unnest", True),
        ("2.1", {"connection_fixed": True}, "^INSERT", True),
        ("4.0", {"connection_fixed": False}, "^INSERT", False),
        ("2.1", {"write_mode": "COPY_STREAM"}, "stream_mode true, format binary,", False),
        ("4.0", {"write_mode": "COPY_STREAM", "copy_format": "text"}, "format csv", True),
        ("4.0", {"write_mode": "COPY_STREAM", "copy_format": "binaryrow"}, "format binary,", True),
        (
            "4.1",
            {"write_mode": "COPY_STREAM", "copy_format": "binaryrow"},
            "format binaryrow",
            True,
        ),
        ("4.0", {"write_mode": "COPY_BULK_LOAD"}, r"WITH \(format csv(?!.*on_conflict)", False),
        ("3.1", {"write_mode": "COPY_BULK_LOAD_ON_CONFLICT"}, "csv.*on_conflict update", False),
    ],
)
def test_the_mode_and_the_engine_choose_the_statement(holo, engine, options, pattern, fixed):
    holo.switches.engine_version = engine
    holo.create_table("result", RESULT)
    holo.write(frame((1, 10)), **options)
    assert holo.contents() == [(1, 10, "fresh")]
    assert [statement.connection.fixed for statement in holo.sent(pattern)] == [fixed]


def test_a_bulk_load_runs_on_serverless_compute_on_request(holo):
    holo.create_table("result", RESULT)
    holo.write(frame((1, 10)), write_mode="COPY_BULK_LOAD", serverless_computing=True)
    assert holo.sent("serverless'")[0].connection is holo.sent("^COPY")[0].connection


def test_an_upsert_is_repeated_after_a_failure_and_an_append_is_not(holo):
    holo.create_table("result", RESULT)
    holo.faults.fail_partway("^INSERT", "53000", "Resource busy")
    holo.faults.cut_reply("^INSERT", skip=1)
    holo.write(frame((1, 10), (2, 20)))
    assert holo.contents() == [(1, 10, "fresh"), (2, 20, "fresh")]

    holo.create_table("log", "id int, qty int")
    holo.faults.cut_reply("^INSERT INTO .*log")
    with raises(pf.ContinuityError, "twice", "primary key"):
        holo.write(frame((1, 10)), "log")
    assert holo.contents("log") == [(1, 10)]
