import os
import sys

import psycopg
import pytest

from tailrace.sandbox.postgres import PostgresServer

from .outside import ROOT, run


@pytest.fixture(scope="package", autouse=True)
def clean_variables():
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("PG", "PYTHONPATH", "LD_LIBRARY_PATH")):
                patch.delenv(name)
        # pip's builds would call the compiler by another name than CMake does, and miss ccache.
        patch.setenv("CXX", os.environ.get("CXX", "c++"))
        yield


@pytest.fixture(autouse=True)
def outside_the_checkout(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="package")
def server():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def orders(server, monkeypatch):
    """A connection to the database that the PG* variables name. Orders 2 and 3 are above 100."""
    for name, value in server.environment().items():
        monkeypatch.setenv(name, value)
    with psycopg.connect(autocommit=True) as connection:
        connection.execute("""
            DROP TABLE IF EXISTS orders;
            CREATE TABLE orders (order_id bigint PRIMARY KEY, buyer text, amount numeric(12, 2));
            ALTER TABLE orders REPLICA IDENTITY FULL;
            INSERT INTO orders VALUES (1, 'Ada', 100), (2, 'Bo', 100.01), (3, NULL, 250)""")
        yield connection


@pytest.fixture(scope="package")
def wheel(tmp_path_factory):
    """Built from the working tree."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    [wheel] = folder.glob("*.whl")
    return wheel


@pytest.fixture(scope="package")
def prefix(tmp_path_factory):
    """The C++ library as docs/cpp.md installs it, and then moved."""
    folder = tmp_path_factory.mktemp("library")
    tree = ROOT / "build" / "cmake"
    run("cmake", "--install", tree, "--component", "library", "--prefix", folder / "installed")
    return (folder / "installed").rename(folder / "moved")
