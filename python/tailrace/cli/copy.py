"""`tailrace copy`: from any source to any sink, once."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import click

from tailrace._config import config
from tailrace.cli import locations, parameters, targets
from tailrace.cli.reporting import emit, reporting, say, unwind_on_sigterm
from tailrace.cli.sources import check_types_are_used
from tailrace.cli.targets import Target
from tailrace.dataframe import DataFrame
from tailrace.datatype import DataType
from tailrace.writing import create_statement_set


@click.command()
@click.argument("origin", metavar="FROM", type=parameters.Location())
@click.argument("destination", metavar="TO", type=parameters.Location())
@parameters.create
@click.option("--overwrite", is_flag=True, help="Replace files, or MaxCompute's rows, at the end.")
@click.option("--where", metavar="SQL", help="Copy only these rows, as in 'amount > 100'.")
@parameters.types
@parameters.settings
@parameters.as_json
def copy(
    origin: str,
    destination: str,
    create: bool,
    overwrite: bool,
    where: str | None,
    types: dict[str, DataType],
    as_json: bool,
) -> None:
    """Copy a table or files once.

    Columns are matched by name. A target with a primary key is upserted, and any other appended to.

    \b
    Examples:
      tailrace copy postgresql://db.example/shop/orders orders.parquet
      tailrace copy orders.parquet hologres://holo.example:80/shop/orders --create
      tailrace copy 'odps://odps.example/shop/sales?partition=max_pt()' sales.csv
    """
    unwind_on_sigterm()
    with reporting(as_json=as_json):
        parameters.check_runs_here()
        start = time.monotonic()
        read = locations.parse(origin, "source")
        target = Target(locations.parse(destination, "target"), may_create=create)
        source = target.source_from(read, types, where or "")
        check_types_are_used(types, source)
        target.check_has_columns_of(source)
        frame = source.frame(
            {"source.binlog": "false", "source.scan.filter-push-down.enabled": "true"}
        )
        if not frame._native.is_bounded:
            raise ValueError("With these options the read never ends. Use tailrace sync.")
        frame = frame if where is None else frame.filter(where)

        is_one_file = _names_one_file(target)
        if overwrite and not is_one_file:
            _set_to_overwrite(target)
        if target.overlaps(source):
            raise ValueError("FROM and TO are the same table or files, or one holds the other.")
        with _as_one_file(target, frame, overwrite) if is_one_file else nullcontext():
            writes = create_statement_set()
            target.stage(frame, writes)
            created = target.create_like(source) if target.is_missing else None
            if created and not as_json:
                say(f"{created};")
            rows = targets.start(writes).metrics().get("sink.rows_received", 0)
        seconds = time.monotonic() - start
        if as_json:
            emit(rows=rows, seconds=round(seconds, 3), created=created)
        else:
            say(f"Copied {rows:,} {'row' if rows == 1 else 'rows'} in {seconds:.1f} s.")


def _set_to_overwrite(target: Target) -> None:
    if target.location.connector == "hologres":
        raise ValueError(
            "--overwrite is for files and MaxCompute, which replace their rows in one step. Empty "
            "the table first, or let its key be upserted."
        )
    target.options |= (
        {"sink.mode": "overwrite"} if target.location.is_files else {"overwrite": "true"}
    )


def _names_one_file(target: Target) -> bool:
    if not target.location.is_files or "partition-by" in target.options:
        return False
    is_folder = target.options["path"].endswith("/") or target.path.is_dir()
    return not is_folder and bool(locations.format_of(target.path))


@contextmanager
def _as_one_file(target: Target, frame: DataFrame, overwrite: bool) -> Iterator[None]:
    """The sink fills folders, so it gets a hidden one, out of which its only file is moved."""
    path = target.path
    if path.exists() and not overwrite:
        raise ValueError(f"{path} exists. To replace it, pass --overwrite.")
    if "sink.rolling-policy.file-size" in target.options:
        raise ValueError(f"To write several files, name a folder: {path}/")
    if config.get("execution.checkpointing.dir"):
        raise ValueError(
            f"A copy with checkpoints writes a folder, such as {path.with_suffix('')}/"
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".staged-", dir=path.parent) as folder:
        target.options |= {"path": folder, "sink.rolling-policy.file-size": "1024tb"}
        yield
        [file] = list(Path(folder).glob("part-*")) or [_empty_file(Path(folder), target, frame)]
        file.replace(path)


def _empty_file(folder: Path, target: Target, frame: DataFrame) -> Path:
    file = folder / "empty"
    file.touch()
    if target.options["format"] == "parquet":
        import pyarrow as pa
        from pyarrow import parquet

        parquet.write_table(pa.schema(frame).empty_table(), file)
    return file
