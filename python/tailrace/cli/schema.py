"""`tailrace schema`: a table's columns, as a reader takes them."""

import json

import click

from tailrace._display import printable
from tailrace.cli import locations, parameters
from tailrace.cli.reporting import emit, reporting
from tailrace.cli.sources import Source
from tailrace.datatype import DataType


@click.command()
@click.argument("table", type=parameters.Location())
@parameters.as_json
def schema(table: str, as_json: bool) -> None:
    """Print a table's schema and key, ready to paste into a reader.

    \b
    Examples:
      tailrace schema postgresql://ada@db.example/shop/orders
      tailrace schema orders.parquet --json
    """
    with reporting(as_json=as_json):
        location = locations.parse(table, "source")
        if location.is_files and location.options["format"] != "parquet":
            raise ValueError("Of the files, only Parquet says its types.")
        found = Source(location, {}).table
        if as_json:
            columns = [
                {"name": one.name, "type": str(one.type), "stored_type": one.stored_type or None}
                for one in found.columns
            ]
            emit(
                columns=columns,
                primary_key=found.primary_key,
                partition_columns=found.partition_columns,
            )
            return
        click.echo("schema={")
        for column in found.columns:
            remark = f"  # {printable(column.stored_type)}" if column.stored_type else ""
            click.echo(f"    {_text(column.name)}: {_as_python(DataType(column.type))},{remark}")
        click.echo("},")
        if found.primary_key and location.connector == "hologres":  # The others take none.
            click.echo(f"primary_key=[{', '.join(map(_text, found.primary_key))}],")


def _text(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) if name.isprintable() else repr(name)


def _as_python(dtype: DataType) -> str:
    children = {child.name: _as_python(DataType(child.type)) for child in dtype._native.children}
    if not children:
        return f"pf.DataType.{dtype}"
    kind = str(dtype).partition("(")[0]
    fields = ", ".join(f"{_text(name)}: {child}" for name, child in children.items())
    arguments = f"{{{fields}}}" if kind == "struct" else ", ".join(children.values())
    return f"pf.DataType.{kind}({arguments}){'.not_null()' if dtype == dtype.not_null() else ''}"
