"""`tailrace sandbox`: local stand-ins for the cloud services."""

import json
import shlex
import signal
import time
from pathlib import Path
from typing import NoReturn

import click

from tailrace.cli.locations import ACCESS_ID, ACCESS_KEY
from tailrace.cli.odps import LOGIN
from tailrace.errors import Error
from tailrace.sandbox import Sandbox
from tailrace.sandbox.hologres.switches import DEFAULT_ENGINE

_PORT = click.IntRange(0, 65535)
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command()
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
    """Run a local Hologres and a local MaxCompute.

    They are stand-ins, which listen on loopback until Ctrl-C. It prints their logins.

    \b
    Example:
      tailrace sandbox --data sandbox-data --port 8080 --odps-port 8090
    """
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


def _locations(local: Sandbox) -> str:
    holo, odps = local.login(), local.odps.login()
    scheme, _, address = odps["endpoint"].removesuffix("/api").partition("://")
    return (
        f"  export PGPASSWORD={holo['password']}\n"
        f"  export {ACCESS_ID}={odps['access_id']} {ACCESS_KEY}={odps['access_key']}\n"
        f"  export {LOGIN}={shlex.quote(json.dumps(odps))}\n"
        f"  hologres://{holo['username']}@{holo['endpoint']}/{holo['db_name']}/TABLE\n"
        f"  {'odps' if scheme == 'https' else 'odps+http'}://{address}/{odps['project']}/TABLE\n"
    )


def _as_text(local: Sandbox) -> str:
    def listed(arguments: dict[str, str]) -> str:
        return "".join(f"  {key}={value!r},\n" for key, value in arguments.items())

    trust = f"  with SSL_CERT_FILE={local.root_certificate}\n" if local.root_certificate else ""
    return (
        f"Stand-ins for Hologres {local.switches.engine_version} and MaxCompute are running. "
        "Ctrl-C stops them.\n\n"
        f"Arguments for read_hologres:\n{listed(_reader_arguments(local))}\n"
        f"Arguments for read_odps:\n{listed(local.odps.login())}{trust}\n"
        f"For tailrace's other commands:\n{_locations(local)}\n"
        f"For SQL on Hologres:\n  psql {local.uri()}"
    )
