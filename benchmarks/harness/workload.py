"""What a workload declares."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from benchmarks.harness.contender import Command, Contender, Result, RunError
from benchmarks.harness.database import Database
from benchmarks.harness.targets import Target

Trial = Callable[[Command], Result]
"""Runs one contender once, on data that is already loaded."""


@dataclass(frozen=True)
class Workload:
    name: str
    inputs: Mapping[str, int]
    """The rows of each input at scale 1."""
    prepare: Callable[[Database, str, int], Trial]
    """Loads the named input, with that many rows, into an empty database."""
    contenders: Sequence[Contender]
    targets: Sequence[Target]
    metrics: Sequence[str] = ("wall_s", "cpu_s", "peak_mb")
    """The columns of the report. The first decides which peer is the best."""

    def describe(self) -> str:
        contenders = ", ".join(contender.name for contender in self.contenders)
        return f"{self.name}\n  inputs: {', '.join(self.inputs)}\n  contenders: {contenders}"


def verify(result: Result, expected: Mapping[str, float]) -> None:
    """Compares the keys that both have: a contender that discards its input reports fewer."""
    for key in result.keys() & expected.keys():
        if result[key] != expected[key]:
            raise RunError(f"{key} is {result[key]}, expected {expected[key]}")
