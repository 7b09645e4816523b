"""Compares _native.pyi with the built module. mypy's stubtest cannot read nanobind's signatures."""

import ast
import difflib
import sys
from collections.abc import Iterator
from pathlib import Path

from nanobind.stubgen import StubGen

from tailrace import _native

STUB = Path(__file__).parents[2] / "python" / "tailrace" / "_native.pyi"


def outer_type(annotation: ast.expr | None) -> str:
    """The stub may say what a container holds, which nanobind does not always know."""
    text = ast.unparse(annotation) if annotation else "self"
    if text in ("CapsuleType", "object | None"):
        return "object"
    return text.partition("[")[0] if text.startswith(("list", "tuple", "dict")) else text


def signatures(scope: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[str]:
    """One line for each class and function, without the parameters' names."""
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield node.name
            yield from signatures(node, f"{node.name}.")
        elif isinstance(node, ast.FunctionDef) and node.name != "__str__":
            parameters = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
            types = ", ".join(outer_type(parameter.annotation) for parameter in parameters)
            marks = "".join(f" @{ast.unparse(mark)}" for mark in node.decorator_list)
            yield f"{prefix}{node.name}({types}) -> {outer_type(node.returns)}{marks}"


def main() -> int:
    generator = StubGen(_native, include_private=True)
    generator.put(_native)
    built = sorted(signatures(ast.parse(generator.get())))
    declared = sorted(signatures(ast.parse(STUB.read_text())))
    for line in difflib.unified_diff(declared, built, STUB.name, "the module", n=0, lineterm=""):
        print(line)
    return 0 if declared == built else 1


if __name__ == "__main__":
    sys.exit(main())
