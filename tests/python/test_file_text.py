"""CSV and JSON as people, Windows and spreadsheets save them: read right, or refused by name."""

import gzip
import json
import math
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest
from checks import ids_of, raises, rows_of
from every_file_type import ID_AND_NAME, T, read_csv

import tailrace as pf

ROWS = [(1, "Åsa"), (2, "Bo")]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("1,Åsa\n2,Bo", {}),
        ("\ufeffid,name\r\n1,Åsa\r\n  \r\n2,Bo\r\n\r\n", {}),
        ("1,Åsa\r2,Bo\r", {}),
        ('" Name ",extra,"ID"\n"Åsa",x,"1"\nBo,, 2 \n', {}),
        ("1.0,Åsa\n+2,Bo\n", {}),
        ("sep=;\nid;name\n1;Åsa\n2;Bo\n", {"csv.field-delimiter": ";", "csv.skip-lines": 1}),
        (
            "1\t'Åsa'\n2\tB\\o\n",
            {
                "csv.field-delimiter": "\\t",
                "csv.quote-character": "'",
                "csv.escape-character": "\\",
            },
        ),
        ("id,name\r\n1,Åsa\r\n2,Bo\r\n".encode("utf-16"), {"source.encoding": "UTF-16"}),
        ("1,Åsa\n2,Bo\n".encode("cp1252"), {"source.encoding": "CP1252"}),
    ],
)
def test_an_ordinary_csv_file_is_read_right(saved, content, options):
    assert rows_of(read_csv(saved(content), options=options)) == ROWS


@pytest.mark.parametrize(
    ("content", "facts"),
    [
        ("1;Åsa\n", ["line 1", "csv.field-delimiter"]),
        ("1,a\n2,b,c\n", ["line 2", "'2,b,c' has 3"]),
        ("Report,\n\nid,name\n1,a\n", ["line 3", "'csv.skip-lines' to 2"]),
        ("key,label\n1,a\n", ["line 1", "header with other names"]),
        ("key,name\n1,a\n", ["line 1", "csv.header"]),
        ('1,a\n2,"b\n3,c\n', ["line 2", "never closed"]),
        ('1,"a\nb"\n\n"1,000",c\n', ["line 4", "'1,000'", "'id'", "thousands"]),
        ('1,5" nail\n2,"open\n3,x\n4,"y"\n', ["line 2", "after its closing quote"]),
        ("1,a\r1.000,b\r", ["line 2", "'1.000'"]),
        ("1,a\n2,Åsa\n".encode("cp1252"), ["line 2", "not UTF-8", "source.encoding"]),
        ("1,a\n".encode("utf-16"), ["line 1", "not UTF-8"]),
    ],
)
def test_any_other_csv_file_is_refused_with_its_cause(saved, content, facts):
    path = saved(content)
    with raises(pf.DataError, path, *facts):
        read_csv(path).collect()


@pytest.mark.parametrize("first", ["Country,2025,2024", "Country,2025,2026", "2024,1,2"])
def test_a_number_does_not_make_a_row_of_a_header_that_names_some_columns(saved, first):
    schema = {"region": pf.DataType.string()} | dict.fromkeys(("2024", "2025"), pf.DataType.int32())
    options = {"path": str(saved(f"{first}\nnorth,10,20\n")), "format": "csv"}
    with raises(pf.DataError, "csv.header"):
        pf.read_generic("filesystem", schema=schema, options=options).collect()


def test_a_header_must_name_each_column_once(saved):
    for header, fact in [("id,nmae", "Did you mean 'nmae'"), ("id,name,name", "twice")]:
        with raises(pf.SchemaError, fact):
            read_csv(saved(header), options={"csv.header": True}).collect()


def test_a_lone_text_column_does_not_guess_whether_it_has_a_header(saved):
    path, schema = saved("name\r\n\r\nBo\r\n"), {"name": T.string()}
    with raises(pf.DataError, "csv.header"):
        read_csv(path, schema).collect()
    for has_header, expected in [(True, [None, "Bo"]), (False, ["name", None, "Bo"])]:
        frame = read_csv(path, schema, {"csv.header": has_header})
        assert frame.to_arrow()["name"].to_pylist() == expected


def test_a_spreadsheets_blank_row_is_read_with_a_warning(saved, caplog):
    assert list(map(tuple, read_csv(saved("1,a\r\n,\r\n")).collect())) == [(1, "a"), (None, None)]
    assert "nothing in any field" in caplog.text


def test_an_escaped_quote_does_not_close_a_field(saved):
    frame = read_csv(saved('1,"a\\"b\\\\"\n2,c\\,"d"e\n'), options={"csv.escape-character": "\\"})
    assert rows_of(frame) == [(1, 'a"b\\'), (2, 'c,"d"e')]


def test_only_a_bare_null_literal_is_null(saved):
    path = saved('1,\n2,""\n3,NA\n4,"NA"\n')
    assert [row[1] for row in rows_of(read_csv(path))] == [None, "", "NA", "NA"]
    with_literal = read_csv(path, options={"csv.null-literal": "NA"})
    assert [row[1] for row in rows_of(with_literal)] == ["", "", None, "NA"]


@pytest.mark.parametrize(
    ("text", "declared", "expected"),
    [
        ("TRUE", T.bool(), True),
        ("yes", T.bool(), None),
        ("128", T.int8(), None),
        ("0x10", T.int32(), None),
        ("1.5E+3", T.decimal(6, 2), Decimal("1500.00")),
        ("1.500", T.decimal(6, 2), Decimal("1.50")),
        ("1.505", T.decimal(6, 2), None),
        ("10000", T.decimal(6, 2), None),
        ("1e-99", T.decimal(6, 2), None),
        ("9" * 50, T.decimal(38, 0), None),
        ("1e999", T.float64(), None),
        ("2026-01-02", T.date(), date(2026, 1, 2)),
        ("2026-02-30", T.date(), None),
        ("01/02/2026", T.date(), None),
        ("03:04:05.000", T.time(0), time(3, 4, 5)),
        ("2026-01-02T03:04:05.120000", T.timestamp(3), datetime(2026, 1, 2, 3, 4, 5, 120_000)),
        ("2026-01-02 03:04:05.1234", T.timestamp(3), None),
        ("2026-01-02 03:04Z", T.timestamp(), datetime(2026, 1, 2, 4, 4)),
        ("2026-07-02 03:04", T.timestamp_ltz(), datetime(2026, 7, 2, 1, 4, tzinfo=UTC)),
        ("2026-03-29 02:30", T.timestamp_ltz(), None),
    ],
)
def test_a_value_is_exact_or_an_error(saved, text, declared, expected):
    pf.config.set("table.local-time-zone", "Europe/Stockholm")
    schema = {"v": declared}
    for frame in (
        read_csv(saved(text, "csv"), schema),
        pf.read_json(saved(json.dumps({"v": text}), "json"), schema=schema),
    ):
        if expected is not None:
            assert frame.to_arrow()["v"].to_pylist() == [expected]
            continue
        with raises(pf.DataError, "line 1", text, declared):
            frame.collect()


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"id": 1, "name": "Åsa"}\r\n\r\n  {"name": "Bo", "id": "2", "x": [{}]}',
        '{"id":1,"name":"\\u00c5sa"}\r{"id":0,"id":2.0,"name":"Bo"}\r',
        '[{"id": 1, "name": "Åsa"}, {"id": 2, "name": "Bo"}]',
    ],
)
def test_an_ordinary_json_file_is_read_right(saved, content):
    assert rows_of(pf.read_json(saved(content), schema=ID_AND_NAME)) == ROWS


@pytest.mark.parametrize(
    ("line", "fact"),
    [
        ('{\n  "id": 1\n}', "one whole object"),
        ('{"id": 1},', "not valid JSON at byte 10"),
        ('{"id": 1} {"id": 2}', "not valid JSON"),
        ('{"id": 1, "unread": tru}', "not valid JSON"),
        ("{'id': 1}", "not valid JSON"),
        ('{"name": "\\ud800"}', "not valid JSON"),
        ("null", "not an object"),
        ('{"id": [1]}', "'[1]' does not fit"),
        ('{"id": 1.5}', "'1.5' does not fit"),
        ('{"name": ' + "[" * 100_000 + "}", "deeper"),
    ],
    ids=range(10),
)
def test_any_other_json_file_is_refused_with_its_cause(saved, line, fact):
    with raises(pf.DataError, "line 2", fact):
        pf.read_json(saved('{"id": 0}\n' + line), schema=ID_AND_NAME).collect()


@pytest.mark.parametrize("line_by_line", [False, True])
def test_json_numbers_keep_their_digits(saved, line_by_line):
    path = saved('{"a": 12345678901234567890.123456789, "b": 1.50, "c": NaN, "d": -Infinity}')
    schema = {"a": T.decimal(30, 9), "b": T.string(), "c": T.float64(), "d": T.float32()}
    [(a, b, c, d)] = rows_of(pf.read_json(path, schema=schema, fail_on_missing_field=line_by_line))
    assert (a, b, d) == (Decimal("12345678901234567890.123456789"), "1.50", -math.inf)
    assert math.isnan(c)


def test_any_json_value_can_be_read_as_text(saved):
    path = saved('{"id": 1, "name": {"a": [1.0, null, "\\n"]}}\n{"id": 2, "name": true}')
    expected = [(1, '{"a":[1.0,null,"\\n"]}'), (2, "true")]
    assert rows_of(pf.read_json(path, schema=ID_AND_NAME)) == expected


def test_a_map_cannot_have_a_key_twice(saved):
    with raises(pf.DataError, "key 'x' twice"):
        pf.read_json(
            saved('{"m": {"x": 1, "x": 2}}'), schema={"m": T.map(T.string(), T.int8())}
        ).collect()


def test_a_missing_field_is_null_unless_that_is_refused(saved):
    path = saved('{"id": 1, "name": null}\n{"id": 2}')
    assert rows_of(pf.read_json(path, schema=ID_AND_NAME)) == [(1, None), (2, None)]
    with raises(pf.DataError, "line 2", "no field 'name'"):
        pf.read_json(path, schema=ID_AND_NAME, fail_on_missing_field=True).collect()


@pytest.mark.parametrize("line", ['{"ID": 1, "Name": "a"}', '{"rows": [{"id": 1}]}'])
def test_a_file_with_none_of_the_fields_gets_a_warning(saved, caplog, line):
    assert ids_of(pf.read_json(saved('{"name": "a"}'), schema=ID_AND_NAME).select("id")) == [None]
    assert not caplog.text
    assert rows_of(pf.read_json(saved(line), schema=ID_AND_NAME)) == [(None, None)]
    assert "none of the fields (id, name)" in caplog.text


def test_ignored_errors_are_counted_in_a_warning(saved, caplog):
    lines = saved('{"id": 1, "name": "a"}\n{"id":\n{"id": "x", "name": "c"}', "json")
    for frame in (
        pf.read_json(lines, schema=ID_AND_NAME, ignore_parse_errors=True),
        read_csv(saved("1,a\n2\nx,c"), options={"csv.ignore-parse-errors": True}),
    ):
        caplog.clear()
        assert list(map(tuple, frame.collect())) == [(1, "a"), (None, "c")]
        assert "2 bad line(s) or value(s)" in caplog.text


@pytest.mark.parametrize("split_size", [1, 7, 26, 27, 28, 100])
def test_each_line_belongs_to_one_split(saved, split_size):
    path = saved("\ufeff" + "".join(f'{{"id":{n},"name":"漢字"}}\r\n' for n in range(12)))
    options = {"source.split-size": split_size}
    frame = pf.read_json(path, schema=ID_AND_NAME, connector_options=options)
    assert ids_of(frame) == list(range(12))


def test_rows_may_cross_blocks_and_an_error_far_in_names_its_line(saved):
    long = "漢\r\n" * 600_000
    content = "".join(f'{n},"row\r\n{n}"\r\n' for n in range(100_000)) + f'100000,"{long}"\r\n'
    table = read_csv(saved(gzip.compress(content.encode(), 1), "data.csv.gz")).to_arrow()
    assert table["name"].to_pylist() == [f"row\r\n{n}" for n in range(100_000)] + [long]
    with raises(pf.DataError, "line 800002:"):
        read_csv(saved(content + "x,y")).collect()


def test_a_row_has_a_limit(saved):
    path = saved(gzip.compress(b"1," + b"a" * (130 << 20), 1), "data.gz")
    with raises(pf.DataError, "64 MiB"):
        read_csv(path).collect()
