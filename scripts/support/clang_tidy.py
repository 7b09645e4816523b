"""Runs clang-tidy on files of the build, in parallel, unless it has seen the same input before."""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TREE = ROOT / "build" / "cmake"
# Outside the checkout, so that a fresh clone finds it too.
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tailrace" / "clang-tidy"
# Clang does not know all of GCC's flags, and blames us for what libstdc++ 12 deprecates and uses.
FLAGS = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations"]
COMMAND = ["clang-tidy", "--quiet", "-p", str(TREE), *(f"--extra-arg={flag}" for flag in FLAGS)]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def compile_commands() -> dict[Path, str]:
    entries = json.loads((TREE / "compile_commands.json").read_text())
    return {Path(entry["file"]).resolve(): entry["command"] for entry in entries}


def compiler_inputs() -> dict[Path, list[str]]:
    """What the compiler read for each source file. Ninja lists the source, then its headers."""
    records = output_of("ninja", "-C", TREE, "-t", "deps").split("\n\n")
    lists = ([line.strip() for line in record.splitlines()[1:]] for record in records)
    return {(TREE / names[0]).resolve(): names for names in lists if names}


@cache
def digest(name: str) -> str:
    return hashlib.sha256((TREE / name).read_bytes()).hexdigest()


def portable(text: str) -> str:
    return text.replace(f"{ROOT}/", "")


class Checker:
    def __init__(self) -> None:
        self._commands = compile_commands()
        self._inputs = compiler_inputs()
        self._version = output_of("clang-tidy", "--version")

    def findings(self, source: Path) -> str:
        if source not in self._commands or source not in self._inputs:
            return portable(f"{source}: error: the build does not compile this file\n")
        entry = CACHE / self._key(source)
        if entry.exists():
            return entry.read_text()

        run = subprocess.run([*COMMAND, source], capture_output=True, text=True, check=False)
        if run.returncode != 0 and not (run.returncode == 1 and run.stdout):
            # A crash or an interrupt says nothing about the file, so it is not remembered.
            return f"{source}: error: clang-tidy ended with {run.returncode}\n{run.stderr}"
        draft = entry.with_suffix(f".{os.getpid()}")
        draft.write_text(portable(run.stdout))
        return draft.replace(entry).read_text()

    def _key(self, source: Path) -> str:
        config = output_of(*COMMAND, "--dump-config", source)
        contents = sorted(set(map(digest, self._inputs[source])))
        parts = [self._version, *COMMAND, config, self._commands[source], *contents]
        return hashlib.sha256(portable("\n".join(parts)).encode()).hexdigest()


def main(names: list[str]) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(Checker().findings, [Path(name).resolve() for name in names]):
            print(findings, end="", flush=True)
            failures += bool(findings)
    print(f"{failures} of {len(names)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
