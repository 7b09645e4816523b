"""`tailrace sync`: tables that are kept in step, across stops."""

import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

import click

from tailrace import _native
from tailrace._config import config
from tailrace.cli import locations, parameters, sync_state, targets
from tailrace.cli.reporting import emit, reporting, say
from tailrace.cli.sources import MODE, Source, check_types_are_used
from tailrace.cli.targets import Target
from tailrace.dataframe import DataFrame
from tailrace.datatype import DataType
from tailrace.errors import ContinuityError, Error, SetupError
from tailrace.writing import StatementSet, WriteJob, create_statement_set


@dataclass
class _Link:
    source: Source
    target: Target

    @property
    def mode(self) -> str:
        """A key makes old rows needless, and the default replica identity enough."""
        return self.source.location.options.get(
            MODE, "UPSERT" if self.source.table.primary_key else "ALL"
        )

    def frame(self) -> DataFrame:
        return self.source.frame({MODE: self.mode})

    def as_pair(self) -> sync_state.Pair:
        table, options = self.target.table, self.target.options
        target = table.identity if table else str(Path(options.get("path", "")).resolve())
        read = self.source.table
        name = f"{read.schema}.{read.name}" if read.name else "files"
        return sync_state.Pair(name, target, self.source.names)


@click.command()
@click.argument("origin", metavar="FROM", type=parameters.Location())
@click.argument("destination", metavar="TO", type=parameters.Location())
@click.option(
    "--state",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that remembers how far it has got.",
)
@click.option(
    "-t",
    "--table",
    "tables",
    multiple=True,
    metavar="NAME[=TARGET]",
    help="A table, if FROM and TO name only databases. Repeatable.",
)
@parameters.create
@click.option(
    "--existing",
    type=click.Choice(["ask", "keep", "delete"]),
    default="ask",
    show_default=True,
    help="What a first run does with rows that a target has already.",
)
@parameters.types
@parameters.settings
@parameters.as_json
def sync(
    origin: str,
    destination: str,
    state: Path,
    tables: tuple[str, ...],
    create: bool,
    existing: str,
    types: dict[str, DataType],
    as_json: bool,
) -> None:
    """Keep tables in step, and go on after a stop.

    It copies the rows and then applies each change, until Ctrl-C or SIGTERM. On PostgreSQL its slot
    keeps the server's WAL while it is down, so end it for good with `tailrace retire`.

    \b
    Examples:
      tailrace sync postgresql://db.example/shop/orders \\
        hologres://holo.example:80/shop/orders --state orders-sync --create
      tailrace sync postgresql://db.example/shop postgresql://copy.example/shop \\
        -t orders -t buyers=customers --state shop-sync
    """
    with reporting(as_json=as_json):
        parameters.check_runs_here()
        if config.get("execution.checkpointing.dir"):
            raise ValueError("--state is the checkpoint folder. Leave that setting out.")
        links = [_link(origin, destination, table, create, types) for table in tables or [None]]
        check_types_are_used(types, *(link.source for link in links))
        if len({link.target.location.label for link in links}) < len(links):
            raise ValueError("Two tables cannot have one target.")
        state.mkdir(parents=True, exist_ok=True)
        with sync_state.locked(state):
            stored = sync_state.load(state)
            # Until there is a checkpoint, nothing is written and the command may still change.
            resumes = stored is not None and sync_state.has_checkpoints(state)
            if stored and resumes:
                _match(links, stored, state)
            writes = _stage(links)
            if not resumes:
                _prepare_targets(links, existing)
                sync_state.save(state, [link.as_pair() for link in links])
            config.set("execution.checkpointing.dir", state)
            _run(writes, state, resumes=resumes, as_json=as_json)


def _link(
    origin: str, destination: str, table: str | None, create: bool, types: dict[str, DataType]
) -> _Link:
    name, _, renamed = (None, None, None) if table is None else table.partition("=")
    read = locations.parse(origin, "source", name)
    target = Target(locations.parse(destination, "target", renamed or name), may_create=create)
    source = target.source_from(read, types)
    source.drop_unlogged_columns()
    return _Link(source, target)


def _match(links: list[_Link], stored: list[sync_state.Pair], state: Path) -> None:
    """Has each link read what its first run read. A new target would never get the old rows."""
    columns = {(pair.source, pair.target): pair.columns for pair in stored}
    found = [(pair.source, pair.target) for pair in map(_Link.as_pair, links)]
    if {*found} != columns.keys():
        raise ContinuityError(
            f"{state} is the state of a sync of {', '.join(pair.source for pair in stored)} that "
            "had other tables or targets, or whose target has been made anew. Name a new folder, "
            f"or first run: {_retire_command(state)}"
        )
    for link, key in zip(links, found, strict=True):
        if added := [name for name in link.source.names if name not in columns[key]]:
            say(f"Not synced, since the first run lacked them: {', '.join(added)} of {key[0]}.")
        link.source.keep(columns[key])


def _stage(links: list[_Link]) -> StatementSet:
    writes = create_statement_set()
    for link in links:
        if any(link.target.overlaps(other.source) for other in links):
            raise ValueError(f"{link.target.location.label} is both read and written.")
        link.target.check_has_columns_of(link.source)
        frame = link.frame()
        link.source.check_is_endless(frame)
        link.target.stage(frame, writes)
    return writes


def _prepare_targets(links: list[_Link], existing: str) -> None:
    filled = [link.target for link in links if existing != "keep" and link.target.has_rows()]
    doomed = [target for target in filled if (existing == "delete" or _ask(target) == "delete")]
    if any(target.location.is_files for target in doomed):
        raise ValueError("tailrace deletes no files. Empty the folder, or pass --existing keep.")
    missing = [link for link in links if link.target.is_missing]
    if not (doomed or missing):
        return
    for link in links:  # No table is emptied or made for the sake of a sync that would then fail.
        _check_source(link)
        _check_has_key(link)
        if doomed:
            _check_target(link)
    for target in doomed:
        _native.check_may_empty_table(*target.location.catalogue())
    for link in missing:
        say(f"{link.target.create_like(link.source)};")
    for target in doomed:
        _native.empty_table(*target.location.catalogue())
        say(f"Deleted the rows of {target.location.label}.")


def _ask(target: Target) -> str:
    situation = (
        f"{target.location.label} has rows. If they are kept, those that the source lacks stay for "
        "good, and a target with no key may have some twice."
    )
    if not sys.stdin.isatty():
        raise ValueError(f"{situation} Pass --existing keep or --existing delete.")
    say(situation)
    choices = click.Choice(["keep", "delete"])
    return str(click.prompt("Keep or delete them?", type=choices, err=True))


def _check_source(link: _Link) -> None:
    if link.source.location.connector == "hologres":
        connector, options = link.source.location.catalogue()
        _check(connector, options | {MODE: link.mode}, _native.TableUse.CHANGES, link)


def _check_target(link: _Link) -> None:
    target = link.target
    if target.table is None:
        return
    if target.location.connector == "hologres":
        _check(*target.location.catalogue(), _native.TableUse.WRITE, link)
    target.check_takes(link.source)


def _check(connector: str, options: dict[str, str], use: _native.TableUse, link: _Link) -> None:
    for finding in _native.diagnose(connector, options, use, link.source.names):
        if finding.status == _native.FindingStatus.FAILED:
            raise SetupError(finding.detail)


def _check_has_key(link: _Link) -> None:
    target = link.target
    has_key = target.location.primary_key or (target.table or link.source.table).primary_key
    only_appends = target.options.get("sink.delete-strategy") == "IGNORE_DELETE"
    if link.frame()._native.has_updates and not (has_key or only_appends):
        raise SetupError(
            f"{target.location.label} needs a key to apply changes by. Name its columns in that "
            "location, with ?primary_key=A,B."
        )


def _run(writes: StatementSet, state: Path, *, resumes: bool, as_json: bool) -> None:
    try:
        _follow(targets.start(writes), state, resumes=resumes, as_json=as_json)
    except Error:
        if sync_state.has_checkpoints(state) and not as_json:
            say(f"It may keep a slot, and so WAL, until it goes on or: {_retire_command(state)}")
        raise


def _follow(job: WriteJob, state: Path, *, resumes: bool, as_json: bool) -> None:
    try:
        if as_json:
            emit(event="started", resumed=resumes)
        else:
            say(f"{'Going on' if resumes else 'Started'}. Ctrl-C stops it, and loses nothing.")
        job.wait()
    except (KeyboardInterrupt, SystemExit):  # The library exits on SIGTERM, once it has stopped.
        try:
            job.stop(timeout=20)
        except (KeyboardInterrupt, TimeoutError):
            job.cancel()
        if as_json:
            emit(event="stopped", metrics=job.metrics())
        else:
            say(f"Stopped. The same command goes on; to end it for good: {_retire_command(state)}")
        raise


def _retire_command(state: Path) -> str:
    return f"tailrace retire {shlex.quote(str(state))}"
