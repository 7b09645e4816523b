"""The tables' columns, as SQL over a row number `n`, so that every run has the same data."""

_WIDE_KINDS = (
    "hashint8(n + {0})",
    "hashint8(n + {0})::int8 * 1000",
    "hashint8(n + {0}) / 7::float8",
    "'v' || hashint8(n + {0}) % 100000",
)

MIXED = {
    "id": "n",
    "user_id": "hashint8(n) & 1048575",
    "amount": "((hashint8(n + 1) & 1048575) * 0.01)::numeric(12, 2)",
    "weight": "hashint8(n + 2) / 7::float8",
    "paid": "n % 3 = 0",
    "status": "(ARRAY['new', 'paid', 'shipped', 'returned'])[1 + n % 4]",
    "note": "CASE WHEN n % 10 > 0 THEN 'order ' || hashint8(n + 3) || ' by the door' END",
    "due": "date '2024-01-01' + (n % 1000)::int",
    "created_at": "timestamptz '2024-01-01 00:00Z' + n * interval '1.000001 second'",
}
NARROW = {name: MIXED[name] for name in ("id", "user_id")}
WIDE = {"id": "n"} | {f"c{i}": _WIDE_KINDS[i % len(_WIDE_KINDS)].format(i) for i in range(1, 200)}
# Short of the size at which the server compresses values, which would time the server instead.
TEXT = {
    "id": "n",
    "title": "'Größe 尺寸 ' || md5(n::text)",
    "body": "repeat(md5(n::text), 1 + (n % 40)::int)",
}
WIDEST = {"id": "n"} | {
    f"c{i}": f"'v' || (n + {i}) % 100" if i % 4 == 0 else f"hashint8(n + {i})"
    for i in range(1, 1000)
}
DECIMALS = {
    "id": "n",
    "price": "((hashint8(n) & 1048575) * 0.01)::numeric(12, 2)",
    "rate": "(hashint8(n + 1) * 0.000001)::numeric(18, 6)",
    "total": "(hashint8extended(n, 2) * 1.0000000001)::numeric(38, 10)",
}
NESTED = {
    "id": "n",
    "counts": "array_fill(hashint8(n)::int8, ARRAY[1 + (n % 8)::int])",
    "tags": "(ARRAY['new', 'gift', md5(n::text), 'by the door'])[1:1 + n % 4]",
}
MEGABYTES = {"id": "n", "body": "repeat(md5(n::text), 32768)"}
TEXT_KEY = {"tenant": "'tenant-' || n % 50", "reference": "left(md5(n::text), 20)"}


def select(shape: dict[str, str], row_numbers: str) -> str:
    """A query for rows of `shape`; `row_numbers` is a query that gives each `n`."""
    columns = ", ".join(f"{expression} AS {name}" for name, expression in shape.items())
    return f"SELECT {columns} FROM ({row_numbers}) AS numbers (n)"
