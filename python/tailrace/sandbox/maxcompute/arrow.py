"""Between Arrow and the values that tables keep."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from tailrace.sandbox.maxcompute.datatypes import IN_SECONDS, TEXTS, Column, Row, Seconds, Type

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}

_PLAIN = {
    "boolean": pa.bool_(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "binary": pa.binary(),
    "interval_year_month": pa.int64(),
}
_INFERRED = {
    **{arrow: kind for kind, arrow in reversed(_PLAIN.items())},
    pa.uint8(): "smallint",
    pa.uint16(): "int",
    pa.uint32(): "bigint",
    pa.uint64(): "bigint",
    pa.string(): "string",
    pa.large_string(): "string",
    pa.string_view(): "string",
    pa.large_binary(): "binary",
    pa.binary_view(): "binary",
    pa.date32(): "date",
    pa.date64(): "date",
}
_SECONDS = pa.struct([("sec", pa.int64()), ("nano", pa.int32())])


class Style(NamedTuple):
    """The choices in giving values an Arrow type."""

    timestamp_unit: str | None = "ns"
    """None is a struct of `sec` and `nano`, which holds every value."""
    datetime_unit: str = "ms"
    zone: str | None = None
    legacy_precision: int = 54
    text: Any = pa.string()


EXACT = Style(timestamp_unit=None, text=pa.binary())


def as_table(data: Any, types: Mapping[str, Type]) -> pa.Table:
    """Takes a file's path, a dict of lists, or whatever `pyarrow.table` does."""
    if isinstance(data, str | PathLike):
        return _read_file(Path(data))
    if isinstance(data, Mapping):
        data = {name: _as_array(values, types.get(name.lower())) for name, values in data.items()}
    return pa.table(data)


def _read_file(path: Path) -> pa.Table:
    from pyarrow import parquet

    content = path.read_bytes()
    try:
        if content.startswith(b"PAR1"):
            return parquet.ParquetFile(pa.BufferReader(content)).read()
        return pa.ipc.open_file(content).read_all()
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} is neither a Parquet nor an Arrow file: {error}") from None


def _as_array(values: Any, declared: Type | None) -> Any:
    if declared and declared.children and isinstance(values, list):  # A dict may mean a map.
        return pa.array(values, _array([], declared, Style()).type)
    return values


def infer(arrow: pa.DataType) -> Type:
    if arrow in _INFERRED:
        return Type(_INFERRED[arrow])
    if pa.types.is_dictionary(arrow):
        return infer(arrow.value_type)
    if pa.types.is_decimal(arrow):
        return Type("decimal", (arrow.precision, arrow.scale) if arrow.precision <= 38 else ())
    if pa.types.is_timestamp(arrow):
        precise = "timestamp" if arrow.tz else "timestamp_ntz"
        return Type("datetime" if arrow.unit in ("s", "ms") else precise)
    if pa.types.is_duration(arrow):
        return Type("interval_day_time")
    if pa.types.is_map(arrow):
        return Type("map", children=(infer(arrow.key_type), infer(arrow.item_type)))
    if pa.types.is_struct(arrow):
        children = tuple(infer(field.type) for field in arrow)
        return Type("struct", children=children, names=tuple(field.name for field in arrow))
    if isinstance(arrow, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return Type("array", children=(infer(arrow.value_type),))
    raise ValueError(f"MaxCompute has no type for Arrow's {arrow}: cast it, or name a type")


def to_rows(table: pa.Table, columns: Sequence[Column]) -> list[Row]:
    """Matches columns by name. One that the table lacks is null."""
    given = {name.lower(): table[name] for name in table.column_names}
    values = []
    for name, kind, _ in columns:
        chunks = given[name].chunks if name in given else [pa.nulls(table.num_rows)]
        try:
            values.append([value for chunk in chunks for value in _values(chunk, kind)])
        except (pa.ArrowException, KeyError, AttributeError) as error:
            raise ValueError(f"column {name} cannot be stored as {kind}: {error}") from None
    return list(zip(*values, strict=True))


def _values(array: pa.Array, kind: Type) -> list[Any]:
    if array.null_count == len(array):
        return [None] * len(array)
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if not kind.children:
        return _scalars(array, kind)
    values = _structs(array, kind) if kind.kind == "struct" else _collections(array, kind)
    valid = array.is_valid().to_pylist()
    return [value if present else None for value, present in zip(values, valid, strict=True)]


def _structs(array: pa.Array, kind: Type) -> list[Any]:
    fields = map(_values, map(array.field, kind.names), kind.children)
    return list(zip(*fields, strict=True))


def _collections(array: pa.Array, kind: Type) -> list[Any]:
    if pa.types.is_fixed_size_list(array.type):
        array = array.cast(pa.list_(array.type.value_type))
    spans = [slice(*ends) for ends in pairwise(array.offsets.to_pylist())]
    if kind.kind == "map":
        keys, items = map(_values, (array.keys, array.items), kind.children)
        return [dict(zip(keys[span], items[span], strict=True)) for span in spans]
    elements = _values(array.values, kind.children[0])
    return [elements[span] for span in spans]


def _scalars(array: pa.Array, kind: Type) -> list[Any]:
    if kind.kind in IN_SECONDS:
        return _seconds(array)
    if kind.kind == "date":
        array = array if pa.types.is_integer(array.type) else array.cast(pa.date32())
        array = array.cast(pa.int32())
    elif kind.kind == "datetime":
        array = array.cast(pa.timestamp("ms")).cast(pa.int64())
    elif kind.kind == "decimal":
        array = array.cast(pa.string()).cast(pa.decimal256(*kind.digits))
    elif kind.kind in TEXTS:
        array = array.cast(pa.string()) if pa.types.is_primitive(array.type) else array
        array = array.cast(pa.large_binary())
    else:
        array = array.cast(_PLAIN[kind.kind])
    return list(array.to_pylist())


def _seconds(array: pa.Array) -> list[Seconds | None]:
    if pa.types.is_struct(array.type):
        return [pair and Seconds(pair["sec"], pair["nano"]) for pair in array.to_pylist()]
    if not hasattr(array.type, "unit"):
        array = array.cast(pa.timestamp("ns"))
    unit = NANOSECONDS[array.type.unit]
    counts = array.cast(pa.int64()).to_pylist()
    return [None if count is None else Seconds.of(count * unit) for count in counts]


def to_batch(rows: Sequence[Row], columns: Sequence[Column], style: Style) -> pa.RecordBatch:
    """Raises OverflowError for a value that the style's types cannot hold."""
    arrays, fields = [], []
    for index, (name, kind, nullable) in enumerate(columns):
        try:
            arrays.append(_array([row[index] for row in rows], kind, style))
        except (OverflowError, pa.ArrowInvalid):
            raise OverflowError(f"a value of column {name} does not fit its Arrow type") from None
        fields.append(pa.field(name, arrays[-1].type, nullable))
    return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))


def _array(values: list[Any], kind: Type, style: Style) -> pa.Array:
    if not kind.children:
        return _scalar_array(values, kind, style)
    nulls = pa.array([value is None for value in values], pa.bool_())
    if kind.kind == "struct":
        fields = [
            _array([value and value[index] for value in values], child, style)
            for index, child in enumerate(kind.children)
        ]
        return pa.StructArray.from_arrays(fields, kind.names, mask=nulls)
    starts = accumulate((len(value or ()) for value in values), initial=0)
    marked = zip(starts, [*values, ()], strict=True)
    offsets = pa.array([None if value is None else start for start, value in marked], pa.int32())
    present = [value for value in values if value]
    elements = _array(list(chain.from_iterable(present)), kind.children[0], style)
    if kind.kind != "map":
        return pa.ListArray.from_arrays(offsets, elements)
    items = [item for value in present for item in value.values()]
    return pa.MapArray.from_arrays(offsets, elements, _array(items, kind.children[1], style))


def _scalar_array(values: list[Any], kind: Type, style: Style) -> pa.Array:
    if kind.kind in TEXTS:  # A view checks no UTF-8, and neither does the service.
        return pa.array(values, pa.binary()).view(style.text)
    if kind.kind == "date":
        return pa.array(values, pa.int32()).view(pa.date32())
    if kind.kind == "decimal":
        precision, scale = kind.sizes or (style.legacy_precision, kind.digits[1])
        decimal = pa.decimal128 if precision <= 38 else pa.decimal256
        return pa.array(values, decimal(precision, scale))
    if kind.kind == "datetime":
        nanoseconds = [value and value * NANOSECONDS["ms"] for value in values]
        return _times(nanoseconds, pa.timestamp(style.datetime_unit))
    if kind.kind not in IN_SECONDS:
        return pa.array(values, _PLAIN[kind.kind])
    if style.timestamp_unit is None:
        return pa.array(values, _SECONDS)
    nanoseconds = [value and value.in_nanoseconds for value in values]
    if kind.kind == "interval_day_time":
        return _times(nanoseconds, pa.duration(style.timestamp_unit))
    zone = style.zone if kind.kind == "timestamp" else None
    return _times(nanoseconds, pa.timestamp(style.timestamp_unit, zone))


def _times(nanoseconds: list[Any], arrow: pa.DataType) -> pa.Array:
    unit = NANOSECONDS[arrow.unit]
    return pa.array([value and value // unit for value in nanoseconds], pa.int64()).view(arrow)
