"""`join_asof`: what it matches, how it asks, and what it caches."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal

import pytest
from checks import NO_SECOND_TRY, bag, fold, raises, rows_of, wait_until
from database import LATEST, UPSERT
from test_hologres_types import OPAQUE, TYPES
from test_types import MAPPING, UUID, create_samples
from warehouse import ENGINES

import tailrace as pf
from tailrace import DataType as T
from tailrace import col

USERS = [(10, "ann", "se"), (20, "bo", None), (30, "cy", "cn")]
GET = r"^SELECT .* FROM .*users"


def create_users(db):
    db.create_table("users", "qty int PRIMARY KEY, name text, country text", *USERS)


def probes(*keys):
    return pf.from_dict({"id": list(range(len(keys))), "qty": keys})


def names_found(db, *keys, **options):
    joined = probes(*keys).join_asof(db.read("users", **options), by="qty", how="left")
    return [row.name for row in joined.collect()]


def test_inner_drops_a_miss_and_left_pads_it_in_the_order_of_the_input(either):
    create_users(either)
    facts, users = probes(30, 99, None, 10, 30), either.read("users")
    inner = facts.join_asof(users, on=pf.proctime(), by="qty")
    assert inner.columns == ["id", "qty", "name", "country"]
    assert [tuple(row) for row in inner.collect()] == [
        (0, 30, "cy", "cn"),
        (3, 10, "ann", "se"),
        (4, 30, "cy", "cn"),
    ]
    assert names_found(either, 30, 99, None, 10, 30) == ["cy", None, None, "ann", "cy"]


def test_it_looks_through_renames_filters_and_constants(either):
    create_users(either)
    users = (
        either.read("users")
        .rename({"qty": "user", "name": "who"})
        .filter(col("country").is_not_null)
        .select("user", "who", known=True)
    )
    joined = probes(10, 20, 99).join_asof(users, left_by="qty", right_by="user", how="left")
    assert rows_of(joined) == [
        (0, 10, 10, "ann", True),
        (1, 20, None, None, None),
        (2, 99, None, None, None),
    ]


@pytest.mark.parametrize("cache", ["None", "LRU"])
@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize(
    ("by", "sql"),
    [
        (["a", "b"], "f.a = d.a AND f.b = d.b"),
        (["a", col("b") == col("db")], "f.a = d.a AND f.b = d.b"),
        ([(col("a") == col("da")) & (col("db") == "b1")], "f.a = d.a AND d.b = 'b1'"),
        ([(col("da") == col("a")) & (col("n") > col("id"))], "f.a = d.a AND d.n > f.id"),
        (["b", col("n") < 9, col("id") > 3], "f.b = d.b AND d.n < 9 AND f.id > 3"),
    ],
    ids=["composite", "name and equality", "constant", "inequality", "one-sided conditions"],
)
def test_composite_and_one_to_many_keys_give_what_sql_does(either, by, sql, how, cache):
    either.create_table("f", "id int PRIMARY KEY, a bigint, b text")
    either.create_table("d", "a int, b text, n int, PRIMARY KEY (a, b)")
    either.execute("""
        INSERT INTO f SELECT n, nullif(n % 7, 0), 'b' || n % 5 FROM generate_series(1, 40) n;
        INSERT INTO d SELECT n % 5, 'b' || n % 4, n FROM generate_series(1, 20) n""")
    shared = [key for key in by if isinstance(key, str)]
    dimension = either.read("d", cache=cache).rename(
        {name: f"d{name}" for name in "ab" if name not in shared}
    )
    joined = either.scan("f").join_asof(dimension, by=by, how=how).select("id", "n")
    expected = either.rows(f"SELECT id, n FROM f {how} JOIN d ON {sql}")
    assert bag(map(tuple, joined.collect())) == bag(expected)


@pytest.mark.parametrize(
    ("column", "stored", "keys"),
    [
        ("smallint", 7, [7, 2**40, 7 + 2**16]),
        ("int", 7, [7.0, 7.5, float("nan")]),
        ("numeric(6,2)", 7, [7, 10**10, 8]),
        ("numeric(6,2)", "7.5", [Decimal("7.500"), Decimal("7.501"), Decimal("7.499")]),
        ("float8", 0.0, [-0.0, 1e-320]),
        ("varchar(3)", "abc", ["abc", "abcd", "abc ", "a\0"]),
        ("char(3)", "a", ["a  ", "a"]),
        ("uuid", UUID, [UUID, "no uuid", UUID.upper()]),
        ("mood", "sad", ["sad", "no mood", "glum"]),
        ("inet", "10.0.0.1", ["10.0.0.1", "nonsense", "10.0.0.2"]),
        ("bytea", b"\0'", [b"\0'", b""]),
        ("timestamp(0)", "2026-01-01", [datetime(2026, 1, 1), datetime(2026, 1, 1, 0, 0, 0, 1)]),
        ("text", "'); --\\", ["'); --\\", "{a,b}", "NULL"]),
    ],
)
def test_only_an_equal_key_matches_and_one_that_cannot_be_stored_is_a_miss(
    db, column, stored, keys
):
    create_samples(db, column)
    db.execute("INSERT INTO samples VALUES (1, %s)", [stored])
    joined = pf.from_dict({"reading": keys}).join_asof(db.read("samples"), by="reading", how="left")
    assert [row.id for row in joined.collect()] == [1] + [None] * (len(keys) - 1)


def test_a_key_that_is_declared_as_text_is_found_by_its_spelling(db):
    create_users(db)
    schema = {"qty": T.string(), "name": T.string()}
    assert names_found(db, "10", "010", "ten", "20", schema=schema) == ["ann", None, None, "bo"]


@pytest.mark.parametrize("batch_size", [1, 256])
def test_keys_that_the_server_takes_for_one_do_not_double_a_row(db, batch_size):
    db.execute(
        "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )
    db.create_table(
        "words", "word text COLLATE loose, n int, found bool, PRIMARY KEY (word, n)", ("a", 1, True)
    )
    words = pf.from_dict({"word": ["a", "A"], "n": [1, 1]})
    joined = words.join_asof(db.read("words", lookup_batch_size=batch_size), by=["word", "n"])
    assert rows_of(joined) == [("a", 1, True)]


def test_a_lookup_reads_every_type_as_a_scan_does(db):
    create_samples(db, *MAPPING)
    values = [next(iter(inputs)) for _, inputs in MAPPING.values()]
    db.execute(
        f"INSERT INTO samples VALUES (1{', %s' * len(values)}), (2{', NULL' * len(values)})", values
    )
    joined = pf.from_dict({"id": [1, 2]}).join_asof(db.read("samples"), by="id")
    assert bag(rows_of(joined)) == bag(rows_of(db.scan("samples")))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("plain", [False, True], ids=["all types", "those of a fixed connection"])
def test_a_lookup_reads_every_hologres_type_as_a_scan_does(holo, engine, plain):
    holo.switches.engine_version = engine
    samples = {name: values[-1] for name, (_, values) in TYPES.items()} | OPAQUE
    if plain:
        for name in [*OPAQUE, "timetz", "char(4)", "jsonb", "roaringbitmap"]:
            del samples[name]
    columns = "".join(f', "{name}" {name}' for name in samples)
    holo.create_table("samples", f"id int PRIMARY KEY{columns}", (1, *samples.values()), (2,))
    joined = pf.from_dict({"id": [1, 2]}).join_asof(holo.read("samples"), by="id")
    assert bag(rows_of(joined)) == bag(rows_of(holo.scan("samples")))
    assert holo.sent(r"^SELECT .* FROM .*samples")[0].connection.fixed == (
        plain and engine != "2.1"
    )


def test_a_frame_of_the_programs_own_data_can_be_the_dimension():
    users = pf.from_records([*USERS, (10, "al", "no")], ["qty", "name", "country"])
    joined = probes(10, 20, 99).join_asof(users.filter(col("name") != "bo"), by="qty")
    assert [row.name for row in joined.collect()] == ["ann", "al"]


@pytest.mark.parametrize(
    ("error", "fact", "arguments"),
    [
        (ValueError, "either by", {}),
        (ValueError, "either by", {"by": "qty", "left_by": "qty", "right_by": "qty"}),
        (ValueError, "equally long", {"left_by": ["id", "qty"], "right_by": "qty"}),
        (ValueError, "'inner' or 'left'", {"by": "qty", "how": "outer"}),
        (ValueError, "Did you mean 'qty'", {"by": "qtty"}),
        (ValueError, "rename()", {"left_by": "id", "right_by": "qty"}),
        (
            TypeError,
            "Declare the two alike",
            {"left_by": ["qty", "id"], "right_by": ["qty", "name"]},
        ),
        (pf.UnsupportedError, "proctime()", {"by": "qty", "on": "id"}),
    ],
)
def test_a_bad_join_is_refused_at_the_call(error, fact, arguments):
    with raises(error, fact):
        probes(1).join_asof(pf.from_dict({"qty": [1], "name": ["a"]}), **arguments)


def test_a_dimension_with_a_limit_or_a_key_under_an_or_is_refused():
    users = pf.from_dict({"user": [1]})
    with raises(ValueError, "filter(), select() and rename()"):
        probes(1).join_asof(users.limit(1), left_by="qty", right_by="user")
    with raises(ValueError, "under an OR"):
        probes(1).join_asof(users, by=(col("qty") == col("user")) | (col("id") == col("user")))


# How it asks.


def test_keys_are_deduplicated_and_the_batch_size_caps_a_query(holo):
    create_users(holo)
    keys = [10, 20, 30, 40, 50] * 40
    assert names_found(holo, *keys, lookup_batch_size=2) == ["ann", "bo", "cy", None, None] * 40
    assert len(holo.sent(GET)) == 3


@pytest.mark.parametrize(
    ("switches", "at_once"),
    [({}, 3), ({"lookup_async": False, "async_": True}, 3), ({"lookup_async": False}, 1)],
)
def test_the_pool_asks_at_once_unless_both_switches_are_off(db, background, switches, at_once):
    create_users(db)
    users = db.read("users", lookup_batch_size=1, connection_pool_size=3, **switches)
    locker = db.connect()
    with locker.transaction():
        locker.execute("LOCK users")
        found = background(probes(30, 20, 10, 5, 4, 3).join_asof(users, by="qty").collect)
        wait_until(lambda: len(db.sessions("wait_event_type = 'Lock'")) == at_once)
        time.sleep(0.1)
        assert len(db.sessions("wait_event_type = 'Lock'")) == at_once
    assert [row.name for row in found.result()] == ["cy", "bo", "ann"]


def test_a_lookup_that_outlasts_its_time_out_fails_and_is_cancelled(db):
    create_users(db)
    locker = db.connect()
    with locker.transaction():
        locker.execute("LOCK users")
        with raises(pf.TimedOutError, "lookup_timeout_ms"):
            names_found(db, 10, lookup_timeout_ms=300, **NO_SECOND_TRY)
        wait_until(lambda: not db.sessions("wait_event_type = 'Lock'"))


def test_a_column_table_needs_the_opt_in(holo):
    holo.create("users", "qty int PRIMARY KEY, name text")
    holo.execute("INSERT INTO users VALUES (10, 'ann')")
    with raises(pf.SetupError, "users", "lookup_column_table"):
        names_found(holo, 10)
    assert names_found(holo, 10, lookup_column_table=True) == ["ann"]


@pytest.mark.parametrize("pushes", [False, True])
def test_a_filter_reaches_the_server_only_on_request(holo, pushes):
    create_users(holo)
    users = holo.read("users", lookup_filter_push_down=pushes).filter(col("country") == "se")
    assert rows_of(probes(10, 30).join_asof(users, by="qty")) == [(0, 10, "ann", "se")]
    assert ("'se'" in holo.sent(GET)[0].text) == pushes


def test_insert_if_not_exists_hands_out_one_id_for_each_key_among_racing_jobs(either):
    either.create_table("ids", "word text PRIMARY KEY, number serial")
    words = [f"w{n}" for n in range(300)]
    ids = either.read("ids", lookup_insert_if_not_exists=True)

    def numbered(order):
        return dict(rows_of(pf.from_dict({"word": order}).join_asof(ids, by="word")))

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(numbered, [words, words[::-1]])
    assert first == second == dict(either.contents("ids"))
    assert len(first) == len(words)


def test_insert_if_not_exists_refuses_what_it_cannot_insert(db):
    db.create_table("ids", "word varchar(3) PRIMARY KEY, number serial")
    ids = db.read("ids", lookup_insert_if_not_exists=True)
    with raises(pf.DataError, "long", "ids"):
        pf.from_dict({"word": ["long"]}).join_asof(ids, by="word").collect()
    with raises(pf.SetupError, "unique key"):
        pf.from_dict({"number": [1]}).join_asof(ids, by="number").collect()
    assert db.contents("ids") == []


def test_a_failed_lookup_is_retried_or_raised_and_never_passes_for_a_miss(holo):
    create_users(holo)
    holo.faults.fail_statements(GET, "53000", "Resource busy", times=2)
    assert names_found(holo, 10, cache="LRU") == ["ann"]
    holo.faults.fail_statements(GET, "22012", "division by zero", times=None)
    with raises(pf.DataError, "division by zero"):
        names_found(holo, 10, cache="LRU")


def test_lookups_pass_through_pgbouncer(db, pgbouncer):
    db.create_table("users", "qty int PRIMARY KEY, name interval", (10, "1 day"), (20, "2 days"))
    found = names_found(db, *[10, 20, 30], endpoint=pgbouncer, lookup_batch_size=1)
    assert found == ["1 day", "2 days", None]
    assert names_found(db, 20, endpoint=pgbouncer, lookup_insert_if_not_exists=True) == ["2 days"]


def test_a_change_waits_until_a_lookup_can_see_its_transaction(own_server, background):
    db = own_server(synchronous_standby_names="absent", synchronous_commit="local")
    create_users(db)
    stream = db.open(db.read(**LATEST).join_asof(db.read("users"), by="qty", how="left"))
    both = "INSERT INTO users VALUES (5, 'new'); INSERT INTO items VALUES (2, 5)"
    background(db.connect().execute, f"SET synchronous_commit = on; {both}")
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
    (writer,) = wait_until(lambda: db.column(waiting))
    wait_until(lambda: db.sessions("query LIKE '%pg_current_snapshot%' AND state = 'idle'"))
    time.sleep(0.2)
    db.execute("SELECT pg_cancel_backend(%s)", [writer])
    assert stream.take(1) == [("+I", 2, 5, "new", None)]


def test_a_few_keys_with_large_matches_come_out_in_batches_of_a_bounded_size():
    users = pf.from_dict({"qty": [1, 2], "name": ["small", "x" * 1_000_000]})
    joined = probes(*[1] * 3000, *[2] * 100).join_asof(users, by="qty")
    with joined.iter_batches(batch_size=10**6, batch_format="arrow") as batches:
        sizes = [batch.nbytes for batch in batches]
    assert sum(sizes) > 100_000_000
    assert max(sizes) < 40_000_000


# Caches.


class Asker:
    """Looks keys up, one at a time, in one running job."""

    def __init__(self, db, **options):
        self.db, self.count = db, 1
        users = db.read("users", **options).select("qty", "name")
        self.stream = db.open(db.read(**LATEST).join_asof(users, by="qty", how="left"))

    def __call__(self, key):
        self.count += 1
        self.db.execute("INSERT INTO items VALUES (%s, %s)", [self.count, key])
        return self.stream.take(1)[0][3]


@pytest.mark.parametrize(
    ("options", "hit", "miss"),
    [
        ({}, "new", "added"),
        ({"cache": "LRU"}, "ann", None),
        ({"cache": "LRU", "cache_empty": False}, "ann", "added"),
        ({"cache": "LRU", "cache_ttl_ms": 0}, "new", "added"),
    ],
)
def test_what_a_second_lookup_sees_of_a_change(either, options, hit, miss):
    create_users(either)
    ask = Asker(either, **options)
    assert (ask(10), ask(5)) == ("ann", None)
    either.execute("UPDATE users SET name = 'new'; INSERT INTO users VALUES (5, 'added')")
    assert (ask(10), ask(5)) == (hit, miss)


def test_hits_and_misses_expire_however_often_they_are_used(db):
    create_users(db)
    ask = Asker(db, cache="LRU", cache_ttl_ms=300)
    assert (ask(10), ask(5)) == ("ann", None)
    db.execute("UPDATE users SET name = 'new'; INSERT INTO users VALUES (5, 'added')")
    wait_until(lambda: (ask(10), ask(5)) == ("new", "added"))


def test_the_least_recently_used_row_is_evicted(db):
    create_users(db)
    ask = Asker(db, cache="LRU", cache_size=2)
    assert [ask(key) for key in (10, 20, 10, 30)] == ["ann", "bo", "ann", "cy"]
    db.execute("UPDATE users SET name = 'new'")
    assert [ask(key) for key in (10, 30, 20)] == ["ann", "cy", "new"]


def test_a_small_cache_stays_right_through_many_evictions(db):
    db.create_table("users", "id int PRIMARY KEY, qty int, tags text[]")
    db.execute(
        "INSERT INTO users SELECT n, n % 700, ARRAY[n::text] FROM generate_series(1, 1500) n"
    )
    keys = [n * n % 997 for n in range(30_000)]
    users = db.read("users", cache="LRU", cache_size=400).select("qty", "tags")
    joined = probes(*keys).join_asof(users, by="qty")
    sql = """
        SELECT n - 1, qty, tags
        FROM unnest(%s::int[]) WITH ORDINALITY p (qty, n) JOIN users USING (qty)"""
    assert bag(rows_of(joined)) == bag(db.rows(sql, [keys]))


def test_a_retyped_dimension_stops_the_job(db):
    create_users(db)
    ask = Asker(db)
    assert ask(10) == "ann"
    db.execute("ALTER TABLE users ALTER name TYPE bytea USING name::bytea")
    with raises(pf.SchemaError, "name", "users"):
        ask(10)


# Retractions.


@pytest.mark.parametrize("how", ["inner", "left"])
def test_a_retraction_cancels_the_row_that_was_emitted(either, how):
    create_users(either)
    either.execute("INSERT INTO items VALUES (2, 5)")
    users = either.read("users").select("qty", "name")
    stream = either.open(either.read().join_asof(users, by="qty", how=how))
    stream.take(2 if how == "left" else 1)
    either.execute("UPDATE users SET name = 'new'; INSERT INTO users VALUES (5, 'added')")
    either.execute("DELETE FROM items; INSERT INTO items VALUES (3, 10)")
    assert ("-D", 1, 10, "ann") in stream.through(3)
    assert fold(stream.seen) == bag([(3, 10, "new")])


def test_the_retraction_of_a_row_from_before_the_stream_is_joined_anew(db):
    create_users(db)
    stream = db.open(db.read(**LATEST).join_asof(db.read("users"), by="qty"))
    db.execute("DELETE FROM items")
    assert stream.take(1) == [("-D", 1, 10, "ann", "se")]


def test_an_upsert_that_loses_its_match_deletes_its_key(either):
    create_users(either)
    stream = either.open(either.read(**UPSERT).join_asof(either.read("users"), by="qty"))
    stream.take(1)
    either.execute("UPDATE items SET qty = 99")
    assert [change[:2] for change in stream.take(1)] == [("-D", 1)]


def test_upserts_with_several_matches_get_their_before_images(either):
    either.create_table(
        "tags", "qty int, tag text, PRIMARY KEY (qty, tag)", (10, "a"), (10, "b"), (20, "c")
    )
    stream = either.open(either.read(**UPSERT).join_asof(either.read("tags"), by="qty"))
    stream.take(2)
    either.execute("UPDATE items SET qty = 20")
    assert sorted(stream.take(3)) == [("+U", 1, 20, "c"), ("-U", 1, 10, "a"), ("-U", 1, 10, "b")]


def test_state_is_kept_only_where_the_plan_needs_it(db):
    create_users(db)
    db.create_table("result", "id int PRIMARY KEY, qty int, name text, country text")
    db.create_table("by_name", "id int, qty int, name text PRIMARY KEY, country text")
    undeclared = {"schema": {"id": T.int32(), "qty": T.int32()}}
    joined = db.read(**undeclared).join_asof(db.read("users"), by="qty").filter(country="se")
    for table, keys in [("result", 0), ("by_name", 2)]:
        with db.write(joined, table) as job:
            db.wait_for_rows(job, [(1, 10, "ann", "se")], table)
            assert job.metrics().get("state.keys", 0) == keys


def test_explain_shows_the_lookup_and_its_state(db, capsys):
    create_users(db)
    users = db.read("users", cache="LRU").filter(country="se")
    for facts, keeps_state in [(db.scan(), False), (db.read(), True)]:
        facts.join_asof(users, by="qty").select("id", "name").explain()
        plan = capsys.readouterr().out
        assert "Inner lookup in users on qty = qty" in plan
        assert "cache: LRU" in plan
        assert "skipped" not in plan
        assert ("state:" in plan) == keeps_state
