"""Prints the licence files of an installed distribution, as a CMake list."""

import sys
from importlib.metadata import files


def main(distribution: str) -> None:
    found = [
        str(file.locate())
        for file in files(distribution) or []
        if file.parts[0].endswith(".dist-info") and file.name.startswith(("LICENSE", "NOTICE"))
    ]
    if not found:
        sys.exit(f"{distribution} has no licence file to ship.")
    print(";".join(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
