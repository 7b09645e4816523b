import pytest
from flink_cluster import JAR, Cluster
from flink_sql import VERSION
from submitting import Remote

# Flink's scripts split an argument at a space.
SETTINGS = {
    "table.exec.sink.require-on-conflict": "false",  # Flink 2 would have each INSERT say it.
    "taskmanager.network.sort-shuffle.min-buffers": "16",
    "heartbeat.interval": "500ms",
    "heartbeat.timeout": "20s",
    "metrics.fetcher.update-interval": "100ms",
    "jobmanager.memory.jvm-metaspace.size": "512mb",
    "jobmanager.memory.process.size": "2gb",
}


@pytest.fixture(scope="session")
def secrets_folder(tmp_path_factory):
    """A file in it is a `${secret_values.NAME}` of the cluster."""
    return tmp_path_factory.mktemp("secrets")


@pytest.fixture(scope="session")
def shared_cluster(secrets_folder):
    assert JAR.exists(), "Run scripts/build-flink."
    variables = {
        "TAILRACE_SECRETS_DIR": str(secrets_folder),
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -Duser.timezone=UTC",
    }
    with Cluster(VERSION, settings=SETTINGS, variables=variables) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """Ask for it after the databases, so that its jobs end before they do."""
    yield shared_cluster
    shared_cluster.cancel_jobs()
    shared_cluster.restore_task_managers()


@pytest.fixture
def remote(cluster, secrets_folder, tmp_path, monkeypatch):
    """Has a DataFrame program's writes run on the cluster."""
    monkeypatch.setenv("TAILRACE_SECRETS_DIR", str(secrets_folder))
    return Remote(cluster, secrets_folder, tmp_path)
