"""`tailrace tail`: a table's changes as they happen."""

import os
import sys
from collections.abc import Callable

import click

from tailrace import _native
from tailrace._display import printable
from tailrace._job import ANY_SIZE, Job
from tailrace.cli import locations, parameters
from tailrace.cli.reporting import reporting, say, unwind_on_sigterm
from tailrace.cli.sources import MODE, Source, check_types_are_used
from tailrace.datatype import DataType
from tailrace.errors import SetupError

_POSITION = dict.fromkeys(("hg_binlog_lsn", "hg_binlog_timestamp_us"), DataType.int64())
_COLOURS = {"+I": "green", "-U": "magenta", "+U": "yellow", "-D": "red"}

Speller = Callable[[_native.Batch, bool], bytes]
"""Gives the lines for a batch, which may be of the snapshot."""


@click.command()
@click.argument("table", type=parameters.Location())
@click.option("--snapshot", is_flag=True, help="Start with the rows that the table has now.")
@click.option("-n", "--lines", "limit", type=click.IntRange(1), help="End after this many lines.")
@click.option(
    "--json/--text",
    "as_json",
    default=None,
    help="Debezium's envelope, or lines to read. By default JSON, except in a terminal.",
)
@parameters.types
@parameters.settings
def tail(
    table: str, snapshot: bool, limit: int | None, as_json: bool | None, types: dict[str, DataType]
) -> None:
    """Show a table's changes as they happen.

    \b
    Examples:
      tailrace tail postgresql://db.example/shop/orders
      tailrace tail hologres://holo.example:80/shop/orders --snapshot | jq .after
      tailrace tail 'odps://odps.example/shop/sales?start_partition=ds=20260428'
    """
    unwind_on_sigterm()
    with reporting(as_json=bool(as_json)):
        parameters.check_runs_here()
        source = Source(locations.parse(table, "source"), types)
        check_types_are_used(types, source)
        source.drop_unlogged_columns()
        source.read_bare_numerics_as_text()
        job, is_upsert = _start(source, snapshot)
        with job:
            say(f"Following {source.location.label}. Ctrl-C ends it.")
            if as_json is None:
                as_json = not sys.stdout.isatty()
            encoder = _native.DebeziumEncoder(source.table, is_upsert)
            spell = encoder.encode if as_json else _text_speller(source, is_upsert)
            _print(
                job, spell, limit, has_snapshot=snapshot and source.location.connector == "hologres"
            )


def _start(source: Source, snapshot: bool) -> tuple[Job, bool]:
    """With old rows if the table gives them, and otherwise with old keys. True in that case."""
    given = source.location.options.get(MODE)
    try:
        return _start_in(given or "ALL", source, snapshot), given == "UPSERT"
    except SetupError:
        if given or source.table.server != "PostgreSQL" or not source.table.primary_key:
            raise
    job = _start_in("UPSERT", source, snapshot)
    say("Old values are not shown, since the table's replica identity is not FULL.")
    return job, True


def _start_in(mode: str, source: Source, snapshot: bool) -> Job:
    startup = {"source.binlog.startup-mode": "INITIAL" if snapshot else "LATEST_OFFSET"}
    position = _POSITION if source.location.connector == "hologres" else {}
    frame = source.frame({MODE: mode} | startup, **position)
    source.check_is_endless(frame)
    job = frame._start(shows_progress=True)
    try:
        job.wait_until_started()
    except BaseException:
        job.close()
        raise
    return job


def _print(job: Job, spell: Speller, limit: int | None, *, has_snapshot: bool) -> None:
    while limit != 0 and (batch := job.next_batch(ANY_SIZE)) is not None:
        lines = spell(batch, has_snapshot and not job.metrics().get("source.is_following"))
        if limit is not None:
            kept = lines.splitlines(keepends=True)[:limit]
            lines, limit = b"".join(kept), limit - len(kept)
        job.progress.hide()
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()


def _text_speller(source: Source, is_upsert: bool) -> Speller:
    names, key = source.names, source.table.primary_key

    def line(row: dict[str, object]) -> str:
        kind = str(row[""])
        shown = key if is_upsert and kind == "-D" else names
        text = printable("  ".join([kind, *(f"{name}={_value(row[name])}" for name in shown)]))
        return (click.style(text, fg=_COLOURS[kind]) if has_colour else text) + "\n"

    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return lambda batch, _: "".join(map(line, batch.with_row_kind("").to_dicts())).encode()


def _value(value: object) -> str:
    if value is None:
        return "NULL"
    return repr(value) if isinstance(value, str) else str(value)
