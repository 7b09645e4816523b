"""The statements that a fixed connection takes, and those that it does not."""

import struct

import pytest
from psycopg import errors
from raw_client import results

UNNEST = "SELECT unnest($1::int4[]), unnest($2::text[])"
UPSERT = f"INSERT INTO r AS old (a, b) {UNNEST} ON CONFLICT (a, b) DO UPDATE SET"


@pytest.fixture
def prepare(sandbox, connect):
    """Prepares a statement on a fixed connection, and returns the error or an empty string."""
    sandbox.execute("""
        CREATE TABLE r (a int, b text, "and" int, tags text[], u uuid, j jsonb, at time,
                        PRIMARY KEY (a, b)) WITH (orientation = 'row', distribution_key = 'a');
        CREATE TABLE c (a int, b text, PRIMARY KEY (a, b)) WITH (distribution_key = 'a');
        CREATE TABLE d (a int, b text, PRIMARY KEY (a, b)) WITH (orientation = 'row,column');
        CREATE TABLE p (a int PRIMARY KEY) PARTITION BY LIST (a);
        CREATE TABLE p_1 PARTITION OF p FOR VALUES IN (1)""")

    def prepare(statement, engine="4.0"):
        sandbox.switches.engine_version = engine
        raw = connect(options="type=fixed").pgconn
        raw.send_prepare(b"", statement.encode())
        return results(raw)[0].error_message.decode()

    return prepare


def test_shapes_that_have_a_fixed_plan(prepare):
    for statement in (
        f'INSERT INTO "public"."r"("a","b") {UNNEST}',
        "INSERT INTO r (a, b) SELECT unnest($1::integer[]), unnest($2::pg_catalog.text[])",
        f"INSERT INTO r (a, b) {UNNEST} ON CONFLICT (a, b) DO NOTHING",
        f'{UPSERT} a=excluded.a,"and"=EXCLUDED."and"',
        f"{UPSERT} a = excluded.a WHERE excluded.a >= coalesce(old.a, '-1'::int4)",
        f"{UPSERT} a = excluded.a WHERE old.tags IS NOT NULL",
        "INSERT INTO r (a, b, tags, u) VALUES ($1, $2, $3, $4), (-1, 'b'::varchar(3), NULL, $5)",
        "INSERT INTO p VALUES ($1)",
        "DELETE FROM p_1 WHERE a = ANY($1::int4[])",
        "DELETE FROM r WHERE (a=$1 and b=$2) OR (b=$3 and a=$4)",
        "DELETE FROM t WHERE (id=$1 and $2 > coalesce(v, '0'::int8)) OR (id=$3 and v is null)",
        'SELECT a, "and" FROM r WHERE ( a=$1 and b=$2 ) or ( a=$3 and b=$4 )',
        "SELECT * FROM c WHERE a IN (1, 2) AND b = ANY ($1)",
        f"SELECT a FROM c WHERE (a , b) IN ({UNNEST})",
        "SELECT v FROM t WHERE (id) IN (SELECT unnest($1::int8[]))",
        "SELECT tags FROM r WHERE a = $1",
        "SELECT b FROM r WHERE a = $1 AND b >= $2 AND b < $3 ORDER BY a, b",
    ):
        assert prepare(statement, "3.1") == "", statement


def test_shapes_that_have_none(prepare):
    for statement, reason in {
        "INSERT INTO t SELECT * FROM t": "no SELECT there",
        "INSERT INTO t SELECT * FROM unnest($1::int8[], $2::int8[])": "no SELECT there",
        "INSERT INTO t VALUES ($1 + 1, 0)": "VALUES of constants",
        "INSERT INTO t VALUES ($1, 0) RETURNING id": "no RETURNING",
        "INSERT INTO t (id) SELECT unnest($1::int4[])": "needs a cast to int8[]",
        "INSERT INTO r (tags) SELECT unnest($1::text[])::text[]": "SELECT unnest($n::type[])",
        "INSERT INTO r (u) SELECT unnest($1::uuid[])": "unnest cannot carry uuid",
        "DELETE FROM t": "WHERE",
        "DELETE FROM r WHERE a = $1": "whole primary key",
        f"DELETE FROM r WHERE (a, b) IN ({UNNEST})": "whole primary key",
        "DELETE FROM p WHERE a = $1": "not its parent",
        "SELECT a FROM p WHERE a = $1": "not its parent",
        "SELECT v FROM t WHERE id = $1 AND v = $2": "nothing else",
        "SELECT v FROM t WHERE id = $1 OR v = $2": "nothing else",
        "SELECT v FROM t WHERE id > $1": "nothing else",
        "SELECT v FROM t WHERE id = $1 LIMIT 1": "no LIMIT",
        "SELECT count(*) FROM t WHERE id = $1": "no COUNT",
        "SELECT a FROM r WHERE b = $1": "prefix",
        "SELECT a FROM r WHERE a = ANY ($1)": "one value of a prefix",
        "SELECT a FROM d WHERE a = $1": "covers the distribution key",
        "SELECT a FROM c WHERE a = $1": "orientation",
        "SELECT j FROM r WHERE a = $1": "jsonb",
    }.items():
        error = prepare(statement)
        assert "Could not generate fixed plan" in error, statement
        assert reason in error, statement
    assert "FixedFe does not support" in prepare("UPDATE t SET v = $1 WHERE id = $2")


def test_shapes_that_came_with_a_release(prepare):
    for before, since, statement in (
        ("2.1", "2.2", "SELECT at FROM r WHERE a = $1"),
        ("3.0.15", "3.0.16", f"SELECT a FROM r WHERE (a, b) IN ({UNNEST})"),
        ("3.1", "3.2", f"{UPSERT} tags = coalesce(excluded.tags, old.tags)"),
        ("3.1", "3.2", f"{UPSERT} a = excluded.a WHERE old.a + 1 > 2"),
        ("3.1", "3.2", "SELECT v::text FROM t WHERE id = $1"),
        ("3.2", "4.0", "DELETE FROM t WHERE (id = $1 AND v % 2 = 0)"),
    ):
        assert f"came with {since}" in prepare(statement, before), statement
        assert prepare(statement, since) == "", statement


@pytest.mark.parametrize("options", ["", "type=fixed"])
def test_unnamed_statements_with_binary_parameters_and_results(connect, options):
    raw = connect(options=options).pgconn

    def run(statement, *arrays):
        values = [
            struct.pack("!5i", 1, 0, 20, len(array), 1)
            + b"".join(struct.pack("!iq", 8, number) for number in array)
            for array in arrays
        ]
        raw.send_query_params(statement.encode(), values, None, [1] * len(values), 1)
        (result,) = results(raw)
        assert result.error_message == b""
        return [int.from_bytes(result.get_value(row, 0)) for row in range(result.ntuples)]

    upsert = """
        insert into t as old (id, v) select unnest($1::int8[]), unnest($2::int8[])
        on conflict (id) do update set v=excluded.v where excluded.v > coalesce(old.v, '0'::int8)"""
    run(upsert, [1, 2, 3], [10, 20, 30])
    run(upsert, [1, 2], [11, 19])
    run("delete from t where id = ANY($1::int8[])", [3])
    assert sorted(run("select v from t where id = ANY($1)", [1, 2, 3])) == [11, 20]


@pytest.mark.usefixtures("prepare")
@pytest.mark.parametrize("options", ["", "type=fixed"])
def test_a_prefix_scan_has_a_size_limit(sql, connect, options):
    tags = ["x" * 600_000]
    sql.execute("INSERT INTO r (a, b, tags) SELECT 1, unnest('{1,2}'::text[]), %s", [tags])
    fixed, scan = connect(options=options), "SELECT tags FROM r WHERE a = %s"
    assert sql.execute(scan, [1]).rowcount == 2
    fixed.execute("SET hg_experimental_enable_fixed_dispatcher_for_scan = on")
    with pytest.raises(errors.InternalError_, match="larger than fixed scan size limit"):
        fixed.execute(scan, [1])
    assert fixed.execute(f"{scan} AND b IN ('1', '2')", [1]).rowcount == 2
    fixed.execute("SET hg_experimental_fixed_scan_bytesize_limit = 2000000")
    assert fixed.execute(scan, [1]).rowcount == 2


def test_a_missing_table_or_column_is_reported_as_such(connect):
    fixed = connect(options="type=fixed")
    with pytest.raises(errors.UndefinedTable):
        fixed.execute("SELECT v FROM missing WHERE id = %s", [1])
    with pytest.raises(errors.UndefinedColumn):
        fixed.execute('INSERT INTO t ("id", "w") VALUES (%s, 1)', [1])


def test_an_error_ends_a_pipeline_as_it_does_in_postgres(sql, connect):
    fixed = connect(options="type=fixed")
    with pytest.raises(errors.NotNullViolation), fixed.pipeline():  # noqa: PT012
        fixed.execute("INSERT INTO t (v) VALUES (%s)", [1])
        fixed.execute("INSERT INTO t (id) VALUES (%s)", [2])
    fixed.execute("INSERT INTO t (id) VALUES (%s)", [3])
    assert sql.execute("SELECT id FROM t").fetchall() == [(3,)]
