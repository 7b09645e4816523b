"""The `tailrace` command. Each subcommand is the function of its name in the module of its name."""

import importlib
from pathlib import Path

import click

from tailrace.cli.reporting import concealing_secrets

_COMMANDS = (
    *("schema", "copy", "tail", "sync", "retire", "doctor", "run"),
    *("sandbox", "odps", "completion"),
)


class _Commands(click.Group):
    """Imports only the subcommand that is used."""

    def list_commands(self, _context: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, _context: click.Context, name: str) -> click.Command | None:
        if name not in _COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{name}"), name)
        return command

    def invoke(self, context: click.Context) -> object:
        with concealing_secrets():
            return super().invoke(context)


def _version() -> str:
    import tomllib
    from importlib import metadata

    try:
        return metadata.version("tailrace")
    except metadata.PackageNotFoundError:  # scripts/setup links to the clone, and writes none.
        project = Path(__file__).resolve().parents[3] / "pyproject.toml"
        return str(tomllib.loads(project.read_text())["project"]["version"])


def _show_version(context: click.Context, _: object, is_wanted: bool) -> None:
    if is_wanted and not context.resilient_parsing:
        click.echo(f"tailrace {_version()}")
        context.exit()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version and exit.",
)
def main() -> None:
    """Look at, copy and follow PostgreSQL, Hologres and MaxCompute tables.

    \b
    A table is named by its location:
      postgresql://USER@HOST:PORT/DATABASE/TABLE    with PGPASSWORD or ~/.pgpass
      hologres://HOST:PORT/DATABASE/TABLE           with ALIBABA_CLOUD_ACCESS_KEY_ID
      odps://HOST/PROJECT/TABLE                     and ALIBABA_CLOUD_ACCESS_KEY_SECRET
      orders.parquet, orders.json, orders.csv       or a folder of such files

    Any option of its reader or writer may follow, as in '...?partition=ds=20260428'.
    """
