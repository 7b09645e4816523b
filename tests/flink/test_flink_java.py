"""The Java DataStream classes in a local Flink, as an IDE runs them."""

import os
import subprocess
import zipfile
from contextlib import contextmanager

import pytest
from flink_cluster import JAR, ROOT, distribution

pytestmark = pytest.mark.timeout(900)


def test_flinks_suite_for_sources_and_the_classes_own_tests(either, request):
    is_hologres = "hologres" in request.node.name
    maven = ["mvn", "-B", "-ntp", "--file", ROOT / "flink" / "pom.xml", "-Ptests", "test"]
    run = subprocess.run(
        [*maven, f"-Dhologres={is_hologres}"],
        env=os.environ | either.server.environment(either.name),
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 0, run.stdout[-20_000:]
    assert "Tests run: 15, Failures: 0, Errors: 0, Skipped: 0" in run.stdout


def test_the_jar_holds_the_licences_of_what_it_carries():
    with zipfile.ZipFile(JAR) as archive:
        licences = zipfile.Path(archive, "META-INF/licenses/")
        assert "Apache Arrow" in (licences / "NOTICE").read_text()
        assert "PostgreSQL" in (licences / "libpq5/copyright").read_text()
        assert "LESSER GENERAL" in (licences / "common-licenses/LGPL-2.1").read_text()


@pytest.fixture(scope="module")
def class_path(tmp_path_factory):
    classes = tmp_path_factory.mktemp("examples")
    path = f"{classes}:{JAR}:{distribution()}/lib/*"
    sources = (ROOT / "examples" / "java").glob("*.java")
    subprocess.run(["javac", "-proc:none", "-cp", path, "-d", classes, *sources], check=True)
    return path


@pytest.fixture
def example(class_path, holo, tmp_path):
    holo.create_table("users", "id bigint PRIMARY KEY, name text", (1, "Ada"))
    holo.create_table("numbers", "id int PRIMARY KEY, number bigint", (1, 10), (3, 30), (4, 40))

    @contextmanager
    def run(name):
        """Gives the lines that it prints, without their subtask's number."""
        login = [holo.login[key] for key in ("endpoint", "db_name", "username")]
        java = ["java", "-XX:TieredStopAtLevel=1", f"-Djava.io.tmpdir={tmp_path}"]
        with subprocess.Popen(
            [*java, "-cp", class_path, name, *login],
            env=os.environ | {"TAILRACE_SECRET_HOLOGRES_PASSWORD": holo.login["password"]},
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield (line.rpartition("> ")[2].strip() for line in process.stdout)
            finally:
                process.kill()

    return run


def test_the_source_example_prints_rows_and_then_changes(example, holo):
    with example("SourceExample") as lines:
        assert next(lines) == "+I(1,Ada)"
        holo.execute("UPDATE users SET name = NULL")
        holo.execute("DELETE FROM users")
        assert [next(lines) for _ in range(3)] == ["-U(1,Ada)", "+U(1,null)", "-D(1,null)"]


def test_the_dimension_example(example):
    with example("DimensionExample") as lines:
        assert sorted(lines) == ["1 has 10", "2 has nothing", "3 has 30"]


def test_the_sink_example(example, holo):
    with example("SinkExample") as lines:
        assert not list(lines)
    assert holo.contents("numbers") == [(1, 1), (2, 4), (3, 9), (4, 40)]
