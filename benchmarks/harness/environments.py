"""Installs each peer on first use, in a folder of its own."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "bench"
CPP_CLIENTS = ROOT / "build" / "cmake" / "benchmarks"
JAVA = ROOT / "benchmarks" / "java"

_PYARROW = "pyarrow==26.0.1"
_PANDAS = "pandas==3.1.2"
_REQUIREMENTS = {
    "adbc": ["adbc-driver-postgresql==1.13.0", _PYARROW, _PANDAS],
    "asyncpg": ["asyncpg==0.32.0", "uvloop==0.24.0", _PYARROW, _PANDAS],
    "connectorx": ["connectorx==0.4.6", _PYARROW],
    # An extension loads only into the DuckDB that it was built for.
    "duckdb": ["duckdb==1.5.5", "duckdb-extension-postgres-scanner==1.5.5", _PYARROW, _PANDAS],
    "hologres-client": ["hologres-client==0.1.2", "psycopg[binary]==3.3.11", _PYARROW],
    "pyodps": ["pyodps==0.13.3", "python-snappy==0.7.3", _PYARROW],
    "pyflink": ["apache-flink==2.3.0"],
}


def python_environment(peer: str) -> Path:
    """The interpreter of a virtual environment that holds `peer`."""
    requirements = _REQUIREMENTS[peer]

    def install(folder: Path) -> None:
        _run(sys.executable, "-m", "venv", folder)
        _run(folder / "bin" / "pip", "install", "-q", "--disable-pip-version-check", *requirements)

    return _installed(peer, " ".join(requirements), install) / "bin" / "python"


def jars(profile: str) -> Path:
    """A folder with the dependencies of one profile of `pom.xml`."""
    pom = JAVA / "pom.xml"

    def install(folder: Path) -> None:
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        _run("mvn", "--quiet", "--batch-mode", "--file", pom, f"-P{profile}", *goal)

    return _installed(profile, pom.read_text(), install)


def class_path(profile: str, main_class: str) -> str:
    """The jars of `profile`, and `main_class` compiled against them."""
    # Flink CDC replaces some of Debezium's classes, so its jars must come first.
    ordered = sorted(jars(profile).glob("*.jar"), key=lambda jar: ("cdc" not in jar.name, jar))
    libraries = ":".join(map(str, ordered))

    def install(folder: Path) -> None:
        paths = ["-cp", libraries, "-sourcepath", str(JAVA), "-d", str(folder)]
        _run("javac", "-proc:none", *paths, JAVA / f"{main_class}.java")

    sources = "".join(path.read_text() for path in sorted(JAVA.iterdir()) if path.is_file())
    return f"{_installed(f'classes/{main_class}', sources, install)}:{libraries}"


def _installed(name: str, recipe: str, install: Callable[[Path], None]) -> Path:
    """Installs afresh unless an earlier run finished with the same recipe."""
    folder = BUILD / name
    stamp = folder / "recipe"
    if not stamp.exists() or stamp.read_text() != recipe:
        print(f"Installing {name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        install(folder)
        stamp.write_text(recipe)
    return folder


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)
