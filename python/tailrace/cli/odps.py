"""`tailrace odps`: the tables of a running MaxCompute sandbox."""

import json
from pathlib import Path
from typing import Any

import click

from tailrace.errors import Error

LOGIN = "TAILRACE_SANDBOX_ODPS"

_TABLE_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
@click.option(
    "--login",
    envvar=LOGIN,
    show_envvar=True,
    default="",
    metavar="JSON",
    help="The line that `tailrace sandbox --json` printed, or its `odps` part.",
)
@click.pass_context
def odps(context: click.Context, login: str) -> None:
    """Work on the tables of a running MaxCompute sandbox.

    \b
    Examples:
      tailrace odps create orders orders.parquet --partitioned-by ds
      tailrace odps read orders copy.parquet --partition ds=20260428
    """
    context.obj = login  # It is read later, so that a subcommand's --help needs none.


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


def _login() -> dict[str, str]:
    try:
        given = json.loads(click.get_current_context().obj)
        return {key: given.get("odps", given)[key] for key in ("endpoint", "access_key")}
    except (ValueError, KeyError, AttributeError, TypeError):
        raise click.UsageError(
            f"Set {LOGIN} or --login to the line that `tailrace sandbox --json` printed. Without "
            "--json, the sandbox prints the export."
        ) from None


def _call(method: str, **arguments: Any) -> Any:
    from tailrace.sandbox.maxcompute import arrow, control

    try:
        if arguments.get("data"):
            arguments["data"] = arrow.as_table(arguments["data"], {})
        return control.call(_login(), method, **arguments)
    except (Error, OSError, ValueError) as error:
        raise click.ClickException(str(error)) from None
