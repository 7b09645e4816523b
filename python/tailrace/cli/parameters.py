"""The options that several commands share."""

import ast
from collections.abc import Sequence
from typing import Any

import click

from tailrace import flink
from tailrace._config import config
from tailrace.datatype import DataType


class Location(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """Text, which a shell completes as a path. It is parsed later, and never quoted."""

    name = "location"

    def convert(self, value: str, *_: object) -> str:
        return value

    def shell_complete(self, context: click.Context, parameter: click.Parameter, typed: str) -> Any:
        return click.Path().shell_complete(context, parameter, typed)


def _evaluate(node: ast.expr) -> Any:
    """A call of one of `DataType`'s methods, or a constant. Nothing else is run."""
    match node:
        case ast.Name(name) | ast.Attribute(ast.Name("DataType"), name):
            return _evaluate(ast.Call(ast.Name(name), [], []))
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("DataType"), name), arguments, []):
            if not name.startswith("_"):
                return getattr(DataType, name)(*map(_evaluate, arguments))
        case ast.Call(ast.Attribute(inner, "not_null"), [], []):
            return _evaluate(inner).not_null()
        case ast.Dict(keys, values):
            return {
                key and _evaluate(key): _evaluate(one)
                for key, one in zip(keys, values, strict=True)
            }
    return ast.literal_eval(node)


def _types(_context: object, _: object, pairs: Sequence[tuple[str, str]]) -> dict[str, DataType]:
    types = {}
    for column, text in pairs:
        try:
            types[column] = _evaluate(ast.parse(text, mode="eval").body)
        except (AttributeError, SyntaxError, TypeError, ValueError):
            types[column] = None
        if not isinstance(types[column], DataType):
            raise click.BadParameter(
                f"{text!r} is no type. Write one of DataType's: bool, int32, int64, float64, "
                "string, binary, date, timestamp, 'decimal(12, 2)' and so on."
            )
    return types


def _configure(_context: object, _: object, settings: Sequence[str]) -> None:
    for setting in settings:
        key, mark, value = setting.partition("=")
        if not mark:
            raise click.BadParameter("write KEY=VALUE, such as parallelism.default=2.")
        try:
            config.set(key, value)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None


def check_runs_here() -> None:
    if flink.is_target():
        raise ValueError("This command runs in its own process. For a cluster, use tailrace run.")


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
create = click.option("--create", is_flag=True, help="Create the target table if there is none.")
types = click.option(
    "--type",
    "types",
    nargs=2,
    multiple=True,
    metavar="COLUMN TYPE",
    callback=_types,
    help="Read a column as this type, such as string or 'decimal(12, 2)'. Repeatable.",
)
settings = click.option(
    "--set",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_configure,
    expose_value=False,
    help="A setting of pf.config, such as parallelism.default=2. Repeatable.",
)
