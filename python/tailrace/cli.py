"""The `tailrace` command."""

import json
import signal
import time
from pathlib import Path
from typing import Any, NoReturn

try:
    import click
except ModuleNotFoundError:
    raise SystemExit(
        "The tailrace command needs click: install tailrace's `sandbox` extra."
    ) from None

from tailrace.errors import Error
from tailrace.sandbox import Sandbox
from tailrace.sandbox.hologres.switches import DEFAULT_ENGINE

_PORT = click.IntRange(0, 65535)
_TABLE_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.group()
def main() -> None:
    """Tools that come with tailrace."""


@main.command()
@click.option("--json", "as_json", is_flag=True, help="Print the logins as one line of JSON.")
@click.option(
    "--engine-version",
    default=DEFAULT_ENGINE,
    show_default=True,
    metavar="VERSION",
    help="The Hologres release to act as, such as 2.1 or 3.0.24.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the tables in this folder, and reopen them from it.",
)
@click.option("--port", type=_PORT, default=0, help="Hologres listens here, not on a free port.")
@click.option("--odps-port", type=_PORT, default=0, help="The same for MaxCompute's endpoint.")
@click.option("--tls", is_flag=True, help="Offer TLS, with a self-signed certificate.")
def sandbox(
    as_json: bool, engine_version: str, data: Path | None, port: int, odps_port: int, tls: bool
) -> None:
    """Run a local Hologres and a local MaxCompute on loopback until interrupted."""
    try:
        local = Sandbox(engine_version, data=data, port=port, odps_port=odps_port, tls=tls)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--engine-version") from None
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    try:
        with local:
            click.echo(_as_json(local) if as_json else _as_text(local))
            while True:
                time.sleep(1)  # A signal that lands on another thread is handled on waking.
    except (Error, OSError) as error:
        raise click.ClickException(str(error)) from None


@main.group()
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


def _stop(*_: object) -> NoReturn:
    for number in _STOP_SIGNALS:  # A second signal must not interrupt the clean-up.
        signal.signal(number, signal.SIG_IGN)
    raise SystemExit(0)


def _reader_arguments(local: Sandbox) -> dict[str, str]:
    arguments = local.login()
    if local.root_certificate:
        arguments["connection_ssl_mode"] = "verify-full"
        arguments["connection_ssl_root_cert_location"] = str(local.root_certificate)
    return arguments


def _as_json(local: Sandbox) -> str:
    return json.dumps({"hologres": _reader_arguments(local), "odps": local.odps.login()})


def _as_text(local: Sandbox) -> str:
    def listed(arguments: dict[str, str]) -> str:
        return "".join(f"  {key}={value!r},\n" for key, value in arguments.items())

    trust = f"  with SSL_CERT_FILE={local.root_certificate}\n" if local.root_certificate else ""
    return (
        f"Stand-ins for Hologres {local.switches.engine_version} and MaxCompute are running. "
        "Ctrl-C stops them.\n\n"
        f"Arguments for read_hologres:\n{listed(_reader_arguments(local))}\n"
        f"Arguments for read_odps:\n{listed(local.odps.login())}{trust}\n"
        f"For SQL on Hologres:\n  psql {local.uri()}"
    )
