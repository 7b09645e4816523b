"""`tailrace copy`, judged by the servers and by pyarrow."""

import csv
import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from command import location
from pyarrow import parquet

import tailrace as pf

COLUMNS = """
    SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
KEY = "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = %s::regclass"


def test_a_created_table_has_the_sources_types_key_and_exact_values(cli, db):
    db.execute("""
        CREATE TYPE mood AS ENUM ('ok');
        CREATE TABLE rich (
            "Id; --" uuid, n int, bare numeric NOT NULL, doc jsonb, name varchar(5), span interval,
            at timestamptz(3), tags text[], mood mood, PRIMARY KEY (n, "Id; --"));
        INSERT INTO rich VALUES
            (gen_random_uuid(), 1, 'NaN', '{"a": [1]}', 'é', '1 day', now(), '{a,NULL}', 'ok'),
            (gen_random_uuid(), 2, 1e-30, NULL, NULL, NULL, NULL, NULL, NULL)""")
    assert "--create" in cli.fails(5, "copy", location(db, "rich"), location(db, "twin"))
    report = cli.json("copy", location(db, "rich"), location(db, "Twin"), "--create")
    assert report["rows"] == 2
    assert report["created"].startswith('CREATE TABLE "twin"')
    for query in (COLUMNS, KEY):
        assert db.rows(query, ["twin"]) == db.rows(query, ["rich"])
    as_text = "SELECT t::text FROM {} t ORDER BY n"
    assert db.rows(as_text.format("twin")) == db.rows(as_text.format("rich"))
    assert (
        cli.json("copy", location(db, "rich"), location(db, "twin"), "--create")["created"] is None
    )
    assert db.value("SELECT count(*) FROM twin") == 2


def test_rows_survive_a_tour_of_every_kind_of_location(cli, db, holo, odps, project):
    rows = [(1, Decimal("2.50"), 'a,"b"\n', date(2026, 4, 28), True), (2, None, "", None, None)]
    db.create_table("start", "id bigint PRIMARY KEY, n numeric(5,2), s text, d date, b bool", *rows)
    db.execute("CREATE TABLE finish (LIKE start)")
    stops = [location(db, "start"), f"{project}/tour", "a.parquet", location(holo, "tour"), "b.csv"]
    for origin, destination in zip(stops, [*stops[1:], location(db, "finish")], strict=True):
        cli("copy", origin, destination, "--create")
    assert db.contents("finish") == holo.contents("tour") == rows
    for table in (odps.read("tour"), parquet.read_table("a.parquet")):
        assert sorted(tuple(row.values()) for row in table.to_pylist()) == rows
    with Path("b.csv").open(newline="") as file:
        assert sorted(row["s"] for row in csv.DictReader(file)) == ["", 'a,"b"\n']


def test_maxcompute_gets_partitions_and_is_overwritten_on_request(cli, db, odps, project):
    db.execute("INSERT INTO items VALUES (2, 20)")
    target = f"{project}/sales?partition=ds=1,qty"
    cli("copy", location(db, "items"), target, "--create")
    cli("copy", location(db, "items"), target, "--overwrite")
    assert odps.stored_ids("sales", partition="ds=1,qty=20") == [2]
    cli("copy", f"{project}/sales", f"{project}/again", "--create")
    assert odps.stored_ids("again", partition="ds=1,qty=10") == [1]


def test_a_key_that_is_named_for_maxcompute_is_made_or_must_be_there(cli, db, odps, project):
    items = location(db, "items")
    report = cli.json("copy", items, f"{project}/delta?primary_key=id", "--create", "--overwrite")
    assert "PRIMARY KEY (`id`)" in report["created"]
    cli("copy", items, f"{project}/delta?primary_key=ID")
    assert "the primary key (id)" in cli.fails(7, "copy", items, f"{project}/delta?primary_key=qty")
    cli("copy", items, f"{project}/plain", "--create")
    assert "no primary key" in cli.fails(7, "copy", items, f"{project}/plain?primary_key=id")
    assert odps.stored_ids("delta") == odps.stored_ids("plain") == [1]


def test_maxcompute_says_why_it_refuses_a_table(cli, db, project):
    message = cli.fails(
        6, "copy", location(db, "items"), f"{project}/x?partition=id,qty", "--create"
    )
    assert "ODPS-0130071" in message
    assert "PARTITIONED BY (`id` INT, `qty` INT)" in message


def test_a_file_is_replaced_only_on_request_and_only_by_a_whole_one(cli, db):
    db.execute("INSERT INTO items VALUES (2, 1000)")
    items = location(db, "items")
    cli("copy", f"{items}?columns=qty", "out.json", "--where", "qty > 10")
    assert "--overwrite" in cli.fails(2, "copy", items, "out.json")
    assert "qty" in cli.fails(7, "copy", items, "out.json", "--overwrite", "--type", "qty", "int8")
    assert json.loads(Path("out.json").read_text()) == {"qty": 1000}
    assert [path.name for path in Path().iterdir()] == ["out.json"]
    cli("copy", items, "out.json", "--overwrite", "--where", "id = 1", "--type", "qty", "string")
    assert json.loads(Path("out.json").read_text()) == {"id": 1, "qty": "10"}


def test_no_rows_still_make_a_file_and_a_folder_gets_partitions(cli, db):
    cli("copy", location(db, "items"), "none.parquet", "--where", "id < 0")
    assert parquet.read_table("none.parquet").to_pydict() == {"id": [], "qty": []}
    cli("copy", location(db, "items"), "lake?format=parquet&partition_by=qty")
    assert parquet.read_table("lake/qty=10").to_pydict() == {"id": [1]}


def test_text_files_take_their_types_from_options(cli, db):
    Path("in.csv").write_text("code;price\n007;1.5\n")
    arguments = ["copy", "in.csv?csv.field-delimiter=;", location(db, "prices?primary_key=code")]
    assert "--type" in cli.fails(2, *arguments, "--create")
    types = ["--type", "code", "string", "--type", "price", "decimal(4, 2)"]
    assert "Only the columns that --type names" in cli(*arguments, "--create", *types).stderr
    assert db.contents("prices") == [("007", Decimal("1.50"))]
    assert db.column(KEY, ["prices"]) == ["PRIMARY KEY (code)"]


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        (["--overwrite"], "files and MaxCompute"),
        (["--type", "qyt", "int64"], "Did you mean 'qty'"),
        (["--type", "qty", "__import__('os')"], "is no type"),
        (["--set", "execution.target=remote"], "tailrace run"),
        (["--set", "parallelism.defualt=2"], "parallelism.default"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_created(cli, db, options, fact):
    assert fact in cli.fails(
        2, "copy", location(db, "items"), location(db, "x"), "--create", *options
    )
    assert db.value("SELECT to_regclass('x')") is None


def test_a_table_is_not_copied_onto_itself(cli, either):
    twin = location(either, "public.items")
    assert "same table" in cli.fails(2, "copy", location(either, "items"), twin)


def test_nor_is_a_partition_copied_into_its_table_or_a_folder_into_itself(cli, db):
    db.execute("""
        CREATE TABLE whole (id int) PARTITION BY LIST (id);
        CREATE TABLE part PARTITION OF whole DEFAULT""")
    assert "holds the other" in cli.fails(2, "copy", location(db, "part"), location(db, "whole"))
    pf.from_dict({"x": [1, 2], "ds": [1, 2]}).write_parquet("lake", partition_by="ds")
    assert "holds the other" in cli.fails(2, "copy", "lake", "./lake?format=parquet")
    assert "holds the other" in cli.fails(
        2, "copy", "lake/ds=1", "lake?format=parquet", "--overwrite"
    )
    assert parquet.read_table("lake").num_rows == 2


@pytest.mark.parametrize(
    ("read", "written"),
    [
        ("", "ds"),
        ("columns=id", "ds=2"),
        ("columns=id&partition=DS='2'", "ds=2"),
        ("columns=id&partition=ds=*", "ds=2"),
        ("columns=id&partition=ds=max_pt()", "ds=2"),
    ],
)
def test_nor_is_a_maxcompute_partition_copied_onto_itself(cli, odps, project, read, written):
    odps.create_partitioned("ds=1", "ds=2")
    tables = f"{project}/p?{read}", f"{project}/p?partition={written}"
    assert "same table" in cli.fails(2, "copy", *tables)


def test_a_maxcompute_partition_is_copied_to_another_of_its_table(cli, odps, project):
    odps.create_partitioned("ds=1", "ds=2")
    cli("copy", f"{project}/p?columns=id&partition=ds=1", f"{project}/p?partition=ds=3")
    assert odps.stored_ids("p", partition="ds=3") == odps.stored_ids("p", partition="ds=1")


def test_json_that_lacks_a_column_does_not_blank_it_in_the_table(cli, db):
    Path("some.json").write_text('{"id": 1}\n')
    for options in ("", "?format=JSON", "?ignore_parse_errors=false"):
        assert "'qty'" in cli.fails(7, "copy", f"some.json{options}", location(db, "items"))
    cli("copy", "some.json?columns=id", location(db, "items"))
    assert db.contents("items") == [(1, 10)]
    cli("copy", "some.json?fail_on_missing_field=false", location(db, "items"))
    assert db.contents("items") == [(1, None)]


def test_csv_that_lacks_a_column_is_loaded_once_the_others_are_named(cli, db):
    Path("some.csv").write_text("id\n1\n2\n")
    assert "?columns=" in cli.fails(7, "copy", "some.csv?csv.header=true", location(db, "items"))
    cli("copy", "some.csv?columns=id", location(db, "items"))
    assert db.contents("items") == [(1, 10), (2, None)]


def test_a_condition_compares_a_bare_numeric_as_a_number(cli, db):
    db.create_table("prices", "price numeric", (9,), (100,))
    cli("copy", location(db, "prices"), location(db, "high"), "--create", "--where", "price > 20")
    assert db.contents("high") == [(100,)]


def test_a_choice_means_the_same_in_either_case_of_letters(cli, db, odps, project):
    cli("copy", location(db, "items"), "out.csv?format=CSV")
    assert Path("out.csv").read_text() == '"id","qty"\n1,10\n'
    cli("copy", location(db, "items"), f"{project}/delta?operation=UPSERT", "--create")
    assert odps.stored_ids("delta") == [1]
