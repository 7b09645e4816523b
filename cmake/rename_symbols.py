"""Writes patchelf's map from each symbol that Arrow's libraries define to a private name."""

import subprocess
import sys
from pathlib import Path


def private_name(symbol: str) -> str:
    # A mangled name spells each part after its length. The rest is what Arrow has linked in.
    renamed = symbol.replace("5arrow", "14tailrace_arrow").replace("7parquet", "16tailrace_parquet")
    return renamed if renamed != symbol else f"{symbol}.tailrace"


def main(nm: str, output: str, *libraries: str) -> None:
    listing = subprocess.check_output([nm, "--dynamic", "--defined-only", *libraries], text=True)
    symbols = {fields[2] for line in listing.splitlines() if len(fields := line.split()) == 3}
    Path(output).write_text("".join(f"{name} {private_name(name)}\n" for name in sorted(symbols)))


if __name__ == "__main__":
    main(*sys.argv[1:])
