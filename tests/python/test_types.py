"""Values are exact and the same in a scan, a snapshot and a stream, or they are an error."""

from datetime import UTC, datetime, time
from decimal import Decimal
from math import inf, isnan, nan

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import bag, exact, raises, rows_of
from database import fresh_database

import tailrace as pf
from tailrace import DataType as T

USER_TYPES = """
    CREATE TYPE mood AS ENUM ('sad', 'so "so"', 'NULL');
    CREATE DOMAIN score AS int CHECK (VALUE >= 0);
    CREATE DOMAIN high_score AS score;
    CREATE DOMAIN price AS numeric(6, 2);
    CREATE DOMAIN tags AS text[];
    CREATE TYPE pair AS (a int, b text);"""
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
MOMENTS = [
    datetime(1, 1, 1),
    datetime(1582, 10, 10),
    datetime(1900, 1, 1),
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(2024, 2, 29, 12, 0, 0, 120000),
    datetime(9999, 12, 31, 23, 59, 59, 999999),
]


def spelt(*values):
    """Values whose Python spelling PostgreSQL accepts, keyed by that spelling."""
    return {str(value): value for value in values}


def decimals(*texts):
    return {text: Decimal(text) for text in texts}


# Column type: its inferred type, and the value that each input gives.
MAPPING = {
    "boolean": (T.bool(), spelt(True, False)),
    "smallint": (T.int16(), spelt(-(2**15), 0, 2**15 - 1)),
    "integer": (T.int32(), spelt(-(2**31), 0, 2**31 - 1)),
    "bigint": (T.int64(), spelt(-(2**63), 0, 2**63 - 1)),
    "oid": (T.int64(), spelt(0, 2**32 - 1)),
    "numeric(10,2)": (T.decimal(10, 2), decimals("0", "-0.01", "10000", "99999999.99")),
    "numeric(38,0)": (T.decimal(38, 0), decimals("9" * 38, "-" + "9" * 38, "1e37")),
    "numeric(38,38)": (T.decimal(38, 38), decimals("1e-38", "-0." + "9" * 38)),
    "numeric": (T.decimal(38, 18), decimals("7", "0.125", "1e-18", "-1e19", "1." + "0" * 60)),
    "numeric(50,2)": (T.string(), spelt("1" * 48 + ".50", "-0.01", "NaN")),
    "real": (
        T.float32(),
        spelt(1.5, -0.0, inf, -inf, nan, 2.0**-149) | {"0.1": 0.10000000149011612},
    ),
    "double precision": (T.float64(), spelt(0.1 + 0.2, -0.0, inf, -inf, nan, 5e-324, 1.7e308)),
    "text": (T.string(), spelt("", "NULL", "\\N", "tab\tline\n'\"\\", "数据🙂", "long" * 50_000)),
    "varchar(5)": (T.string(), spelt("ab ", "ééééé")),
    "char(4)": (T.string(), {"é": "é   ", "": "    "}),
    "name": (T.string(), spelt("pg_class")),
    "json": (T.string(), spelt('{"b":  1, "a": 2}', "null")),
    "jsonb": (T.string(), {'{"b":1,"a":[2]}': '{"a": [2], "b": 1}', "null": "null"}),
    "uuid": (T.string(), {UUID.upper(): UUID}),
    "mood": (T.string(), spelt("sad", 'so "so"', "NULL")),
    "bytea": (T.binary(), {"": b"", "\\x00ff5c": b"\x00\xff\\"}),
    "date": (T.date(), spelt(*(moment.date() for moment in MOMENTS))),
    "time": (T.time(6), spelt(time(0), time(1, 2, 3, 400000), time(23, 59, 59, 999999))),
    "time(0)": (T.time(0), spelt(time(23, 59, 59))),
    "time(3)": (T.time(3), spelt(time(1, 2, 3, 4000))),
    "timestamp": (T.timestamp(6), spelt(*MOMENTS)),
    "timestamp(0)": (T.timestamp(0), spelt(*MOMENTS[:3])),
    "timestamptz": (T.timestamp_ltz(6), spelt(*(each.replace(tzinfo=UTC) for each in MOMENTS))),
    "timestamptz(3)": (
        T.timestamp_ltz(3),
        {"1960-01-01 08:00:00.123+08": datetime(1960, 1, 1, 0, 0, 0, 123000, UTC)},
    ),
    "high_score": (T.int32(), spelt(7)),
    "price": (T.decimal(6, 2), decimals("12.34")),
    "tags": (T.list(T.string()), {"{a,b}": ["a", "b"]}),
    "boolean[]": (T.list(T.bool()), {"{t,NULL,f}": [True, None, False]}),
    "integer[]": (T.list(T.int32()), {"{}": [], "{1,NULL,-3}": [1, None, -3]}),
    "score[]": (T.list(T.int32()), {"{1,2}": [1, 2]}),
    "float8[]": (T.list(T.float64()), {"{NaN,-Infinity}": [nan, -inf]}),
    "numeric(5,2)[]": (T.list(T.decimal(5, 2)), {"{1.5}": [Decimal("1.5")]}),
    "text[]": (
        T.list(T.string()),
        {'{NULL,"NULL",""}': [None, "NULL", ""], "{}": [], r'{"{a, \"\\}"}': ['{a, "\\}']},
    ),
    "mood[]": (T.list(T.string()), {r'{"so \"so\"","NULL",NULL}': ['so "so"', "NULL", None]}),
    "uuid[]": (T.list(T.string()), {f"{{{UUID}}}": [UUID]}),
    "bytea[]": (T.list(T.binary()), {r'{"\\x00ff"}': [b"\x00\xff"]}),
    "timestamp[]": (T.list(T.timestamp(6)), {'{"1900-01-01 00:00"}': [datetime(1900, 1, 1)]}),
    "interval[]": (T.list(T.string()), {'{"1 day",NULL}': ["1 day", None]}),
    "box[]": (T.list(T.string()), {"{(1,1),(0,0);(3,3),(2,2)}": ["(1,1),(0,0)", "(3,3),(2,2)"]}),
    "interval": (T.string(), spelt("1 year 2 mons -3 days +04:05:06.5")),
    "timetz": (T.string(), spelt("01:02:03+05:30")),
    "money": (T.string(), spelt("$1,234.50")),
    "inet": (T.string(), spelt("127.0.0.1", "127.0.0.0/8")),
    "bit(3)": (T.string(), spelt("101")),
    "xml": (T.string(), spelt("<a>b</a>")),
    "int4range": (T.string(), spelt("[1,5)", "empty")),
    "point": (T.string(), spelt("(1.5,2)")),
    "pair": (T.string(), spelt('(1,"a b")', "(,)")),
    '"char"': (T.string(), spelt("x")),
    "regclass": (T.string(), spelt("pg_class")),
}

# An interval has no binary decoder, so reading one switches a stream to the text format.
both_formats = pytest.mark.parametrize("extra", [None, "interval"], ids=["binary", "text"])


def create_samples(db, *column_types):
    db.execute(USER_TYPES)
    names = ["reading", *(f"reading_{n}" for n in range(1, len(column_types)))]
    columns = [f"{name} {kind}" for name, kind in zip(names, column_types, strict=True) if kind]
    db.execute(f"CREATE TABLE samples (id int PRIMARY KEY, {', '.join(columns)})")
    db.execute("ALTER TABLE samples REPLICA IDENTITY FULL")


def read_every_way(db, inputs, **options):
    """The values of `reading`, checked to agree in scan, snapshot, insert and delete."""
    db.execute("TRUNCATE samples")
    for row in enumerate(inputs):
        db.execute("INSERT INTO samples VALUES (%s, %s)", row)
    scanned = rows_of(db.scan("samples", **options))
    stream = db.follow("samples", **options)
    db.execute("""
        CREATE TEMP TABLE saved ON COMMIT DROP AS TABLE samples;
        DELETE FROM samples; INSERT INTO samples TABLE saved""")
    for changes in (stream.seen[:], stream.take(len(inputs)), stream.take(len(inputs))):
        assert bag(change[1:] for change in changes) == bag(scanned)
    stream.close()
    return [row[1] for row in scanned]


def declaring(data_type, extra=None):
    return {"id": T.int32(), "reading": data_type} | ({"reading_1": T.string()} if extra else {})


@pytest.mark.parametrize("column_type", MAPPING)
def test_a_type_reads_as_documented_and_as_text(db, column_type):
    data_type, values = MAPPING[column_type]
    inputs = [*values, None]
    create_samples(db, column_type, "interval")
    assert db.scan("samples").schema.get_field_data_type("reading") == data_type
    for columns in (["id", "reading"], None):
        read = read_every_way(db, inputs, columns=columns)
        assert exact(read) == exact([*values.values(), None])
    as_psql_shows = db.column("SELECT format('%s', reading) FROM samples ORDER BY id")[:-1]
    assert read_every_way(db, inputs, schema=declaring(T.string())) == [*as_psql_shows, None]


def test_an_extension_type_reads_as_its_text(db):
    db.execute("CREATE EXTENSION hstore")
    create_samples(db, "hstore")
    assert read_every_way(db, ["a=>1"]) == ['"a"=>"1"']


@both_formats
@pytest.mark.parametrize(
    ("column_type", "data_type", "values"),
    [
        ("bigint", T.int8(), spelt(-128, 127)),
        ("smallint", T.int64(), spelt(-5)),
        ("bigint", T.decimal(21, 2), decimals(str(2**63 - 1), "-1")),
        ("numeric(10,2)", T.int16(), {"-300.00": -300}),
        ("numeric(10,4)", T.decimal(3, 1), decimals("12.5")),
        ("numeric", T.decimal(38, 30), decimals("7", "0.125", "1e-30")),
        ("numeric", T.string(), spelt("7", "0.1250", "NaN", "Infinity", "-Infinity")),
        ("numeric(50,2)", T.int64(), spelt(-(2**63))),
        ("numeric(3,-2)", T.int32(), spelt(12300)),
        ("real", T.float64(), {"0.1": 0.10000000149011612}),
        ("double precision", T.float32(), spelt(0.5, nan, -inf)),
        ("text", T.fixed_size_string(3), spelt("abc", "数据🙂")),
        ("bytea", T.fixed_size_binary(2), {"\\x0001": b"\x00\x01"}),
        ("time", T.time(0), spelt(time(1, 2, 3))),
        ("time(0)", T.time(9), spelt(time(1, 2, 3))),
        ("timestamp", T.timestamp(3), spelt(datetime(1969, 1, 1, 0, 0, 0, 1000))),
        ("timestamp", T.timestamp(9), spelt(datetime(2024, 1, 1, 0, 0, 0, 1))),
        ("date", T.string(), spelt("infinity", "0044-03-15 BC")),
        ("timestamp", T.string(), spelt("-infinity", "294276-01-01 00:00:00")),
        ("time", T.string(), spelt("24:00:00")),
        ("integer[]", T.list(T.int8()), {"{1,NULL}": [1, None]}),
        ("integer[]", T.list(T.string()), {"{1,NULL}": ["1", None]}),
        ("text[]", T.string(), spelt("[2:3]={p,q}", "{{p,q},{r,s}}")),
        ("text[]", T.list(T.list(T.string())), {"{{p},{NULL}}": [["p"], [None]], "{}": []}),
        ("integer", T.int32().not_null(), spelt(1)),
    ],
    ids=lambda value: "" if isinstance(value, dict) else str(value),
)
def test_another_declaration_gives_the_values_that_fit(db, extra, column_type, data_type, values):
    create_samples(db, column_type, extra)
    read = read_every_way(db, list(values), schema=declaring(data_type, extra))
    assert exact(read) == exact(list(values.values()))


@pytest.mark.parametrize(
    ("column_type", "data_type", "value", "remedy"),
    [
        ("bigint", T.int32(), str(2**31), "int64()"),
        ("smallint", T.int8(), "-129", "int16()"),
        ("oid", T.int32(), str(2**31), "int64()"),
        ("integer", T.decimal(4, 2), "100", "int32()"),
        ("integer", T.int32().not_null(), None, "NULL"),
        ("numeric(10,2)", T.int64(), "1.5", "decimal("),
        ("numeric(10,2)", T.decimal(10, 1), "1.25", "decimal("),
        ("numeric(10,2)", T.decimal(4, 2), "100", "decimal("),
        ("numeric(10,2)", T.decimal(10, 2), "NaN", "string()"),
        ("numeric", T.decimal(38, 18), "1e-30", "string()"),
        ("numeric", T.decimal(38, 18), "1e20", "string()"),
        ("numeric", T.decimal(38, 0), str(2**128 + 1), "string()"),
        ("numeric", T.decimal(38, 18), "Infinity", "string()"),
        ("double precision", T.float32(), "0.1", "float64()"),
        ("double precision", T.float32(), "1e300", "float64()"),
        ("text", T.fixed_size_string(3), "abcd", "string()"),
        ("bytea", T.fixed_size_binary(2), "\\x00", "binary()"),
        ("date", T.date(), "infinity", "string()"),
        ("time", T.time(6), "24:00", "string()"),
        ("time", T.time(0), "01:02:03.5", "time("),
        ("timestamp", T.timestamp(3), "1969-01-01 00:00:00.000001", "timestamp("),
        ("timestamp", T.timestamp(6), "infinity", "string()"),
        ("timestamp", T.timestamp(6), "294276-01-01", "string()"),
        ("timestamptz", T.timestamp_ltz(6), "-infinity", "string()"),
        ("timestamp", T.timestamp_ltz(6), "2024-03-10 02:30", "timestamp("),
        ("timestamp", T.timestamp_ltz(6), "2024-11-03 01:30", "timestamp("),
        ("text[]", T.list(T.string()), "{{p,q},{r,s}}", "string()"),
        ("text[]", T.list(T.list(T.string())), "{p,q}", "string()"),
        ("text[]", T.list(T.string()), "[2:3]={p,q}", "string()"),
        ("integer[]", T.list(T.int8()), "{1,300}", "int32()"),
    ],
    ids=str,
)
def test_a_value_that_does_not_fit_is_an_error_with_a_remedy(
    db, column_type, data_type, value, remedy
):
    pf.config.set("table.local-time-zone", "America/New_York")
    create_samples(db, column_type, "interval")
    schemas = [declaring(data_type), declaring(data_type, "interval")]
    streams = [
        db.open(db.read("samples", schema=schema, binlog_startup_mode="LATEST_OFFSET"))
        for schema in schemas
    ]
    db.execute("INSERT INTO samples VALUES (1, %s)", [value])
    expected = (pf.DataError, "samples", "reading", remedy)
    for stream in streams:
        assert stream.fails(*expected) == []
    for binlog in (False, True):
        with raises(*expected):
            db.read("samples", schema=schemas[0], binlog=binlog).take(1)


@pytest.mark.parametrize(
    ("column_type", "data_type"),
    [
        ("text", T.int32()),
        ("integer", T.bool()),
        ("numeric", T.float64()),
        ("double precision", T.decimal(10, 2)),
        ("date", T.timestamp()),
        ("text", T.binary()),
        ("integer[]", T.int32()),
        ("integer", T.list(T.int32())),
        ("text[]", T.list(T.int32())),
    ],
    ids=str,
)
def test_a_declaration_of_another_family_is_refused_even_with_no_rows(db, column_type, data_type):
    create_samples(db, column_type)
    for binlog in (False, True):
        options = {"table": "samples", "schema": declaring(data_type), "binlog": binlog}
        db.refuses(pf.SchemaError, "samples", "reading", **options)


@both_formats
@pytest.mark.parametrize("zone", ["Asia/Shanghai", "GMT+08:00"])
def test_wall_clock_times_and_instants_convert_through_the_configured_zone(db, extra, zone):
    pf.config.set("table.local-time-zone", zone)
    create_samples(db, "timestamptz", extra)
    read = read_every_way(db, ["2024-01-01 00:00+00"], schema=declaring(T.timestamp(), extra))
    assert exact(read) == exact([datetime(2024, 1, 1, 8)])
    db.execute("ALTER TABLE samples ALTER reading TYPE timestamp")
    read = read_every_way(db, ["2024-01-01 08:00"], schema=declaring(T.timestamp_ltz(), extra))
    assert exact(read) == exact([datetime(2024, 1, 1, tzinfo=UTC)])


def test_daylight_saving_time_applies_in_the_far_future(db):
    pf.config.set("table.local-time-zone", "America/New_York")
    create_samples(db, "timestamptz")
    read = read_every_way(db, ["2100-07-01 12:00+00"], schema=declaring(T.timestamp()))
    assert read == [datetime(2100, 7, 1, 8)]


def test_the_zone_of_the_process_shifts_only_declared_conversions(db):
    create_samples(db, "timestamp", "timestamptz")
    for row in enumerate(MOMENTS):
        db.execute("INSERT INTO samples SELECT %s, m, m FROM CAST(%s AS timestamp) m", row)
    script = """
        for binlog in (False, True):
            for row in pf.read_postgres("", table_name="samples", binlog=binlog).take(6):
                print(row["reading"], row["reading_1"])
        schema = {"id": pf.DataType.int32(), "reading_1": pf.DataType.timestamp()}
        local = pf.read_postgres("", table_name="samples", schema=schema, binlog=False)
        print(local.filter(id=4).take(1)[0]["reading_1"])"""
    output = db.run_python(script, TZ="Asia/Shanghai", PGTZ="Asia/Shanghai").splitlines()
    unshifted = [f"{moment} {moment}+00:00" for moment in MOMENTS]
    assert output == [*unshifted, *unshifted, "2024-02-29 20:00:00.120000"]


@both_formats
def test_a_roles_display_settings_change_no_value(db, extra):
    role = db.create_role("SUPERUSER")
    for setting in [
        "DateStyle = 'SQL, DMY'",
        "TimeZone = 'Asia/Shanghai'",
        "IntervalStyle = 'sql_standard'",
        "extra_float_digits = -10",
        "bytea_output = 'escape'",
        "array_nulls = off",
        "client_encoding = 'LATIN1'",
    ]:
        db.execute(f"ALTER ROLE {role['username']} SET {setting}")
    create_samples(db, "text", extra)
    for column_type in ["text", "date", "timestamptz", "double precision", "bytea", "interval"]:
        db.execute(f"ALTER TABLE samples ALTER reading TYPE {column_type} USING NULL")
        values = MAPPING[column_type][1]
        assert exact(read_every_way(db, list(values), **role)) == exact(list(values.values()))


def test_an_enum_label_added_during_a_stream_is_read(db):
    create_samples(db, "mood")
    db.execute("INSERT INTO samples VALUES (1, 'sad')")
    stream = db.follow("samples")
    db.execute("ALTER TYPE mood ADD VALUE 'glad'")
    db.execute("INSERT INTO samples VALUES (2, 'glad')")
    assert stream.take(1) == [("+I", 2, "glad")]


@both_formats
@pytest.mark.parametrize(("encoding", "text"), [("LATIN1", "café"), ("EUC_CN", "数据")])
def test_text_and_names_in_another_database_encoding_are_converted(server, extra, encoding, text):
    with fresh_database(server, f"ENCODING {encoding} LOCALE 'C' TEMPLATE template0") as db:
        create_samples(db, "text", extra)
        assert read_every_way(db, [text]) == [text]
        db.execute(f'ALTER TABLE samples RENAME reading TO "{text}"')
        assert read_every_way(db, [text]) == [text]
        frame = db.scan("samples", filter_push_down=True)
        assert len(frame.filter(pf.col(text) == text).collect()) == 1
        assert len(frame.filter(pf.col(text) != "🙂").collect()) == 1


def test_bytes_that_are_not_utf8_in_an_ascii_database_are_an_error(server):
    with fresh_database(server, "ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0") as db:
        create_samples(db, "text")
        assert read_every_way(db, ["café"]) == ["café"]
        stream = db.follow("samples")
        db.execute(r"INSERT INTO samples VALUES (1, convert_from('\xe9', 'SQL_ASCII'))")
        assert stream.fails(pf.DataError, "samples") == []
        with raises(pf.DataError, "samples"):
            db.scan("samples").to_arrow()


@pytest.mark.parametrize(
    ("column_type", "value"),
    [("date", "0044-03-15 BC"), ("date", "10000-01-01"), ("timestamp", "0044-03-15 BC")],
)
def test_a_year_that_python_lacks_is_exact_in_arrow_and_an_error_as_an_object(
    db, column_type, value
):
    create_samples(db, column_type)
    db.execute("INSERT INTO samples VALUES (1, %s)", [value])
    frame = db.scan("samples")
    storage, per_second = (pa.int32(), "1 / 86400") if column_type == "date" else (pa.int64(), 1e6)
    expected = db.value(f"SELECT round(extract(epoch FROM reading) * {per_second}) FROM samples")
    assert frame.to_arrow()["reading"].cast(storage).to_pylist() == [expected]
    for action in (frame.collect, lambda: frame.take(1), lambda: list(frame.iter_rows())):
        with raises(pf.DataError, "reading"):
            action()


def test_pandas_keeps_large_integers_and_tells_null_from_nan(db):
    create_samples(db, "bigint", "float8", "numeric(20,2)", "timestamp", "bigint[]", "boolean")
    db.execute(f"""
        INSERT INTO samples VALUES (1, {2**53 + 1}, 'NaN', 123456789012345678.91, '0001-01-01',
            '{{{2**53 + 1},NULL}}', true);
        INSERT INTO samples VALUES (2)""")
    frame = db.scan("samples")
    with frame.iter_batches() as batches:
        results = [frame.to_pandas(), pd.concat(batches)]
    for result in results:
        table = result.set_index("id")
        assert table["reading"].dtype == pd.Int64Dtype()
        assert table.at[1, "reading"] == 2**53 + 1
        assert isnan(table.at[1, "reading_1"])
        assert table.at[2, "reading_1"] is None
        assert table.at[1, "reading_2"] == Decimal("123456789012345678.91")
        assert table.at[1, "reading_3"] == datetime(1, 1, 1)
        assert int(table.at[1, "reading_4"][0]) == 2**53 + 1
        assert table.loc[2].isna().all()


def test_arrow_and_polars_hold_the_same_values_as_python(db):
    create_samples(db, *MAPPING)
    firsts = [next(iter(values.items())) for _, values in MAPPING.values()]
    db.execute(
        f"INSERT INTO samples VALUES (1{', %s' * len(firsts)}), (2{', NULL' * len(firsts)})",
        [text for text, _ in firsts],
    )
    expected = bag([(1, *(value for _, value in firsts)), (2, *[None] * len(firsts))])
    frame = db.scan("samples")
    table = frame.to_arrow()
    table.validate(full=True)
    assert bag(tuple(row.values()) for row in table.to_pylist()) == expected
    assert isinstance(frame.to_polars(), pl.DataFrame)
    assert bag(frame.to_polars().rows()) == expected
    assert len(frame.to_pandas()) == 2
