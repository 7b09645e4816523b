"""`tailrace run`: a program that was written for `pyflink.dataframe`."""

import functools
import signal
import sys
import traceback
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import click

import tailrace
from tailrace._running import running
from tailrace.cli import parameters

_ROWS = ("Row", "RowKind")
_FUNCTIONS = ("AsyncScalarFunction", "FunctionContext", "ScalarFunction")

# Beside the two that are tailrace's own modules. docs/compatibility.md lists them all.
_PARTIAL_MODULES = {
    "pyflink": (),
    "pyflink.common": _ROWS,
    "pyflink.common.types": _ROWS,
    "pyflink.table": ("Row", *_FUNCTIONS),
    "pyflink.table.expression": ("Expression",),
    "pyflink.table.udf": _FUNCTIONS,
}


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("job", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@parameters.settings
def run(job: Path, arguments: tuple[str, ...]) -> None:
    """Run an unmodified pyflink.dataframe program.

    Its imports of pyflink give tailrace, in this process only. What follows JOB is passed to it,
    and its exit status is the command's.

    \b
    Examples:
      tailrace run revenue.py --day 20260428
      tailrace run --set execution.checkpointing.dir=state revenue.py
    """
    _stand_in_for_pyflink()
    sys.argv = [str(job), *arguments]
    sys.path[0] = str(job.resolve().parent)
    # Not through runpy, which takes the module back while endless writes still call its functions.
    program = sys.modules["__main__"] = ModuleType("__main__")
    program.__file__ = str(job)
    try:
        exec(compile(job.read_bytes(), job, "exec"), vars(program))
    except KeyboardInterrupt:
        running.stop_all()
        sys.exit(128 + signal.SIGINT)
    except Exception as error:  # noqa: BLE001 - it is the program's, and is shown as Python would
        running.stop_all()
        traceback.print_exception(
            type(error), error, error.__traceback__ and error.__traceback__.tb_next
        )
        sys.exit(1)


def _stand_in_for_pyflink() -> None:
    modules = {"pyflink.dataframe": tailrace, "pyflink.table.expressions": tailrace.expressions}
    for name, members in _PARTIAL_MODULES.items():
        modules[name] = module = ModuleType(name)
        module.__path__ = []  # So that no part of a real PyFlink is found below it.
        module.__spec__ = ModuleSpec(name, None, is_package=True)
        vars(module).update({member: getattr(tailrace, member) for member in members})
        vars(module)["__getattr__"] = functools.partial(_other_member, name)
    for name, module in modules.items():
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(modules[parent], child, module)
    sys.modules.update(modules)
    sys.meta_path.insert(0, _OtherImports())


class _OtherImports:
    def find_spec(self, name: str, *_: object) -> None:
        if name.startswith("pyflink."):
            raise ModuleNotFoundError(_nothing_for(name), name=name)


def _other_member(module: str, member: str) -> NoReturn:
    # `from ... import` drops an AttributeError's words, but tools that inspect modules expect one.
    is_class = member[:1].isupper()
    raise (ImportError if is_class else AttributeError)(_nothing_for(f"{module}.{member}"))


def _nothing_for(name: str) -> str:
    return f"tailrace has nothing in place of {name}. See docs/compatibility.md."
