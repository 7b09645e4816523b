"""`tailrace odps`: the tables of a running MaxCompute sandbox."""

import json
from pathlib import Path
from typing import Any

import click

from tailrace.errors import Error

_TABLE_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
@click.option(
    "--login",
    envvar="TAILRACE_SANDBOX_ODPS",
    show_envvar=True,
    required=True,
    metavar="JSON",
    help="The line that `tailrace sandbox --json` printed, or its `odps` part.",
)
@click.pass_context
def odps(context: click.Context, login: str) -> None:
    """Work on the tables of a running MaxCompute sandbox."""
    try:
        given = json.loads(login)
        context.obj = {key: given.get("odps", given)[key] for key in ("endpoint", "access_key")}
    except (ValueError, KeyError, AttributeError, TypeError):
        message = "expected the line that `tailrace sandbox --json` printed"
        raise click.BadParameter(message, param_hint="--login") from None


@odps.command()
@click.argument("name")
@click.argument("file", type=_TABLE_FILE, required=False)
@click.option("--type", "types", nargs=2, multiple=True, metavar="COLUMN TYPE", help="Repeatable.")
@click.option("--partitioned-by", multiple=True, metavar="COLUMN", help="Once for each level.")
@click.option("--primary-key", multiple=True, metavar="COLUMN", help="Makes a Delta table.")
def create(name: str, file: Path | None, types: list[tuple[str, str]], **options: Any) -> None:
    """Create a table from a Parquet or Arrow file, or an empty one from types alone."""
    _call("create_table", name=name, data=file, types=dict(types), **options)


@odps.command()
@click.argument("name")
@click.argument("file", type=_TABLE_FILE)
@click.option("--partition", metavar="SPEC", help="Such as ds=1; by default the file's columns.")
@click.option("--overwrite", is_flag=True, help="First empty the partitions that are written to.")
def write(name: str, file: Path, **options: Any) -> None:
    """Add the rows of a Parquet or Arrow file to a table."""
    _call("write", name=name, data=file, **options)


@odps.command()
@click.argument("name")
@click.argument("file", type=click.File("wb"))
@click.option("--partition", default="", metavar="SPEC", help="Such as ds=1; by default all.")
def read(name: str, file: Any, partition: str) -> None:
    """Save a table as a Parquet file."""
    from pyarrow import parquet

    parquet.write_table(_call("read", name=name, partition=partition), file)


def _call(method: str, **arguments: Any) -> Any:
    from tailrace.sandbox.maxcompute import arrow, control

    try:
        if arguments.get("data"):
            arguments["data"] = arrow.as_table(arguments["data"], {})
        return control.call(click.get_current_context().obj, method, **arguments)
    except (Error, OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
