"""Tables of edge values, and the expressions to evaluate on each, as Python source."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import cycle, islice, product
from math import inf, nan

import pyarrow as pa

ZONE = "America/New_York"


@dataclass
class Table:
    name: str
    #: Each column's type in SQL, its type in Arrow, and its values, which repeat as needed.
    columns: dict
    cases: list

    def to_arrow(self):
        length = max(len(values) for _, _, values in self.columns.values())
        arrays = {
            name: pa.array(islice(cycle(values), length), arrow_type)
            for name, (_, arrow_type, values) in self.columns.items()
        }
        return pa.table({"id": pa.array(range(length), pa.int32()), **arrays})


def python(lines):
    return [case.strip() for line in lines.strip().splitlines() for case in line.split(" ; ")]


def sql(lines):
    return [f"call_sql({case!r})" for case in python(lines)]


def each(templates, *choices):
    """The templates, with {0}, {1} and so on replaced by every combination of `choices`."""
    combinations = list(product(*(one.split() for one in choices)))
    return "\n".join(line.format(*one) for line in python(templates) for one in combinations)


def decimals(precision, scale, values):
    numbers = [None if one == "NULL" else Decimal(one) for one in values.split()]
    return f"DECIMAL({precision}, {scale})", pa.decimal128(precision, scale), numbers


def text(*values):
    return "STRING", pa.string(), values


def integers(*values):
    return "INT", pa.int32(), values


def moments(lines, zone=None):
    return [
        None if one == "NULL" else datetime.fromisoformat(one).replace(tzinfo=zone)
        for one in python(lines)
    ]


NUMBER_TYPES = "TINYINT INT BIGINT FLOAT DOUBLE DECIMAL(5,1) DECIMAL(38,10) STRING"

NUMBERS = Table(
    "numbers",
    {
        "i8": ("TINYINT", pa.int8(), [0, 1, -1, 127, -128, None, 7, -7, 15, 100, -55]),
        "i16": ("SMALLINT", pa.int16(), [3, -32768, 32767, 0, -250, 1, None]),
        "i32": integers(
            7, -7, 0, 2**31 - 1, -(2**31), None, 2, -1, 1250, -1250, 46341, 16777217, 5
        ),
        "i64": ("BIGINT", pa.int64(), [2, 2**63 - 1, -(2**63), -1, 0, 2**53 + 1, None, -3, 10**10]),
        "f32": ("FLOAT", pa.float32(), [0.1, -2.5, nan, inf, 0.0, None, 3e38, 1e-3, 1e7, 16.75]),
        "f64": (
            "DOUBLE",
            pa.float64(),
            [
                *[0.0, -0.0, 1.0, -1.0, 0.5, 2.5, -2.5, 1.005, 0.1, nan, inf, -inf, None, 1e7],
                *[9999999.9, 1e-3, 9e-4, 1e300, 5e-324, -123456.789, 2147483647.9, 1e19, 0.285],
                *[100.0, -0.04],
            ],
        ),
        "d": decimals(
            10, 2, "0 1 -1 0.05 -0.05 2.5 99999999.99 -99999999.99 NULL 12.35 -7.45 0.01"
        ),
        "d20": decimals(20, 4, "3 -0.0001 9999999999999999.9999 NULL 0 1234.5678 -0.5 7"),
        "d38": decimals(
            38, 18, f"1.5 {'9' * 20}.{'9' * 18} 0.{'0' * 17}5 NULL -3.{'3' * 18} 0 -12345678901.5"
        ),
        "whole": decimals(38, 0, f"{'9' * 38} -5 0 3 NULL -{'1' * 30}"),
        "flag": ("BOOLEAN", pa.bool_(), [True, False, None]),
    },
    python(
        each("{0} {1} {2}", "i8 i32 i64 f32 d d38", "+ - * / %", "i16 i64 f64 d20 whole")
        + "\n"
        + each(
            "d20 {0} d20 ; d38 {0} d38 ; i32 {0} 2 ; 7 {0} i8 ; d {0} 3 ; d {0} 0.5", "+ - * / %"
        )
        + "\n"
        + each("d {0} Decimal('0.10') ; i32 {0} 2**40 ; f32 {0} f32 ; i32 {0} d", "+ * / %")
        + "\n"
        + each(
            """
            -{0} ; abs({0}) ; {0}.abs ; {0}.floor() ; {0}.ceil() ; {0}.sqrt ; {0} ** 2 ; 2 ** {0}
            {0}.round(0) ; {0}.round(1) ; {0}.round(2) ; {0}.round(-2)
            {0}.if_null(0) ; {0}.cast(DataType.string())
            """,
            "i8 i32 i64 f32 f64 d d38",
        )
        + "\n"
        # Flink's code for these does not compile for a TINYINT.
        + each(
            "{0}.sign ; {0}.truncate() ; {0}.truncate(1) ; {0}.truncate(-1)",
            "i32 i64 f32 f64 d d38",
        )
        + "\n"
        + each(
            "f64.{0} ; d.{0}",
            "exp ln log2 log10 sin cos tan cot asin acos atan sinh cosh tanh degrees radians",
        )
        + "\n"
        + each("{0} {1} {2}", "i32 f64 d", "== < >=", "i64 f32 d38")
        + "\n"
        + each("flag.then({0}, {1}) ; coalesce({0}, {1})", "i8 i64 f32 d", "i32 f64 d38 whole")
        + """
        f64.log() ; f64.log(2) ; log(d, 10) ; atan2(f64, i8) ; f64 ** f32 ; pi() ; e() ; negative(d)
        lit(1) ; lit(2**31) ; lit(1.5) ; lit(Decimal('12.50')) ; lit(Decimal('0.05')) ; lit('a')
        null_of(DataType.int64()) ; i8.if_null(i64) ; d.if_null(d20) ; i32.if_null(f64)
        flag & (i8 > 0) ; flag | (i8 > 0) ; not_(flag) ; and_(flag, i8 > 0, i32 > 0)
        flag.is_true ; flag.is_not_true ; flag.is_false ; flag.is_not_false ; f64.is_null
        i32 != i8 ; i32 <= d ; f64 > f32 ; 3 + i8 ; 3 * d ; f64.is_not_null ; i8.alias('x')
        or_(flag, i8 > 0, i32 > 0) ; True & flag ; False | flag
        i32.in_(7, null_of(DataType.int32())) ; i64.try_cast(DataType.int8())
        flag.cast(DataType.string()) ; d.cast(DataType.int32()) ; i32.between(-7, 7)
        i32.not_between(i8, 7) ; i32.in_(7, 2) ; d.in_(1, 0) ; if_then_else(i16 != 0, i32 / i16, 0)
        (i16 != 0) & (i32 / i16 > 1) ; i32.cast(DataType.int64()) ; d.cast(DataType.decimal(12, 1))
        flag.cast(DataType.int32())
        """
    )
    + sql(
        each("{0} {1} {2}", "i8 i64 d", "+ * / %", "i32 d20 2 0.10")
        + "\n"
        + each("TRY_CAST({0} AS {1})", "i32 i64 f32 f64 d d38 flag", NUMBER_TYPES)
        + "\n"
        + each(
            "ROUND({0}) ; ROUND({0}, 1) ; TRUNCATE({0}, 1) ; FLOOR({0}) ; SIGN({0})", "i32 d d38"
        )
        + """
        CAST(i32 AS BOOLEAN) ; CAST(i32 AS CHAR(3)) ; CAST(d AS VARCHAR(4)) ; CAST(d AS DECIMAL)
        1 + 2 * 3 - 4 / 2 ; -i8 * -2 ; 7 - 2 - 1 ; 1.50 ; 0.05 ; -0.50 ; .5 ; 007.5 ; 1e3
        2147483648 ; MOD(i32, 3) ; i32 / 2.0 ; f64 * 1.5 ; POWER(i8, 2) ; LOG(2, d) ; CEILING(f64)
        ROUND(f64, i8 / 40) ; CASE WHEN i8 > 0 THEN i8 WHEN i8 < 0 THEN d END
        CASE i8 WHEN 1, 7 THEN 'a' ELSE 'bc' END
        CASE WHEN i16 = 0 THEN 0 WHEN i32 / i16 > 1 THEN 1 ELSE i32 % i16 END
        i16 = 0 OR i32 / i16 > 1 ; COALESCE(i8, i32, 0) ; NULLIF(i8, 7) ; IF(flag, i32, i64)
        IFNULL(d, 0) ; GREATEST(i8, i32) ; LEAST(d, i32, 3) ; GREATEST(f64, f32) ; LEAST(f64, f32)
        i8 IS DISTINCT FROM i32 ; i8 IS NOT DISTINCT FROM i32 ; i32 BETWEEN SYMMETRIC 7 AND i8
        i32 IN (7, NULL) ; i32 NOT IN (7, NULL) ; NOT flag ; flag IS UNKNOWN
        i8 * 1 BETWEEN 0 AND 2 + 5
        """
    ),
)

TEXTS = Table(
    "texts",
    {
        "s": text(
            *["", " ", "a", "abc", "Hello wORLD", "  padded  ", None, "a,b,,c", "straße", "ΟΔΟΣ İ"],
            *[
                "日本語のテキスト",
                "100%",
                "a_c",
                "a\\c",
                "x\ny",
                "foo123bar45",
                "xxabcxx",
                "it's 2nd-hand",
            ],
            *["a.c", "abcabc", "a\rc", "a🙂c"],
        ),
        "t": text("a", "", "bc", None, ",", "語", "x"),
        "n": integers(0, 1, 2, -1, -2, 5, None, 100, -100),
        "pattern": text("%", "a%", "_b_", None, "%c"),
        "raw": ("BYTES", pa.binary(), [b"", b"abc", None, "é".encode()]),
    },
    python(
        each("s.{0}", "char_length upper_case lower_case init_cap md5 sha1 sha224 sha256 sha384")
        + "\n"
        + each("s.substring({0}) ; s.substring({0}, 2) ; s.substr(2, {0})", "n 0 1 3 -2 50")
        + "\n"
        + each("s.like({0!r})", r"% a% %c %b% a_c _ a%c%c abc 100\% a\_c a\\c a.c x_y %語%")
        + "\n"
        + each("s.similar({0!r})", "a% (a|x)%c_* [a-c]+ a.c _{3} %[0-9]{2} [^a]% [[:ALPHA:]]+")
        + r"""
        s.sha512 ; s.trim() ; s.trim('x') ; s.trim_leading() ; s.trim_trailing() ; s.trim('xa')
        s.trim_leading('x') ; s.trim_trailing('トス') ; s.replace('a', 'AA') ; s.replace(t, '-')
        t.position(s) ; lit('c').position(s) ; s.lpad(5, '*') ; s.rpad(7, 'ab') ; s.lpad(n, t)
        s.rpad(n, t) ; s.left(n) ; s.right(n) ; s.split_index(',', 1) ; s.split_index(',', 2)
        s.split_index(t, n) ; s.split_index('', 1) ; s.split_index('bc', 0) ; s + t ; s + n
        concat(s, t) ; concat(s, '-', t) ; concat_ws('-', s, t) ; concat_ws(t, s, s, pattern)
        s.like(pattern) ; s < t ; s == t ; s.in_('a', 'abc') ; s.if_null('none')
        coalesce(t, s, '?') ; s.regexp('^a.c$') ; s.regexp(r'\d+') ; s.regexp('(?i)hello')
        s.regexp(t) ; s.regexp('(?s)x.y') ; s.regexp(r'[\u4e00-\u9fa5]') ; s.regexp(r'\Qa.c\E')
        s.regexp_extract(r'\d+', 0) ; s.regexp_extract(r'([a-z]+)(\d+)', 2)
        s.regexp_extract(r'(a)|(b)', 2) ; s.regexp_extract('a(x*)', 1)
        s.regexp_extract(r'(?<first>\w)(?:\w)([(\w])', 2) ; s.regexp_extract('語(.)', 1)
        s.regexp_replace(r'\d', '#') ; s.regexp_replace('(a)(b)', '$2$1')
        s.regexp_replace('a', r'\1') ; s.regexp_replace(r'^\s+|\s+$', '')
        s.regexp_replace('b*', '-') ; s.regexp_replace('[ac]', t)
        s.cast(DataType.binary()) ; raw.cast(DataType.string())
        """
    )
    + sql(
        r"""
        s || t || 'x' ; s || '-' = 'a-' ; UPPER(s) ; SUBSTRING(s FROM 2 FOR n) ; SUBSTRING(s FROM n)
        SUBSTR(s, 2, 1) ; POSITION(t IN s) ; TRIM(s) ; TRIM(LEADING 'x' FROM s) ; TRIM(BOTH FROM s)
        TRIM(TRAILING FROM s) ; TRIM('x' FROM s) ; LTRIM(s) ; RTRIM(s) ; CHARACTER_LENGTH(s)
        s LIKE '%!%' ESCAPE '!' ; s NOT LIKE 'a!_c' ESCAPE '!' ; s LIKE 'a\c'
        s NOT SIMILAR TO 'a+' ; s SIMILAR TO '%#%' ESCAPE '#' ; CAST(s AS CHAR(4))
        CAST(s AS VARCHAR(2)) ; CAST(s AS BINARY(3)) ; CONCAT_WS('-', t, CAST(NULL AS STRING))
        GREATEST(s, t) ; NULLIF(s, '') ; REGEXP_EXTRACT(s, '(\d+)', 1) ; REGEXP_EXTRACT(s, 'b.')
        LPAD(CAST(n AS STRING), 4, '0')
        """
    ),
)

SPELLINGS = Table(
    "spellings",
    {
        "s": text(
            *["", " ", None, "1", "-1", "+7", " 42 ", "007", "1.9", "-1.95", ".5", "5.", ".", "-"],
            *[
                "1e3",
                "1.5E-2",
                "1e400",
                "1,000",
                "128",
                "2147483648",
                "9223372036854775808",
                "0x10",
            ],
            *["1d", "2.5f", "NaN", "nan", "Infinity", "-Infinity", "inf", "1 2", "9999.95", "--1"],
            *["true", "FALSE", "t", "Yes", "n", " true", "on", "abc", "0." + "3" * 50],
            *["2024-02-29", "2023-02-29", "2024-2-3", "2024-02", "2024", "20240229", "2024/02/29"],
            *["2024-13-01", "2024-02-29 13:14:15", "2024-02-29T13:14:15", "2024-02-29 13:14"],
            *["2024-02-29 13:14:15.123456789", "2024-02-29 1:2:3", "2024-02-29 25:00:00"],
            *["2024-03-10 02:30:00", "2024-11-03 01:30:00", " 2024-02-29", "2024-02-29 13:14:15Z"],
            *[
                "13:14:15",
                "13:14",
                "1:2:3",
                "25:00:00",
                "2024-04-31 00:00:00",
                "29 Feb 2024 01:05 PM",
            ],
        )
    },
    sql(
        each(
            "TRY_CAST(s AS {0})",
            NUMBER_TYPES + " BOOLEAN DATE TIME TIMESTAMP(0) TIMESTAMP TIMESTAMP_LTZ(3)",
        )
    )
    + python("""
        s.cast(DataType.int32()) ; s.to_date ; s.to_timestamp ; s.to_time
        s.try_cast(DataType.bool()) ; to_date(s) ; to_date(s, 'yyyyMMdd') ; to_date(s, 'yyyy/MM/dd')
        to_timestamp(s) ; to_timestamp(s, "yyyy-MM-dd'T'HH:mm:ss")
        to_timestamp(s, 'dd MMM yyyy hh:mm a') ; to_timestamp(s, 'yyyy-MM-dd') ; unix_timestamp(s)
        unix_timestamp(s, 'yyyy/MM/dd') ; date_format(s, 'yyyyMMdd HH')
        convert_tz(s, 'UTC', 'Asia/Shanghai')
        convert_tz(s, 'America/New_York', 'UTC')
        """),
)

MOMENTS = """
    1970-01-01 00:00 ; 1969-12-31 23:59:59.999 ; 2024-02-29 13:14:15.678 ; 2024-01-31 12:00 ; NULL
    2024-03-10 02:30 ; 2024-03-10 07:00 ; 2024-03-09 12:00 ; 2024-11-03 01:30 ; 2024-11-03 05:30
    2024-11-03 06:30 ; 2021-01-03 00:00:00.001 ; 2024-12-30 23:00 ; 2000-01-01 00:00
    1950-06-15 06:07:08.090 ; 9990-12-31 23:59:59.999 ; 2023-10-01 00:00
    """
UNITS = "YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND"

TIMES = Table(
    "times",
    {
        "ts": ("TIMESTAMP(3)", pa.timestamp("ms"), moments(MOMENTS)),
        "ltz": ("TIMESTAMP_LTZ(3)", pa.timestamp("ms", "UTC"), moments(MOMENTS, UTC)),
        "fine": (
            "TIMESTAMP(6)",
            pa.timestamp("us"),
            moments("""
                2024-02-29 13:14:15.123456 ; 1969-12-31 23:59:59.999999 ; NULL ; 2024-01-31 12:00
                2025-02-28 13:14:15.678
                """),
        ),
        "dt": (
            "DATE",
            pa.date32(),
            [
                *[date(2024, 2, 29), date(1970, 1, 1), None, date(1969, 12, 31)],
                *[date(2023, 1, 31), date(2021, 1, 3), date(2024, 3, 10), date(2024, 12, 30)],
            ],
        ),
        "tm": ("TIME(0)", pa.time32("s"), [time(0), time(23, 59, 59), None, time(12, 30, 15)]),
        "n": integers(0, 1, -1, 13, None, -25),
        "epoch": ("BIGINT", pa.int64(), [0, -1, 1710055800, None, 1730615400123, 2**62, 86399]),
        "real_epoch": ("DOUBLE", pa.float64(), [0.5, -1.25, 1710055800.125, None, 1e30]),
    },
    python(
        each("{0}.extract(TimeIntervalUnit.{1})", "ts ltz", UNITS)
        + "\n"
        + each("dt.extract(TimeIntervalUnit.{0})", "YEAR QUARTER MONTH WEEK DAY")
        + "\n"
        + each("ts.{0}(TimeIntervalUnit.{1})", "floor ceil", UNITS)
        + "\n"
        # Flink's code for an instant's minute or second does not compile.
        + each("ltz.{0}(TimeIntervalUnit.{1})", "floor ceil", UNITS.removesuffix("MINUTE SECOND"))
        + "\n"
        + each("dt.{0}(TimeIntervalUnit.{1})", "floor ceil", "YEAR MONTH")
        + "\n"
        + each("tm.{0}(TimeIntervalUnit.{1})", "extract floor", "HOUR MINUTE")
        + "\n"
        + each(
            "{0} + lit(1).{1} ; {0} - lit(25).{1}",
            "ts ltz fine dt",
            "years quarters months weeks days hours minutes seconds millis",
        )
        + "\n"
        + each("timestamp_diff(TimePointUnit.{0}, ts, fine)", "YEAR MONTH WEEK DAY HOUR")
        + "\n"
        + each(
            "date_format({0}, {1!r})",
            "ts ltz fine",
            "yyyyMMdd yyyy-MM-dd'T'HH:mm:ss.SSS yy/M/d_H:m:s EEE,MMM,EEEE,MMMM hh:mm''a D.SSSSSS",
        )
        + """
        tm + lit(2).hours ; tm - lit(61).seconds ; lit(1).days + ts
        ts + lit(2).hours * 3 ; ts + -lit(1).days ; timestamp_diff(TimePointUnit.DAY, dt, ts)
        from_unixtime(n) ; from_unixtime(epoch % 2000000000, 'yyyy/MM/dd HH') ; ts.to_date
        ts.to_time ; to_timestamp_ltz(epoch, 0) ; to_timestamp_ltz(epoch, 3)
        to_timestamp_ltz(real_epoch, 0) ; ts < fine ; coalesce(ts, fine) ; coalesce(dt, ts)
        ts.if_null(fine) ; dt.to_timestamp
        current_timestamp() > ltz
        """
    )
    + sql(
        each(
            "CAST({0} AS {1})",
            "ts ltz fine dt",
            "STRING DATE TIMESTAMP(0) TIMESTAMP(2) TIMESTAMP TIMESTAMP_LTZ(0) TIMESTAMP_LTZ(6)",
        )
        + "\n"
        + each("{0}(ts) ; {0}(ltz)", "YEAR QUARTER MONTH WEEK DAYOFYEAR DAYOFMONTH DAYOFWEEK HOUR")
        + "\n"
        + each("EXTRACT({0} FROM fine)", "MILLISECOND MICROSECOND DOY DOW ISODOW EPOCH")
        + "\n"
        + each("TIMESTAMPADD({0}, n, ts) ; TIMESTAMPADD({0}, n, dt)", "MONTH WEEK DAY HOUR")
        + """
        CAST(tm AS STRING) ; CAST(ltz AS TIME) ; CAST(tm AS TIMESTAMP(3)) ; MINUTE(tm) ; SECOND(ts)
        CAST(ts AS TIMESTAMP(3) WITH LOCAL TIME ZONE) ; FLOOR(ts TO HOUR) ; CEIL(ts TO DAY)
        ts + INTERVAL '1' DAY ; dt + INTERVAL '1' DAY ; dt + INTERVAL '25' HOUR
        dt - INTERVAL '1' MONTH ; ts - INTERVAL '1 02:03:04.5' DAY TO SECOND
        ts + INTERVAL '1-2' YEAR TO MONTH ; ts + INTERVAL '-90' MINUTE ; ts + INTERVAL '100' DAY(3)
        ts + n * INTERVAL '2' HOURS ; TIMESTAMPDIFF(DAY, dt, DATE '2024-03-01')
        TIMESTAMPDIFF(MONTH, dt, DATE '2024-02-28') ; TIMESTAMPDIFF(MINUTE, ts, fine)
        ts > TIMESTAMP '2024-02-29 13:14:15.6' ; ts >= '2024-01-31'
        TIMESTAMP '2024-02-29 13:14:15.60' ; TIME '01:02:03' ; DATE '2024-02-29' ; ts < ltz
        EXTRACT(EPOCH FROM ltz)
        CURRENT_TIMESTAMP > ltz ; CURRENT_DATE > dt ; LOCALTIMESTAMP > ts
        """
    ),
)

NESTED = Table(
    "nested",
    {
        "j": text(
            '{"a": 1, "b": {"c": "x", "d": [10, {"e": true}, [5]]}, "k y": "v"}',
            *['{"a": "text\\n\\u00e9"}', '{"a": null}', '{"a": [1]}', '{"a": {}}', "{}", None, ""],
            *['{"a": 1.50}', '{"a": 1e3}', '{"a": true}', '{"a": 12345678901234567890123}'],
            *['{"a": 1, "a": 2}', '{"a": 1', "[1, 2]", "7", '{"x": {"a": 3}}', '{"a": 1} trailing'],
            *['{"a": 0.00000001}', '{"a": -0}', "{a: 1}", "{'a': 1}", '{"b": {"d": [[1, 2], 3]}}'],
        ),
        "typed": text('{"i": 5, "f": 2.5, "b": false}', "{}", None, "nonsense"),
        "xs": ("ARRAY<INT>", pa.list_(pa.int32()), [[1, 2, 3], [], None, [None, 5], [7]]),
        "m": (
            "MAP<STRING, BIGINT>",
            pa.map_(pa.string(), pa.int64()),
            [[("a", 1), ("b", None)], [], None, [("b", 2)]],
        ),
        "r": (
            "ROW<x INT, y ROW<z STRING>>",
            pa.struct({"x": pa.int32(), "y": pa.struct({"z": pa.string()})}),
            [{"x": 1, "y": {"z": "deep"}}, None, {"x": None, "y": None}],
        ),
        "n": integers(1, 2, 0, -1, None, 9, 3),
        "k": text("a", "b", None),
    },
    python(
        each("j.json_value({0!r})", "$.a $.b.c $.b.d[0] $.b.d[1].e $.b.d[2][0] $[1] $ $.b.d[1]")
        + "\n"
        + each("typed.json_value('$.{0}', DataType.int32())", "i none")
        + """
        j.json_value("$['k y']") ; j.json_value('lax $.a')
        typed.json_value('$.b', DataType.bool())
        typed.json_value('$.f', DataType.float64())
        xs.at(1) ; xs[2] ; xs[n] ; xs.cardinality ; m['a'] ; m.at(k) ; m.cardinality ; xs.is_null
        r.get('x') ; r.get(0) ; r.y.z ; r.is_null ; coalesce(xs, xs)[1] ; (n > 1).then(r, r).x
        """
    )
    + sql(
        each(
            "JSON_VALUE(j, '{0} $.a' DEFAULT 'empty' ON EMPTY DEFAULT 'error' ON ERROR)",
            "lax strict",
        )
        + """
        JSON_VALUE(typed, '$.i' RETURNING INTEGER DEFAULT 0 ON ERROR) + 1
        xs[1] + 1 ; m['b'] ; r.y.z ; CARDINALITY(xs) ; -xs[n]
        CAST(xs AS ARRAY<BIGINT>)[1] ; CAST(m AS MAP<STRING, DOUBLE>)['a']
        """
    ),
)

TABLES = [NUMBERS, TEXTS, SPELLINGS, TIMES, NESTED]
