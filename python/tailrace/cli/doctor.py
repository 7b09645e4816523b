"""`tailrace doctor`: what stands between a table and a job, and the SQL that mends it."""

import shutil
import sys
import textwrap

import click

from tailrace import _native
from tailrace._display import printable
from tailrace._native import FindingStatus
from tailrace.cli import locations, parameters
from tailrace.cli.reporting import NOT_SET_UP, emit, reporting

_COLOURS = {FindingStatus.OK: "green", FindingStatus.WARNING: "yellow", FindingStatus.FAILED: "red"}


@click.command()
@click.argument("table", type=parameters.Location())
@click.option(
    "--for",
    "use",
    type=click.Choice(["changes", "scan", "write"]),
    default="changes",
    show_default=True,
    help="What the table is wanted for.",
)
@parameters.as_json
def doctor(table: str, use: str, as_json: bool) -> None:
    """Check a table's setup, and print the SQL that mends it.

    It looks at the login, privileges, server settings, replica identity or binlog, and leftover
    slots and publications. It changes nothing, and exits with 6 if a job could not start.

    \b
    Examples:
      tailrace doctor postgresql://ada@db.example/shop/orders
      tailrace doctor hologres://holo.example:80/shop/revenue --for write
    """
    with reporting(as_json=as_json):
        location = locations.parse(table, "target" if use == "write" else "source")
        wanted = _native.TableUse[use.upper()]
        findings = _native.diagnose(*location.catalogue(), wanted, location.columns)
        is_ready = all(finding.status != FindingStatus.FAILED for finding in findings)
        if as_json:
            emit(ok=is_ready, findings=list(map(_as_dict, findings)))
        else:
            width = max(len(finding.check) for finding in findings)
            for finding in findings:
                _show(finding, width)
    sys.exit(0 if is_ready else NOT_SET_UP)


def _as_dict(finding: _native.Finding) -> dict[str, object]:
    return {
        "check": finding.check,
        "status": finding.status.name.lower(),
        "detail": finding.detail,
        "sql": finding.statements,
    }


def _show(finding: _native.Finding, width: int) -> None:
    status = click.style(f"{finding.status.name.lower():<7}", fg=_COLOURS[finding.status])
    head = f"{status}  {finding.check:<{width}}  "
    margin = " " * len(click.unstyle(head))
    room = max(shutil.get_terminal_size((100, 0)).columns - len(margin), 30)
    lines = textwrap.wrap(printable(finding.detail), room, break_on_hyphens=False)
    lines += [click.style(f"{printable(sql)};", bold=True) for sql in finding.statements]
    click.echo(head + f"\n{margin}".join(lines))
