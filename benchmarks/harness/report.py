"""Prints an outcome as a table and saves it as JSON."""

import json
import os
from dataclasses import asdict

from benchmarks.harness.environments import BUILD
from benchmarks.harness.measure import Outcome


def show(outcome: Outcome) -> None:
    metrics = outcome.workload.metrics
    title = f"{' '.join(outcome.labels())}, {outcome.rows:,} rows"
    lines = [f"{title:<44}runs" + "".join(f"{metric:>12}" for metric in metrics)]
    for name, medians in outcome.medians().items():
        cells = "".join(f"{_figure(medians.get(metric)):>12}" for metric in metrics)
        lines.append(f"  {name:<42}{len(outcome.runs[name]):>4}{cells}")
    lines += [
        f"  {'met   ' if each.met else 'MISSED'} {name}: "
        f"{each.what} = {_figure(each.value)} ({each.target})"
        for name, verdicts in outcome.verdicts().items()
        for each in verdicts
    ]
    lines += [
        f"  {name} could not be installed: {why}" for name, why in outcome.unavailable.items()
    ]
    lines += [f"  {name} FAILED: {why}" for name, why in outcome.failures.items()]
    print(*lines, "", sep="\n", flush=True)


def save(outcome: Outcome) -> None:
    document = {
        "workload": outcome.workload.name,
        "input": outcome.input_name,
        "rows": outcome.rows,
        "cores": len(os.sched_getaffinity(0)),
        "medians": outcome.medians(),
        "targets": {name: list(map(asdict, each)) for name, each in outcome.verdicts().items()},
        "runs": outcome.runs,
        "unavailable": outcome.unavailable,
        "failures": outcome.failures,
    }
    path = BUILD / "results" / f"{'-'.join(outcome.labels())}-{outcome.rows}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2) + "\n")


def _figure(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
