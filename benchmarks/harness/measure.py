"""Runs the contenders in turn on one input, and keeps what they report."""

import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmarks.harness.contender import Command, Contender, Result, Role, RunError
from benchmarks.harness.database import private_database
from benchmarks.harness.link import Link
from benchmarks.harness.targets import BEST_PEER, Verdict
from benchmarks.harness.workload import Workload, verify

# Scaled inputs are multiples of this, so that writers and transactions divide them evenly.
_ROW_STEP = 100
_FEWEST_ROWS = 10


@dataclass
class Outcome:
    workload: Workload
    input_name: str
    rows: int
    link: Link
    runs: dict[str, list[Result]] = field(default_factory=dict)
    unavailable: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def labels(self) -> list[str]:
        return [self.workload.name, self.input_name, *self.link.labels()]

    def medians(self) -> dict[str, Result]:
        return {
            name: {
                metric: statistics.median(result[metric] for result in results)
                for metric in self.workload.metrics
                if metric in results[0]
            }
            for name, results in self.runs.items()
        }

    def verdicts(self) -> dict[str, list[Verdict]]:
        medians = self.medians()
        roles = {each.name: each.role for each in self.workload.contenders}
        rivals = {name: (name, figures) for name, figures in medians.items()}
        if peers := [name for name in medians if roles[name] is Role.PEER]:
            best = min(peers, key=lambda name: medians[name][self.workload.metrics[0]])
            rivals[BEST_PEER] = rivals[best]
        return {
            name: [v for target in self.workload.targets if (v := target.judge(figures, rivals))]
            for name, figures in medians.items()
            if roles[name] is Role.OURS
        }


def measure(
    workload: Workload,
    input_name: str,
    contenders: Sequence[Contender],
    runs: int,
    scale: float,
    link: Link,
) -> Outcome:
    rows = workload.inputs[input_name]
    if rows > _ROW_STEP:
        rows = round(rows * scale / _ROW_STEP) * _ROW_STEP or _FEWEST_ROWS
    outcome = Outcome(workload, input_name, rows, link)
    commands: dict[str, Command] = {}
    # Ours go last, so that a peer's checksum is the one to match.
    for contender in sorted(contenders, key=lambda each: each.role is Role.OURS):
        try:
            commands[contender.name] = contender.install()
        except (OSError, subprocess.CalledProcessError) as error:
            outcome.unavailable[contender.name] = str(error)

    with private_database(link) as database:
        _progress(f"{workload.name} {input_name}: loading")
        trial = workload.prepare(database, input_name, rows)
        expected: Result = {"rows": rows}
        # Interleaved, so that a drift in the machine's speed reaches all contenders alike.
        for run in range(1, runs + 1):
            for name, command in list(commands.items()):
                _progress(f"{workload.name} {input_name}: {name}, run {run} of {runs}")
                try:
                    result = trial(command)
                    verify(result, expected)
                except RunError as error:
                    outcome.failures[name] = str(error)
                    outcome.runs.pop(name, None)
                    del commands[name]
                else:
                    outcome.runs.setdefault(name, []).append(result)
                    if "checksum" in result:
                        expected["checksum"] = result["checksum"]
    _progress("")
    return outcome


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
