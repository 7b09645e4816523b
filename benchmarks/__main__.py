"""The command line."""

import argparse
import signal
import sys

from benchmarks.harness import report
from benchmarks.harness.link import Link
from benchmarks.harness.measure import measure
from benchmarks.workloads import (
    changes,
    checkpoints,
    cli,
    engine,
    flink,
    frames,
    hologres,
    latency,
    lookup,
    maxcompute,
    memory,
    objects,
    pipeline,
    scan,
    spread,
    startup,
    upsert,
)

# Those that share a name are chosen together.
WORKLOADS = [
    *(module.WORKLOAD for module in (scan, changes, latency, upsert, startup, memory, objects)),
    lookup.UNCACHED,
    lookup.CACHED,
    hologres.BINLOG,
    hologres.ARROW_COPY,
    maxcompute.PER_CORE,
    maxcompute.CAPPED,
    *engine.WORKLOADS,
    pipeline.WORKLOAD,
    checkpoints.WORKLOAD,
    frames.WORKLOAD,
    *cli.WORKLOADS,
    *spread.WORKLOADS,
    *flink.WORKLOADS,
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Measures tailrace beside its peers.",
        epilog="\n".join(workload.describe() for workload in WORKLOADS),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help="default: all")
    parser.add_argument("--runs", type=int, default=5, help="runs per contender (default: 5)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows; 0 gives 10")
    parser.add_argument("--tls", action="store_true", help="connect to the server with TLS")
    parser.add_argument("--delay", type=float, default=0, metavar="MS", help="of each round trip")
    for option in ("--inputs", "--contenders"):
        parser.add_argument(
            option, type=lambda text: text.split(","), default=[], metavar="A,B", help="only these"
        )
    arguments = parser.parse_args()

    def check(kind: str, names: list[str], known: set[str]) -> None:
        if unknown := sorted(set(names) - known):
            parser.error(f"unknown {kind} {unknown[0]!r}: choose from {', '.join(sorted(known))}")

    check("workload", arguments.workloads, {each.name for each in WORKLOADS})
    chosen = [each for each in WORKLOADS if is_chosen(each.name, arguments.workloads)]
    arguments.workloads = chosen
    check("input", arguments.inputs, {name for each in chosen for name in each.inputs})
    check("contender", arguments.contenders, {c.name for each in chosen for c in each.contenders})
    if arguments.runs < 1 or arguments.scale < 0 or arguments.delay < 0:
        parser.error("--runs must be positive, and --scale and --delay cannot be negative")
    return arguments


def is_chosen(name: str, choice: list[str]) -> bool:
    return not choice or name in choice


def main() -> int:
    arguments = parse_arguments()
    # Unwind, so that the server is stopped and its files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    link = Link(arguments.tls, arguments.delay)
    failed = False
    for workload in arguments.workloads:
        inputs = [name for name in workload.inputs if is_chosen(name, arguments.inputs)]
        contenders = [c for c in workload.contenders if is_chosen(c.name, arguments.contenders)]
        for input_name in inputs if contenders else []:
            outcome = measure(
                workload, input_name, contenders, arguments.runs, arguments.scale, link
            )
            report.show(outcome)
            report.save(outcome)
            failed |= bool(outcome.failures)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
